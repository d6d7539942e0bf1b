"""craftd starts and concludes merges. An agent only edits the files that conflict."""

import re
from collections import Counter
from pathlib import Path

import msgspec

from craftd.core.errors import CraftError
from craftd.core.text import listed
from craftd.core.workspace import Workspace
from craftd.engine.worktrees.trees import worktree_git
from craftd.system.files import write_atomically
from craftd.system.git import Git, GitError

_MARKER = re.compile(rb"^(<{7}|>{7}) [0-9a-f]{40}", re.MULTILINE)


class Merge(msgspec.Struct):
    ours: str
    theirs: str
    marked: list[str]  # the files that were given conflict markers
    tries: int = 0
    placed: bool = True  # the merged files are all in the worktree


async def merged_tree(git: Git, ours: str, theirs: str) -> tuple[str, list[str]]:
    """The tree, with markers in it if there are conflicts, and the paths of those."""
    try:
        output = await git("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
    except GitError as error:
        if not (output := error.output):
            raise CraftError(error.message, "Merging needs git 2.38 or later.") from error
    tree, *conflicts = output.split("\0")
    return tree, list(dict.fromkeys(filter(None, conflicts)))


async def begin_merge(workspace: Workspace, ours: str, theirs: str, tree: str, conflicts: list[str]) -> None:
    """Put a merged tree in a worktree whose own work is committed. Its next commit concludes the merge."""
    save_merge(workspace, Merge(ours, theirs, conflicts, placed=False))
    await worktree_git(workspace)("read-tree", "--reset", "-u", tree)
    save_merge(
        workspace, Merge(ours, theirs, [path for path in conflicts if _has_markers(workspace.path / path)])
    )


def pending_merge(workspace: Workspace) -> Merge | None:
    file = _file(workspace)
    return msgspec.json.decode(file.read_bytes(), type=Merge) if file and file.exists() else None


def save_merge(workspace: Workspace, merge: Merge | None) -> None:
    if file := _file(workspace):
        write_atomically(file, msgspec.json.encode(merge)) if merge else file.unlink(missing_ok=True)


async def unresolved(workspace: Workspace, merge: Merge) -> str:
    """What is wrong with the resolution so far."""
    if not merge.placed:
        return "The merge was cut short."
    if marked := [path for path in merge.marked if _has_markers(workspace.path / path)]:
        return f"Conflict markers are still in {listed(marked)}."
    git = worktree_git(workspace)
    for path in merge.marked:
        sides = [await git.ask("rev-parse", f"{side}:{path}") for side in (merge.ours, merge.theirs)]
        now = await git.ask("hash-object", "--", path)
        if not now or (now in sides and not await _has_both(git, merge, path, now)):
            return f"{path} now has only one side's work. Keep what both sides did."
    return ""


async def give_up_merge(workspace: Workspace) -> None:
    """Put back our side of the files that still conflict. Every other edit stays."""
    if (merge := pending_merge(workspace)) and await unresolved(workspace, merge):
        for path in merge.marked:
            await worktree_git(workspace).ask("checkout", merge.ours, "--", path)
        save_merge(workspace, None)


async def _has_both(git: Git, merge: Merge, path: str, blob: str) -> bool:
    """One side may hold the other's edits already, as it does after a merge that was given up."""
    start = await git.ask("merge-base", merge.ours, merge.theirs)
    names = (blob, *(f"{commit}:{path}" for commit in (start, merge.ours, merge.theirs)))
    kept, base, *sides = [Counter((await git.ask("cat-file", "blob", it) or "").splitlines()) for it in names]
    return all(it != base and it - base <= kept - base and base - it <= base - kept for it in sides)


async def take_back_merge(workspace: Workspace, *, told: bool) -> None:
    """One that a crash cut short before any agent was told of it."""
    merge = pending_merge(workspace)
    if merge and not (told and merge.placed) and await unresolved(workspace, merge):
        await worktree_git(workspace)("read-tree", "--reset", "-u", merge.ours)
        save_merge(workspace, None)


def _has_markers(file: Path) -> bool:
    return file.is_file() and not file.is_symlink() and bool(_MARKER.search(file.read_bytes()))


def _file(workspace: Workspace) -> Path | None:
    return workspace.git_dir and workspace.git_dir / "craftd-merge.json"
