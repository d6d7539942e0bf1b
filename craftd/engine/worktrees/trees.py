"""Turn files into git trees and commits without touching anyone's index."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from craftd.core.repo import Repo
from craftd.core.workspace import Edit, Workspace
from craftd.system.git import Git

GITLINK = "160000"
# A worktree has every file, whatever the user's sparse checkout leaves out.
NOT_SPARSE = {"GIT_CONFIG_PARAMETERS": "'core.sparseCheckout=false'"}
AS_CRAFTD = {
    "GIT_AUTHOR_NAME": "craftd",
    "GIT_AUTHOR_EMAIL": "craftd@localhost",
    "GIT_COMMITTER_NAME": "craftd",
    "GIT_COMMITTER_EMAIL": "craftd@localhost",
}


def checkout_git(repo: Repo) -> Git:
    return Git(repo.top, repo.git_dir)


def worktree_git(workspace: Workspace) -> Git:
    return Git(workspace.path, workspace.git_dir, NOT_SPARSE)


async def dirty_paths(git: Git) -> list[str]:
    """Modified, staged, deleted and untracked paths. A nested repository ends in a slash."""
    return list(dict.fromkeys(entry[3:] for entry in await _status(git)))


async def ignored_paths(git: Git) -> list[str]:
    """Those that an ignore rule names. A folder ends in a slash, and stands for all that is in it."""
    return [entry[3:] for entry in await _status(git, "--ignored=matching") if entry.startswith("!!")]


async def _status(git: Git, *more: str) -> list[str]:
    # Looking into a submodule would run git under settings that an agent may have written.
    options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=dirty")
    return await git.fields("status", *options, *more)


@contextmanager
def scratch_index(git: Git, *, copy: bool = False, keep: bool = False) -> Iterator[Git]:
    """A private index. It needs no lock, and `keep` makes it the real one at the end."""
    assert git.git_dir
    real, scratch = git.git_dir / "index", git.git_dir / f"craftd-index-{os.urandom(4).hex()}"
    try:
        if copy:
            with suppress(FileNotFoundError):
                shutil.copy2(real, scratch)  # git reads the index's own time to tell which files may be stale
        yield git.using(GIT_INDEX_FILE=str(scratch))
        if keep:
            scratch.replace(real)
    finally:
        scratch.unlink(missing_ok=True)


async def tree_of_files(git: Git, paths: list[str], *, keep: bool = False) -> str:
    """The index with these paths as they are on disk."""
    with scratch_index(git, copy=True, keep=keep) as scratch:
        # Git refuses to look at a path whose folder has become a link.
        if gone := {path for path in paths if is_behind_a_link(git.folder, path)}:
            await scratch("update-index", "--force-remove", "-z", "--stdin", stdin=_nul(gone))
        rest = _nul(path for path in paths if path not in gone)
        await scratch("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=rest)
        return await scratch("write-tree")


async def tree_with(git: Git, start: str, states: dict[str, str]) -> str:
    """The tree of `start` with some paths set to other states."""
    with scratch_index(git) as scratch:
        await scratch("read-tree", start)
        await set_in_index(scratch, states)
        return await scratch("write-tree")


async def set_in_index(git: Git, states: dict[str, str]) -> None:
    width = max((len(state.partition(" ")[2]) for state in states.values()), default=0)
    if not width:
        width = len(await git("rev-parse", "HEAD"))
    # Removals go first, to make room where a file becomes a folder.
    ordered = sorted(states.items(), key=lambda item: bool(item[1]))
    lines = (f"{state or '0 ' + '0' * width}\t{path}" for path, state in ordered)
    await git("update-index", "-z", "--replace", "--index-info", stdin=_nul(lines))


async def edits_between(git: Git, before: str, after: str) -> list[Edit]:
    fields = await git.fields(
        "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", before, after
    )
    edits = []
    for line, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new, _ = line.removeprefix(":").split()
        edits.append(Edit(path, _state(old_mode, old), _state(new_mode, new)))
    return edits


async def patch_digest(git: Git, before: str, after: str) -> str:
    """Equal for the same edits at other line numbers. Unlike `git patch-id`, it minds white space."""
    options = ("--patch", "--full-index", "--no-renames", "--no-ext-diff", "--no-textconv")
    patch = await git.raw("diff-tree", "-r", *options, before, after)
    return hashlib.sha256(re.sub(rb"(?m)^(@@ .*\n|index .*\n(?!Binary))", b"", patch)).hexdigest()


async def make_commit(
    git: Git, tree: str, parents: Iterable[str], message: str, *, as_user: bool = False
) -> str:
    if not (as_user and await git.ask("-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT")):
        git = git.using(**AS_CRAFTD)
    options = (part for parent in parents for part in ("-p", parent))
    return await git("commit-tree", tree, *options, stdin=message.replace("\0", "") + "\n")


async def is_ancestor(git: Git, older: str, newer: str) -> bool:
    return await git.ask("merge-base", "--is-ancestor", older, newer) is not None


def outside_virtualenvs(root: Path, paths: Iterable[str]) -> list[str]:
    """A copied virtualenv would still point at the user's checkout."""
    verdicts: dict[str, bool] = {"": False}

    def inside(folder: str) -> bool:
        if folder not in verdicts:
            verdicts[folder] = inside(os.path.dirname(folder)) or (root / folder / "pyvenv.cfg").exists()
        return verdicts[folder]

    return [path for path in paths if not inside(os.path.dirname(path))]


def is_behind_a_link(root: Path, path: str) -> bool:
    return any((root / folder).is_symlink() for folder in Path(path).parents[:-1])


def _state(mode: str, name: str) -> str:
    return f"{mode} {name}" if int(mode) else ""


def _nul(items: Iterable[str]) -> str:
    return "".join(f"{item}\0" for item in items)
