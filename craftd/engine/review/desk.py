"""Apply, discard and undo changes, one at a time."""

import asyncio
import os
import time
from contextlib import AbstractAsyncContextManager, nullcontext
from pathlib import Path
from typing import Literal

from craftd.core.errors import CraftError
from craftd.core.text import listed
from craftd.core.workspace import Action, Change, Intent, Landing
from craftd.engine.inbox import Inbox
from craftd.engine.review.branches import Branches
from craftd.engine.review.journal import Journal
from craftd.engine.review.landing import is_merged, plan_apply, plan_move, plan_undo
from craftd.engine.tasks.catalog import Catalog
from craftd.engine.threads import Threads
from craftd.engine.worktrees.pool import Pool
from craftd.store.ledger import Ledger


class Desk:
    def __init__(self, ledger: Ledger, inbox: Inbox, catalog: Catalog, threads: Threads, pool: Pool) -> None:
        self._ledger = ledger
        self._threads = threads
        self._pool = pool
        self.lock = asyncio.Lock()
        self.branches = Branches(ledger, pool)
        self.journal = Journal(ledger, inbox, catalog, pool, self.lock)

    def holding(self, thread: str | None) -> AbstractAsyncContextManager[object]:
        """Keeps review off a thread's change while a run takes it up."""
        return self.lock if thread else nullcontext()

    async def open(self, change_id: str) -> Path:
        async with self.lock:
            change = self._waiting(change_id)
            tree = self.branches.worktree(change) or await self.branches.worktree_of(change, sandboxed=True)
            return tree.cwd

    async def apply(self, change_id: str, *, commit: bool) -> tuple[Change, Landing]:
        async with self.lock:
            change = self._waiting(change_id)
            await self.branches.gather(change)
            landing = await plan_apply(change, commit=commit)
            await self.journal.carry_out(Intent(_action("apply", [change], landing), landing, undo=False))
            return change, landing

    async def trial(self, change_id: str) -> tuple[Change, Landing]:
        """What applying a change by itself would do."""
        async with self.lock:
            change = self._waiting(change_id)
            await self.branches.gather(change)
            return change, await plan_apply(change, commit=True)

    async def apply_together(self, tried: list[Change], onto: str, commit: str) -> None:
        """Land commits that were made of several changes, unless anything has moved since."""
        async with self.lock:
            changes = [self._waiting(it.id) for it in tried]
            for change, before in zip(changes, tried, strict=True):
                await self.branches.gather(change)
                if change.tip != before.tip:
                    raise CraftError(f"Nothing was changed: {change.id} was edited meanwhile.", "Try again.")
            landing = await plan_move(changes[0].repo, onto, commit)
            await self.journal.carry_out(Intent(_action("apply", changes, landing), landing, undo=False))

    async def close_if_merged(self, change_id: str) -> None:
        """The user has brought it in without craftd. Edits that are only in its worktree keep it open."""
        async with self.lock:
            change = self._waiting(change_id)
            now = None if change.reopened else await self.branches.standing(change)
            if now and now.ahead and not now.uncommitted and await is_merged(change, now.tip):
                change.tip, change.reason = now.tip, "merged by other means"
                await self.journal.close([change], _action("apply", [change], None))

    async def close_as_reviewed(self, change_id: str, tip: str, *, merged: bool) -> bool:
        """Its pull request is over. False, and it goes on waiting, if it has more than the `tip` reviewed."""
        async with self.lock:
            change = self._waiting(change_id)
            if (now := await self.branches.standing(change)) and (now.tip != tip or now.uncommitted):
                return False
            change.reason = "merged on GitHub" if merged else ""  # a discard's reason is told to agents
            action = _action("apply" if merged else "discard", [change], None)
            action.remote = True
            await self.journal.close([change], action)
            return True

    async def current(self, change_id: str) -> Change:
        async with self.lock:
            await self.branches.gather(change := self._waiting(change_id))
            return change

    async def discard(self, change_id: str, reason: str) -> Change:
        async with self.lock:
            change = self._waiting(change_id)
            try:
                await self.branches.gather(change)
            except CraftError as error:
                # Kept whole, so that undo has something to bring back.
                if tree := self._ledger.workspaces.get(change.workspace):
                    self._pool.pin(tree, error.message)
            change.reason = reason
            await self.journal.close([change], _action("discard", [change], None))
            return change

    async def absorb(self, change_id: str) -> None:
        """Forget a change that is now part of a goal's or a campaign's branch."""
        async with self.lock:
            change = self._waiting(change_id)
            self._ledger.changes.delete(change.id)
            if tree := self._ledger.workspaces.get(change.workspace):
                await self._pool.release(tree)
            await self._pool.delete_branch(change.repo, change.branch)

    async def undo(self, action: Action) -> list[Change]:
        async with self.lock:
            changes = self.journal.changes_of(action)
            if not changes or not self._ledger.actions.get(action.id):
                raise CraftError("That has been undone already.")
            self.journal.require_settled(action.repo)
            if action.landing:
                landing = await plan_undo(action.repo, action.landing, listed([it.title for it in changes]))
                await self.journal.carry_out(Intent(action, landing, undo=True))
            else:
                await self.journal.reopen(changes, action)
            return self.journal.changes_of(action)

    def _waiting(self, change_id: str) -> Change:
        if not (change := self._ledger.changes.get(change_id)):
            raise CraftError(f"Change {change_id} has become part of other work.")
        if change.state != "waiting":
            raise CraftError(
                f"Change {change.id} is {change.state} already.", f"`craftd undo {change.id}` brings it back."
            )
        self.journal.require_settled(change.repo)
        if busy := [run for run in self._threads.open_runs(change.thread) if run.stage != "claimed"]:
            raise CraftError(f"Run {busy[0].id} is still at work on it.", "Wait for it, or cancel it.")
        return change


def _action(kind: Literal["apply", "discard"], changes: list[Change], landing: Landing | None) -> Action:
    name, ids = os.urandom(4).hex(), tuple(change.id for change in changes)
    return Action(id=name, kind=kind, repo=changes[0].repo, changes=ids, at=time.time(), landing=landing)
