"""A change as git has it now: its branch, its worktree, and what the user has added to either."""

from pathlib import Path
from typing import NamedTuple

from craftd.core.errors import CraftError
from craftd.core.workspace import Change, Workspace
from craftd.engine.review.patch import diff_between, patch_between
from craftd.engine.worktrees.base import Base
from craftd.engine.worktrees.pool import Pool
from craftd.engine.worktrees.trees import checkout_git, tree_of_files, worktree_git
from craftd.engine.worktrees.work import commit_work, uncommitted
from craftd.store.ledger import Ledger
from craftd.system.git import operation


class Standing(NamedTuple):
    tip: str
    ahead: int
    worktree: Path | None
    uncommitted: list[str]


class Branches:
    def __init__(self, ledger: Ledger, pool: Pool) -> None:
        self._ledger = ledger
        self._pool = pool

    async def standing(self, change: Change) -> Standing | None:
        """None once the repository no longer has the change's commits."""
        git, tree = checkout_git(change.repo), self.worktree(change)
        if not (tip := await git.commit_of(await tip_of(change))):
            return None
        ahead = int(await git("rev-list", "--count", f"{change.base}..{tip}"))
        return Standing(tip, ahead, tree.path if tree else None, await uncommitted(tree) if tree else [])

    async def diff(self, change: Change, *options: str) -> bytes:
        return await diff_between(
            checkout_git(change.repo), change.base, await self._result(change), *options
        )

    async def patch(self, change: Change) -> bytes:
        return await patch_between(checkout_git(change.repo), change.base, await self._result(change))

    async def _result(self, change: Change) -> str:
        """What `apply` would bring, with any edits that the worktree holds."""
        if not (standing := await self.standing(change)):
            raise _lost(change)
        tip = standing.tip
        if (tree := self.worktree(change)) and standing.uncommitted and not tree.pinned:
            tip = await tree_of_files(worktree_git(tree), standing.uncommitted)
        return tip

    async def worktree_of(self, change: Change, *, sandboxed: bool) -> Workspace:
        """The change's worktree, made again if it was cleaned away. Its work must be on the branch."""
        tree = self.worktree(change)
        if tree and tree.sandboxed == sandboxed:
            return tree
        if tree:
            await self._pool.remove(tree)
        tip = await tip_of(change)
        await checkout_git(change.repo)("update-ref", f"refs/heads/{change.branch}", tip)
        tree = await self._pool.lease(change.repo, change.pool_key, "work", change.id, sandboxed=sandboxed)
        await self._pool.check_out(tree, Base(change.base, "", change.snapshot), tip, change.branch)
        change.workspace = tree.id
        self._ledger.changes.put(change)
        return tree

    async def gather(self, change: Change) -> None:
        """Bring onto the branch whatever the user has added."""
        if not await checkout_git(change.repo).commit_of(await tip_of(change)):
            raise _lost(change)
        if tree := self.worktree(change):
            if tree.git_dir and (doing := operation(tree.git_dir)):
                raise CraftError(
                    f"Nothing was changed: {doing} is under way in {tree.path}.", "Finish or abort it."
                )
            await commit_work(tree, f"{change.title}: edits made during review")
            self._pool.pin(tree, "")
        if (tip := await tip_of(change)) != change.tip:
            change.tip = tip
            self._ledger.changes.put(change)

    def worktree(self, change: Change) -> Workspace | None:
        tree = self._ledger.workspaces.get(change.workspace)
        return tree if tree and tree.exists else None


async def tip_of(change: Change) -> str:
    return await checkout_git(change.repo).commit_of(f"refs/heads/{change.branch}") or change.tip


def _lost(change: Change) -> CraftError:
    remedy = f"Its files may still be in its worktree. `craftd discard {change.id}` closes it."
    return CraftError(f"The commits of {change.id} are no longer in {change.repo.top}.", remedy)
