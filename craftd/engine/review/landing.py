"""Work out, away from the checkout, what applying or undoing a change would do to it. Nothing is written."""

import os
from collections.abc import Sequence
from pathlib import PurePosixPath

from craftd.core.errors import CraftError
from craftd.core.repo import Repo
from craftd.core.text import listed, printable
from craftd.core.workspace import Change, Edit, Landing
from craftd.engine.worktrees.base import default_branch
from craftd.engine.worktrees.merge import merged_tree
from craftd.engine.worktrees.trees import (
    GITLINK,
    checkout_git,
    dirty_paths,
    edits_between,
    is_ancestor,
    is_behind_a_link,
    make_commit,
    patch_digest,
    tree_with,
)
from craftd.system.git import Git, operation

SEARCHED = 50  # commits, for one that is a squash of a change


async def plan_apply(change: Change, *, commit: bool) -> Landing:
    git = checkout_git(change.repo)
    head, branch = await _steady_head(change.repo)
    dirty = set(await dirty_paths(git))
    base = await start_of(git, change.base, change.tip, head)
    touched = await edits_between(git, base, change.tip)
    # The agent built on these uncommitted edits. They stay the user's, and so stay uncommitted.
    built_on = [edit for edit in touched if change.snapshot and edit.path in dirty]
    carried = {edit.path: edit.before for edit in await as_before(git, built_on)}
    ours = await tree_with(git, head, carried) if carried else f"{head}^{{tree}}"
    merged, conflicts = await transplant(git, base, ours, change.tip)
    if conflicts:
        raise CraftError(
            f"Nothing was changed: the change conflicts with your branch in: {listed(conflicts)}",
            f"`craftd open {change.id}` and merge your branch there, "
            f"or use: git cherry-pick {base[:10]}..{change.branch}",
        )
    edits = await edits_between(git, ours, merged)
    if not all(printable(edit.path) == edit.path for edit in edits):
        raise CraftError(
            "The change has a file name that is not UTF-8.",
            f"Use git cherry-pick {base[:10]}..{change.branch}",
        )
    await _require_room(git, edits, dirty - carried.keys())
    if carried or not commit or not edits:
        return Landing(tuple(edits), head, head, branch)
    return Landing(tuple(edits), head, await commit_for(change, merged, head), branch)


async def commit_for(change: Change, tree: str, parent: str) -> str:
    message = f"{change.title}\n\n{change.summary}".strip() + f"\n\nCraftd-Run: {change.id}"
    return await make_commit(checkout_git(change.repo), tree, [parent], message, as_user=True)


async def plan_move(repo: Repo, onto: str, commit: str) -> Landing:
    """To commits that were made on top of HEAD a while ago."""
    git = checkout_git(repo)
    head, branch = await _steady_head(repo)
    require_unmoved(head, onto)
    edits = await edits_between(git, head, commit)
    await _require_room(git, edits, set(await dirty_paths(git)))
    return Landing(tuple(edits), head, commit, branch)


def require_unmoved(head: str, verified_on: str) -> None:
    if head != verified_on:
        raise CraftError("Nothing was changed: your branch moved while it was being verified.", "Try again.")


async def is_merged(change: Change, tip: str) -> bool:
    """Whether the user's branch has all of a change, by a merge, a cherry-pick or a squash."""
    git = checkout_git(change.repo)
    head, branch = await _steady_head(change.repo)
    if not branch or branch not in (change.home, await default_branch(git)):
        return False  # they may be only trying it out
    base, ours = await start_of(git, change.base, tip, head), await git.tree_of(head)
    merged, conflicts = await transplant(git, base, ours, tip)
    if not conflicts:
        return merged == ours
    # Later commits may have edited the same lines.
    patch = await patch_digest(git, base, tip)
    for commit in (await git("rev-list", f"-{SEARCHED}", f"{base}..{head}", "--", *conflicts[:1])).split():
        if await patch_digest(git, f"{commit}^", commit) == patch:
            return True
        if await patch_digest(git, commit, f"{commit}^") == patch:
            break  # it was reverted
    return False


async def is_same_work(change: Change, base: str, tip: str) -> bool:
    """Whether bringing a change to `base` gives just `tip`. Equal patches may be in different places."""
    git = checkout_git(change.repo)
    if not await git.commit_of(change.tip):
        return False
    merged, conflicts = await transplant(git, change.base, f"{base}^{{tree}}", change.tip)
    return not conflicts and merged == await git.tree_of(tip)


async def plan_undo(repo: Repo, applied: Landing, title: str) -> Landing:
    git, back = checkout_git(repo), applied.reversed()
    head, branch = await _steady_head(repo)
    if applied.commits and branch != applied.branch:
        raise CraftError(
            f"Nothing was undone: it was applied to {applied.branch or 'a detached HEAD'}.",
            "Switch to that first.",
        )
    paths = {edit.path for edit in back.edits}
    committed = paths & {edit.path for edit in await edits_between(git, applied.head_after, head)}
    dirty = set(await dirty_paths(git)) if applied.commits else await _staged_since(git, applied)
    if changed := sorted({*committed, *await _in_the_way(git, list(back.edits), dirty)}):
        raise CraftError(f"Nothing was undone: these files have changed since the apply: {listed(changed)}")
    if not applied.commits:
        return Landing(back.edits, head, head, branch)
    if head == applied.head_after and not await git(
        "for-each-ref", "--count=1", "--contains", head, "refs/remotes"
    ):
        return back
    if not await is_ancestor(git, applied.head_after, head):
        raise CraftError(
            f"Nothing was undone: the applied commit {applied.head_after[:10]} is not on this branch."
        )
    # Later or pushed commits rest on it, so history stays and a new commit takes the change out.
    tree = await tree_with(git, head, {edit.path: edit.after for edit in back.edits})
    return Landing(
        back.edits, head, await make_commit(git, tree, [head], f'Revert "{title}"', as_user=True), branch
    )


async def as_before(git: Git, edits: Sequence[Edit]) -> list[Edit]:
    """Those of the edits whose file is on disk in its `before` state."""
    found = await _objects(git, [edit.path for edit in edits])
    # Under `text=auto`, a file that was committed with CRLF is stored as it is.
    raw = await _objects(
        git, [it.path for it in edits if found[it.path] != object_of(it.before)], "--no-filters"
    )
    return [edit for edit in edits if object_of(edit.before) in (found[edit.path], raw.get(edit.path))]


async def _objects(git: Git, paths: list[str], *options: str) -> dict[str, str]:
    found, files = dict.fromkeys(paths, ""), []
    for path in paths:
        if (git.folder / path).is_symlink():
            found[path] = await git("hash-object", "--stdin", stdin=os.readlink(git.folder / path))
        elif (git.folder / path).is_file() and not is_behind_a_link(git.folder, path):
            files.append(path)
    for start in range(0, len(files), 500):
        batch = files[start : start + 500]
        found.update(zip(batch, (await git("hash-object", *options, "--", *batch)).split(), strict=True))
    return found


async def _staged_since(git: Git, applied: Landing) -> set[str]:
    """Undoing only the files would leave these in the next commit."""
    fields = await git.fields("diff-index", "--cached", "--no-renames", "-z", "HEAD")
    staged = {path: line.split()[3].strip("0") for line, path in zip(fields[::2], fields[1::2], strict=True)}
    return {edit.path for edit in applied.edits if staged.get(edit.path) == object_of(edit.after).strip("0")}


def object_of(state: str) -> str:
    """A submodule is only an entry in the index, with no file of its own."""
    return "" if state.startswith(GITLINK) else state.partition(" ")[2]


async def _steady_head(repo: Repo) -> tuple[str, str]:
    assert repo.git_dir
    if doing := operation(repo.git_dir):
        remedy = "Finish or abort it, then try again."
        if (lock := repo.git_dir / "index.lock").exists():
            remedy = f"If no git is running, remove {lock}."
        raise CraftError(f"Nothing was changed: {doing} is under way in {repo.top}.", remedy)
    git = checkout_git(repo)
    return await git("rev-parse", "--verify", "HEAD"), printable(await git("branch", "--show-current"))


async def start_of(git: Git, base: str, tip: str, head: str) -> str:
    """After the user has merged their branch into a change to settle a conflict, that is where it starts."""
    shared = await git.ask("merge-base", tip, head)
    return shared if shared and await is_ancestor(git, base, shared) else base


async def transplant(git: Git, base: str, ours: str, tip: str) -> tuple[str, list[str]]:
    """Only base..tip is merged: both sides are hung from the base, whatever their real history."""
    sides = [await make_commit(git, tree, [base], "Side") for tree in (ours, f"{tip}^{{tree}}")]
    return await merged_tree(git, *sides)


async def _require_room(git: Git, edits: list[Edit], dirty: set[str]) -> None:
    if blocked := await _in_the_way(git, edits, dirty):
        raise CraftError(
            f"Nothing was changed: your own files are in the way: {listed(blocked)}",
            "Commit, stash or move them, or add them to your sparse checkout, then apply again.",
        )


async def _in_the_way(git: Git, edits: list[Edit], dirty: set[str]) -> list[str]:
    """Contents are compared too, because status says nothing of ignored or assume-unchanged files."""
    root, untouched = git.folder, {edit.path for edit in await as_before(git, edits)}
    leaving = {edit.path for edit in edits if not edit.after}
    blocked = {edit.path for edit in edits if edit.path in dirty or edit.path not in untouched}
    for path in (edit.path for edit in edits if object_of(edit.after)):
        parents = (str(parent) for parent in PurePosixPath(path).parents[:-1])
        blocked.update(
            it for it in parents if it not in leaving and ((root / it).is_symlink() or (root / it).is_file())
        )
        if (root / path).is_dir() and not (root / path).is_symlink():
            inside = (
                str(it.relative_to(root))
                for it in (root / path).rglob("*")
                if it.is_symlink() or not it.is_dir()
            )
            blocked.update(set(inside) - leaving)
    return sorted(blocked)
