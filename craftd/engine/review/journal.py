"""Carry out what review has decided. A landing is stored as an intent first, so a crash cannot halve it."""

import asyncio
from contextlib import AbstractAsyncContextManager, suppress

from craftd.core.errors import CraftError
from craftd.core.repo import Repo
from craftd.core.workspace import Action, Change, Intent
from craftd.engine.inbox import Inbox
from craftd.engine.review.branches import tip_of
from craftd.engine.review.checkout import Stuck, finish, land
from craftd.engine.tasks.catalog import Catalog
from craftd.engine.worktrees.pool import Pool
from craftd.engine.worktrees.trees import checkout_git
from craftd.store.database import LedgerError
from craftd.store.ledger import Ledger

LOOK_AGAIN = (
    0.5,
    1,
    1,
    2,
    2,
    5,
    10,
    30,
)  # seconds; nothing announces that a lock has gone or a disk has room


def kept_ref(change_id: str) -> str:
    """Holds a closed change's commits for as long as it can be undone."""
    return f"refs/craftd/kept/{change_id}"


class Journal:
    """`recover` takes the desk's lock itself. Whatever else writes is called with it held."""

    def __init__(
        self, ledger: Ledger, inbox: Inbox, catalog: Catalog, pool: Pool, lock: asyncio.Lock
    ) -> None:
        self._ledger = ledger
        self._inbox = inbox
        self._catalog = catalog
        self._pool = pool
        self._lock = lock
        self._retry: asyncio.Task[None] | None = None

    def changes_of(self, action: Action) -> list[Change]:
        return list(filter(None, map(self._ledger.changes.get, action.changes)))

    def require_settled(self, repo: Repo) -> None:
        if any(it.action.repo.top == repo.top for it in self._ledger.intents.list()):
            raise CraftError(_half_done(repo), "`craftd inbox` says what is in the way.")

    async def carry_out(self, intent: Intent) -> None:
        action, intents = intent.action, self._ledger.intents
        with self._ledger.transaction(durable=True):
            intents.put(intent)
        try:
            async with self._writing(intent):
                try:
                    await land(action.repo, intent.landing, "undo" if intent.undo else "apply")
                except (CraftError, OSError) as error:
                    if not isinstance(error, Stuck):
                        intents.delete(action.id)
                    raise
            await self._conclude(intent)
        except (CraftError, OSError) as error:
            if not intents.get(action.id):
                raise
            self._recover_later()
            raise CraftError(_half_done(action.repo), str(error)) from error

    async def recover(self, tries: int = 0) -> None:
        """Finish the landings that were cut short. One that cannot be finished yet is tried until it can."""
        async with self._lock:
            for intent in self._ledger.intents.list():
                key, repo = f"landing {intent.action.id}", intent.action.repo
                try:
                    await self._finish(intent)
                    self._inbox.withdraw(key)
                except (CraftError, OSError) as error:
                    self._recover_later(tries)
                    with suppress(LedgerError):
                        if not self._ledger.notices.get(key):
                            self._inbox.alert(key, f"{_half_done(repo)} {error}", str(repo.path))

    async def close(self, changes: list[Change], action: Action) -> None:
        pool, git = self._pool, checkout_git(action.repo)
        trees = [self._ledger.workspaces.get(change.workspace) for change in changes]
        for change, tree in zip(changes, trees, strict=True):
            if await git.commit_of(change.tip):
                await git("update-ref", kept_ref(change.id), change.tip)
            change.state = "applied" if action.kind == "apply" else "discarded"
            change.workspace = tree.id if tree and tree.pinned else None
        with self._ledger.transaction():
            self._ledger.actions.put(action)
            self._ledger.intents.delete(action.id)
            for change in changes:
                self._ledger.changes.put(change)
                self._inbox.outbox.withdraw(f"change {change.id}")
                key = f"failure {change.task_id}"
                if (failure := self._ledger.notices.get(key)) and failure.run == change.run:
                    self._inbox.withdraw(key)
        self._inbox.changed.emit()
        for change, tree in zip(changes, trees, strict=True):
            if tree and not tree.pinned:
                await (pool.release(tree) if action.kind == "apply" else pool.remove(tree))
            await pool.delete_branch(change.repo, change.branch)

    async def reopen(self, changes: list[Change], action: Action) -> None:
        git = checkout_git(action.repo)
        for change in changes:
            await git("update-ref", f"refs/heads/{change.branch}", await tip_of(change))
            change.state, change.reason, change.reopened = "waiting", "", action.unasked
        with self._ledger.transaction():
            for change in changes:
                self._ledger.changes.put(change)
            self._ledger.actions.delete(action.id)
            self._ledger.intents.delete(action.id)
        self._inbox.changed.emit()
        for change in changes:
            await git("update-ref", "-d", kept_ref(change.id))

    async def _finish(self, intent: Intent) -> None:
        async with self._writing(intent):
            wanted = str(intent.action.repo.path) in self._catalog.shelves
            landed = wanted and await finish(intent.action.repo, intent.landing)
        if landed:
            await self._conclude(intent)
        else:
            self._ledger.intents.delete(intent.action.id)

    def _writing(self, intent: Intent) -> AbstractAsyncContextManager[None]:
        return self._catalog.agent_writing(intent.action.repo, [edit.path for edit in intent.landing.edits])

    async def _conclude(self, intent: Intent) -> None:
        await (self.reopen if intent.undo else self.close)(self.changes_of(intent.action), intent.action)

    def _recover_later(self, tries: int = 0) -> None:
        async def later() -> None:
            await asyncio.sleep(LOOK_AGAIN[min(tries, len(LOOK_AGAIN) - 1)])
            self._retry = None
            await self.recover(tries + 1)

        self._retry = self._retry or asyncio.create_task(later())


def _half_done(repo: Repo) -> str:
    return f"An apply or undo in {repo.top} was cut short. craftd will finish it as soon as it can."
