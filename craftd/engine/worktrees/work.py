"""Tell a worktree's work from what preparing it left behind, and commit the work."""

import json
from collections.abc import Iterable
from pathlib import Path

from craftd.core.errors import CraftError
from craftd.core.text import listed
from craftd.core.workspace import Workspace
from craftd.engine.worktrees.fill import submodule_git
from craftd.engine.worktrees.merge import pending_merge, save_merge, unresolved
from craftd.engine.worktrees.trees import (
    dirty_paths,
    ignored_paths,
    is_ancestor,
    make_commit,
    tree_of_files,
    worktree_git,
)
from craftd.system.files import signature, write_atomically

PRIVATE = "private"  # in place of a signature: never committed, even when edited


def forget_leftovers(workspace: Workspace, private: Iterable[str]) -> None:
    write_atomically(_leftovers_file(workspace), json.dumps(dict.fromkeys(private, PRIVATE)).encode())


async def note_leftovers(workspace: Workspace) -> None:
    """Whatever is uncommitted now is not work, for as long as it stays as it is."""
    private = {path: mark for path, mark in _leftovers(workspace).items() if mark == PRIVATE}
    found = {path: signature(workspace.path / path) for path in await _dirty(workspace)}
    # These must stay out even if a turn rewrites .gitignore.
    private |= dict.fromkeys(await ignored_paths(worktree_git(workspace)), PRIVATE)
    write_atomically(_leftovers_file(workspace), json.dumps(found | private).encode())


async def uncommitted(workspace: Workspace) -> list[str]:
    leftovers = _leftovers(workspace)
    folders = tuple(path for path, mark in leftovers.items() if mark == PRIVATE and path.endswith("/"))
    return [
        path
        for path in await _dirty(workspace)
        if not path.startswith(folders)
        and leftovers.get(path) not in (PRIVATE, signature(workspace.path / path))
    ]


async def commit_work(workspace: Workspace, message: str) -> str:
    """Put all the work on the workspace's branch and return the tip. Raise if a commit cannot hold it all."""
    if not workspace.path.is_dir():
        raise CraftError(f"The worktree {workspace.path} was deleted while it was in use.")
    git, ref = worktree_git(workspace), f"refs/heads/{workspace.branch}"
    if (merge := pending_merge(workspace)) and (problem := await unresolved(workspace, merge)):
        raise CraftError(problem)
    paths = await uncommitted(workspace)
    inside = tuple(f"{path}/" for path in workspace.submodules)
    nested = [
        path
        for path in paths
        if path.endswith("/") or path in workspace.submodules or path.startswith(inside)
    ]
    head, head_tree, head_ref = (
        await git("rev-parse", "HEAD", "HEAD^{tree}", "--symbolic-full-name", "HEAD")
    ).split()
    parents = [head]
    # A shell task may have left the branch. Neither line of commits may be dropped.
    if head_ref != ref and (left := await git.commit_of(ref)) and not await is_ancestor(git, left, head):
        parents.append(left)
    if merge and not await is_ancestor(git, merge.theirs, head):
        parents.append(merge.theirs)
    files = sorted(set(paths) - set(nested))
    tree = await tree_of_files(git, files, keep=True) if files else head_tree
    tip = await make_commit(git, tree, parents, message) if tree != head_tree or parents != [head] else head
    if tip != head or head_ref != ref:
        await git("update-ref", "-m", "craftd: save work", ref, tip)
        await git("symbolic-ref", "HEAD", ref)
    save_merge(workspace, None)
    if nested:
        raise CraftError(
            f"A commit cannot hold work inside a submodule or a nested repository: {listed(nested)}"
        )
    return tip


async def _dirty(workspace: Workspace) -> list[str]:
    paths = await dirty_paths(worktree_git(workspace))
    for path in workspace.submodules:
        if (workspace.path / path / ".git").is_dir():
            paths.append(f"{path}/")
        elif (workspace.path / path).is_dir():
            paths += (f"{path}/{inner}" for inner in await dirty_paths(submodule_git(workspace, path)))
    return paths


def _leftovers(workspace: Workspace) -> dict[str, str]:
    file = _leftovers_file(workspace)
    return json.loads(file.read_text()) if file.exists() else {}


def _leftovers_file(workspace: Workspace) -> Path:
    assert workspace.git_dir  # which the sandbox cannot write to
    return workspace.git_dir / "craftd-leftovers.json"
