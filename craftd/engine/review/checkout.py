"""The only code that writes to the user's checkout. Every step can be done twice, or taken back."""

import asyncio
import contextlib
import shutil
from pathlib import Path

from craftd.core.errors import CraftError
from craftd.core.repo import Repo
from craftd.core.workspace import Edit, Landing
from craftd.engine.review.landing import as_before, object_of
from craftd.engine.worktrees.trees import checkout_git, scratch_index, set_in_index
from craftd.system.files import remove_tree
from craftd.system.git import Git


class Stuck(CraftError):
    """A landing could go neither on nor back. `finish` must be tried until it can."""


async def land(repo: Repo, landing: Landing, why: str) -> None:
    """All of it, or on a failure none of it, unless it is stuck."""
    git = checkout_git(repo)
    try:
        # The files are made aside first, so that a full disk shows before anything has changed.
        staged = await _stage(git, landing.edits)
        await _move_head(git, landing, why)
        try:
            await _write(git, landing, staged)
        except (CraftError, OSError) as error:
            await _roll_back(git, landing, error)
            raise CraftError(f"Nothing was changed: {error}") from error
    finally:
        remove_tree(_staging(git))


async def finish(repo: Repo, landing: Landing) -> bool:
    """Finish a landing that was cut short and say so, unless none of it had begun."""
    git = checkout_git(repo)
    try:
        if not await _has_begun(git, landing):
            return False
        await _write(git, landing, await _stage(git, landing.edits))
        return True
    finally:
        remove_tree(_staging(git))


async def _has_begun(git: Git, landing: Landing) -> bool:
    head = await git("rev-parse", "HEAD")
    if not landing.commits:
        return bool(await as_before(git, landing.reversed().edits))
    if not (await git.commit_of(landing.head_before) and await git.commit_of(landing.head_after)):
        await git("rev-parse", "HEAD")  # it is not away, so it is another clone or has been pruned
        return False
    # An undo may move HEAD to a commit that it had all along.
    if await _holds(git, landing.head_before, landing.head_after):
        return not await _holds(git, head, landing.head_before) and await _holds(
            git, head, landing.head_after
        )
    return await _holds(git, head, landing.head_after)


async def _holds(git: Git, newer: str, older: str) -> bool:
    """Unlike `is_ancestor`, this takes no failure of git's for a no."""
    return not await git("rev-list", "--max-count=1", older, f"^{newer}")


async def _roll_back(git: Git, landing: Landing, cause: Exception) -> None:
    """HEAD goes last, so that until all is back `finish` sees a landing that has begun."""
    back = landing.reversed()
    try:
        if back.commits and await _index_has(git, landing):
            await set_in_index(git, {edit.path: edit.after for edit in back.edits})
        if edits := await as_before(git, back.edits):
            await asyncio.to_thread(_swap_files, git.folder, edits, await _stage(git, tuple(edits)))
        await _move_head(git, back, "roll back")
        git.folder.stat()  # or nothing was seen to need putting back only because the folder is away
    except (CraftError, OSError) as error:
        raise Stuck(str(cause)) from error
    await git.ask("update-index", "-q", "--refresh")


async def _index_has(git: Git, landing: Landing) -> bool:
    staged = await git.fields(
        "diff-index", "--cached", "--name-only", "--no-renames", "-z", landing.head_before
    )
    return not {edit.path for edit in landing.edits}.isdisjoint(staged)


async def _move_head(git: Git, landing: Landing, why: str) -> None:
    if landing.commits:
        await git("update-ref", "-m", f"craftd: {why}", "HEAD", landing.head_after, landing.head_before)


async def _stage(git: Git, edits: tuple[Edit, ...]) -> Path:
    folder = _staging(git)
    remove_tree(folder)
    if states := {edit.path: edit.after for edit in edits if object_of(edit.after)}:
        with scratch_index(git) as scratch:
            await set_in_index(scratch, states)
            await scratch("checkout-index", "--all", f"--prefix={folder}/")
    return folder


async def _write(git: Git, landing: Landing, staged: Path) -> None:
    if landing.commits:
        await set_in_index(git, {edit.path: edit.after for edit in landing.edits})
    # A file that is in neither state has been edited by the user since, and is theirs.
    edits = await as_before(git, landing.edits)
    await asyncio.to_thread(_swap_files, git.folder, edits, staged)
    if landing.commits:
        await git.ask("update-index", "-q", "--refresh")


def _swap_files(root: Path, edits: list[Edit], staged: Path) -> None:
    root.stat()  # a checkout that has been moved must not be made afresh, nor pass for done
    for edit in edits:
        if object_of(edit.before) and not object_of(edit.after):
            (root / edit.path).unlink()
            with contextlib.suppress(OSError):
                for parent in Path(edit.path).parents[:-1]:
                    (root / parent).rmdir()
    for edit in edits:
        if object_of(edit.after):
            target = root / edit.path
            target.parent.mkdir(parents=True, exist_ok=True)
            if edit.before[:6] == edit.after[:6] and target.is_file() and not target.is_symlink():
                shutil.copymode(target, staged / edit.path)  # a private file stays private
            if target.is_symlink():
                target.unlink()
            elif target.is_dir():
                remove_tree(target)  # planning saw nothing in it but empty folders
            shutil.move(staged / edit.path, target)


def _staging(git: Git) -> Path:
    assert git.git_dir
    return git.git_dir / "craftd-landing"
