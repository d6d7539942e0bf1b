"""Look at, apply, discard and undo changes."""

import asyncio
import os
import time
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from craftd.core.errors import CraftError
from craftd.core.repo import Repo
from craftd.core.text import listed
from craftd.core.workspace import Action, Change, Intent, Landing, Workspace
from craftd.engine.inbox import Inbox
from craftd.engine.review.checkout import Stuck, finish, land
from craftd.engine.review.landing import is_merged, plan_apply, plan_move, plan_undo
from craftd.engine.review.patch import diff_between, patch_between
from craftd.engine.tasks.catalog import Catalog
from craftd.engine.threads import Threads
from craftd.engine.worktrees.base import Base
from craftd.engine.worktrees.pool import Pool
from craftd.engine.worktrees.trees import checkout_git, tree_of_files, worktree_git
from craftd.engine.worktrees.work import commit_work, uncommitted
from craftd.store.database import LedgerError
from craftd.store.ledger import Ledger
from craftd.system.git import operation

LOOK_AGAIN = (
    0.5,
    1,
    1,
    2,
    2,
    5,
    10,
    30,
)  # seconds; nothing announces that a lock has gone or that a disk has room


class Standing(NamedTuple):
    """A change as git has it now. The user may have worked on it since its run."""

    tip: str
    ahead: int
    worktree: Path | None
    uncommitted: list[str]


def kept_ref(change_id: str) -> str:
    """Holds a closed change's commits for as long as it can be undone."""
    return f"refs/craftd/kept/{change_id}"


class Desk:
    def __init__(self, ledger: Ledger, inbox: Inbox, catalog: Catalog, threads: Threads, pool: Pool) -> None:
        self._ledger = ledger
        self._inbox = inbox
        self._catalog = catalog
        self._threads = threads
        self._pool = pool
        self._retry: asyncio.Task[None] | None = None
        self.lock = asyncio.Lock()

    def holding(self, thread: str | None) -> AbstractAsyncContextManager[object]:
        """Keeps review off a thread's change while a run takes it up."""
        return self.lock if thread else nullcontext()

    async def standing(self, change: Change) -> Standing | None:
        """None once the repository no longer has the change's commits."""
        git, tree = checkout_git(change.repo), self._worktree(change)
        if not (tip := await git.commit_of(await self._tip(change))):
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
        if (tree := self._worktree(change)) and standing.uncommitted and not tree.pinned:
            tip = await tree_of_files(worktree_git(tree), standing.uncommitted)
        return tip

    async def open(self, change_id: str) -> Path:
        async with self.lock:
            change = self._waiting(change_id)
            return (self._worktree(change) or await self.worktree_of(change, sandboxed=True)).cwd

    async def worktree_of(self, change: Change, *, sandboxed: bool) -> Workspace:
        """The change's worktree, made again if it was cleaned away. Its work must be on the branch."""
        tree = self._worktree(change)
        if tree and tree.sandboxed == sandboxed:
            return tree
        if tree:
            await self._pool.remove(tree)
        tip = await self._tip(change)
        await checkout_git(change.repo)("update-ref", f"refs/heads/{change.branch}", tip)
        tree = await self._pool.lease(change.repo, change.pool_key, "work", change.id, sandboxed=sandboxed)
        await self._pool.check_out(tree, Base(change.base, "", change.snapshot), tip, change.branch)
        change.workspace = tree.id
        self._ledger.changes.put(change)
        return tree

    async def apply(self, change_id: str, *, commit: bool) -> tuple[Change, Landing]:
        async with self.lock:
            change = self._waiting(change_id)
            await self.gather(change)
            landing = await plan_apply(change, commit=commit)
            await self._carry_out(Intent(_action("apply", [change], landing), landing, undo=False))
            return change, landing

    async def trial(self, change_id: str) -> tuple[Change, Landing]:
        """What applying a change by itself would do."""
        async with self.lock:
            change = self._waiting(change_id)
            await self.gather(change)
            return change, await plan_apply(change, commit=True)

    async def apply_together(self, tried: list[Change], onto: str, commit: str) -> None:
        """Land commits that were made of several changes, unless anything has moved since."""
        async with self.lock:
            changes = [self._waiting(it.id) for it in tried]
            for change, before in zip(changes, tried, strict=True):
                await self.gather(change)
                if change.tip != before.tip:
                    raise CraftError(f"Nothing was changed: {change.id} was edited meanwhile.", "Try again.")
            landing = await plan_move(changes[0].repo, onto, commit)
            await self._carry_out(Intent(_action("apply", changes, landing), landing, undo=False))

    async def close_if_merged(self, change_id: str) -> None:
        """The user has brought it in without craftd. Edits that are only in its worktree keep it open."""
        async with self.lock:
            change = self._waiting(change_id)
            now = None if change.reopened else await self.standing(change)
            if now and now.ahead and not now.uncommitted and await is_merged(change, now.tip):
                change.tip, change.reason = now.tip, "merged by other means"
                await self._close([change], _action("apply", [change], None))

    async def close_as_reviewed(self, change_id: str, tip: str, *, merged: bool) -> bool:
        """Its pull request is over. False, and it goes on waiting, if it has more than the `tip` reviewed."""
        async with self.lock:
            change = self._waiting(change_id)
            if (now := await self.standing(change)) and (now.tip != tip or now.uncommitted):
                return False
            change.reason = "merged on GitHub" if merged else ""  # a discard's reason is told to agents
            action = _action("apply" if merged else "discard", [change], None)
            action.remote = True
            await self._close([change], action)
            return True

    async def current(self, change_id: str) -> Change:
        async with self.lock:
            await self.gather(change := self._waiting(change_id))
            return change

    async def discard(self, change_id: str, reason: str) -> Change:
        async with self.lock:
            change = self._waiting(change_id)
            try:
                await self.gather(change)
            except CraftError as error:
                if tree := self._ledger.workspaces.get(
                    change.workspace
                ):  # kept whole, so that undo has something to bring back
                    self._pool.pin(tree, error.message)
            change.reason = reason
            await self._close([change], _action("discard", [change], None))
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
            changes = self.changes_of(action)
            if not changes or not self._ledger.actions.get(action.id):
                raise CraftError("That has been undone already.")
            self._require_settled(action.repo)
            if action.landing:
                landing = await plan_undo(action.repo, action.landing, listed([it.title for it in changes]))
                await self._carry_out(Intent(action, landing, undo=True))
            else:
                await self._reopen(changes, action)
            return self.changes_of(action)

    def changes_of(self, action: Action) -> list[Change]:
        return list(filter(None, map(self._ledger.changes.get, action.changes)))

    async def recover(self, tries: int = 0) -> None:
        """Finish the landings that were cut short. One that cannot be finished yet is tried until it can."""
        async with self.lock:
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

    async def gather(self, change: Change) -> None:
        """Bring onto the branch whatever the user has added."""
        if not await checkout_git(change.repo).commit_of(await self._tip(change)):
            raise _lost(change)
        if tree := self._worktree(change):
            if tree.git_dir and (doing := operation(tree.git_dir)):
                raise CraftError(
                    f"Nothing was changed: {doing} is under way in {tree.path}.", "Finish or abort it."
                )
            await commit_work(tree, f"{change.title}: edits made during review")
            self._pool.pin(tree, "")
        if (tip := await self._tip(change)) != change.tip:
            change.tip = tip
            self._ledger.changes.put(change)

    async def _carry_out(self, intent: Intent) -> None:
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

    async def _finish(self, intent: Intent) -> None:
        async with self._writing(intent):
            wanted = str(intent.action.repo.path) in self._catalog.shelves
            landed = wanted and await finish(intent.action.repo, intent.landing)
        await self._conclude(intent) if landed else self._ledger.intents.delete(intent.action.id)

    def _writing(self, intent: Intent) -> AbstractAsyncContextManager[None]:
        return self._catalog.agent_writing(intent.action.repo, [edit.path for edit in intent.landing.edits])

    async def _conclude(self, intent: Intent) -> None:
        await (self._reopen if intent.undo else self._close)(self.changes_of(intent.action), intent.action)

    def _recover_later(self, tries: int = 0) -> None:
        async def later() -> None:
            await asyncio.sleep(LOOK_AGAIN[min(tries, len(LOOK_AGAIN) - 1)])
            self._retry = None
            await self.recover(tries + 1)

        self._retry = self._retry or asyncio.create_task(later())

    def _require_settled(self, repo: Repo) -> None:
        if any(it.action.repo.top == repo.top for it in self._ledger.intents.list()):
            raise CraftError(_half_done(repo), "`craftd inbox` says what is in the way.")

    async def _close(self, changes: list[Change], action: Action) -> None:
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

    async def _reopen(self, changes: list[Change], action: Action) -> None:
        git = checkout_git(action.repo)
        for change in changes:
            await git("update-ref", f"refs/heads/{change.branch}", await self._tip(change))
            change.state, change.reason, change.reopened = "waiting", "", action.unasked
        with self._ledger.transaction():
            for change in changes:
                self._ledger.changes.put(change)
            self._ledger.actions.delete(action.id)
            self._ledger.intents.delete(action.id)
        self._inbox.changed.emit()
        for change in changes:
            await git("update-ref", "-d", kept_ref(change.id))

    def _waiting(self, change_id: str) -> Change:
        if not (change := self._ledger.changes.get(change_id)):
            raise CraftError(f"Change {change_id} has become part of other work.")
        if change.state != "waiting":
            raise CraftError(
                f"Change {change.id} is {change.state} already.", f"`craftd undo {change.id}` brings it back."
            )
        self._require_settled(change.repo)
        if busy := [run for run in self._threads.open_runs(change.thread) if run.stage != "claimed"]:
            raise CraftError(f"Run {busy[0].id} is still at work on it.", "Wait for it, or cancel it.")
        return change

    def _worktree(self, change: Change) -> Workspace | None:
        tree = self._ledger.workspaces.get(change.workspace)
        return tree if tree and tree.exists else None

    async def _tip(self, change: Change) -> str:
        return await checkout_git(change.repo).commit_of(f"refs/heads/{change.branch}") or change.tip


def _half_done(repo: Repo) -> str:
    return f"An apply or undo in {repo.top} was cut short. craftd will finish it as soon as it can."


def _lost(change: Change) -> CraftError:
    remedy = f"Its files may still be in its worktree. `craftd discard {change.id}` closes it."
    return CraftError(f"The commits of {change.id} are no longer in {change.repo.top}.", remedy)


def _action(kind: Literal["apply", "discard"], changes: list[Change], landing: Landing | None) -> Action:
    name, ids = os.urandom(4).hex(), tuple(change.id for change in changes)
    return Action(id=name, kind=kind, repo=changes[0].repo, changes=ids, at=time.time(), landing=landing)
