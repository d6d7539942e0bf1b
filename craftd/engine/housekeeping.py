"""Give back disk space without losing work."""

import asyncio
import contextlib
import logging

from craftd.core.errors import CraftError
from craftd.core.run import Run
from craftd.core.workspace import Workspace
from craftd.engine.job import Engine
from craftd.engine.retention import DAY, LOG_BYTES, RUNS_A_TASK, prune, prune_surplus
from craftd.engine.review.journal import kept_ref
from craftd.engine.worktrees.trees import checkout_git
from craftd.store.output import log_path

log = logging.getLogger(__name__)

IDLE_FOR = 7 * DAY
UNDO_FOR = 30 * DAY
SPARE_WORKTREES = 4  # of finished goals and campaigns, in case one is taken up again


async def clean(engine: Engine, now: float, idle_for: float = IDLE_FOR) -> list[str]:
    """Prune old history, remove worktrees that have been idle this long, and say what became of each."""
    ledger, said = engine.ledger, []
    async with engine.desk.lock:
        await _expire_undo(engine, now)
        for known in (*ledger.workspaces.list("pooled"), *ledger.workspaces.list("leased")):
            tree = ledger.workspaces.get(known.id)  # a run may have taken it meanwhile
            if tree and tree.kind == "worktree" and now - tree.used >= idle_for and not _in_use(engine, tree):
                try:
                    said.append(await _put_away(engine, tree))
                except (CraftError, OSError) as error:
                    said.append(f"Kept {tree.path}: {error}")
    await prune(engine, now)
    return list(filter(None, said))


class Sweeper:
    """Between the regular cleanings, takes away what busy hours pile up."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._runs = self._bytes = 0
        self._due = False
        self._sweeping: asyncio.Task[None] | None = None
        self._disconnects = [
            engine.concluded.connect(self._count),
            engine.board.changed.connect(lambda goal: self._soon() if goal.finished else None),
            engine.office.changed.connect(lambda campaign: self._soon() if campaign.closed else None),
        ]

    async def close(self) -> None:
        """It waits, since a worktree that is half removed would look like someone's work."""
        for disconnect in self._disconnects:
            disconnect()
        if self._sweeping:
            await self._sweeping

    def _count(self, run: Run) -> None:
        self._runs += 1
        with contextlib.suppress(OSError):
            self._bytes += log_path(self._engine.paths.state, run.id).stat().st_size
        if self._runs >= RUNS_A_TASK / 2 or self._bytes >= LOG_BYTES / 10:
            self._soon()

    def _soon(self) -> None:
        self._runs, self._bytes, self._due = 0, 0, True
        if not self._sweeping or self._sweeping.done():
            self._sweeping = asyncio.create_task(self._sweep())

    async def _sweep(self) -> None:
        while self._due:
            self._due = False
            try:
                await _retire_spare_worktrees(self._engine)
                await prune_surplus(self._engine)
            except (CraftError, OSError) as error:
                log.warning("Could not prune: %s", error)


async def reclaim(engine: Engine) -> None:
    """Take back worktrees whose owner a crash ended before it could return them."""
    for tree in engine.ledger.workspaces.list("leased"):
        change = engine.ledger.changes.get(tree.owner)
        owned = tree.pinned or _in_use(engine, tree) or (change and change.workspace == tree.id)
        if tree.kind == "worktree" and not owned:
            await engine.pool.retire(tree)


async def _retire_spare_worktrees(engine: Engine) -> None:
    table = engine.ledger.workspaces
    spare = sorted((it for it in table.list("pooled") if _is_spare(engine, it)), key=lambda it: it.used)
    for known in spare[:-SPARE_WORKTREES]:
        async with engine.desk.lock:
            if (tree := table.get(known.id)) and not tree.owner:
                await engine.pool.retire(tree)


def _is_spare(engine: Engine, tree: Workspace) -> bool:
    kind, _, name = tree.task.partition(":")
    if kind == "thread" and name:
        return goal.finished if (goal := engine.board.of(name)) else not engine.ledger.threads.get(name)
    return kind == "campaign" and bool(name) and name not in engine.office.open


def _in_use(engine: Engine, tree: Workspace) -> bool:
    run = engine.ledger.runs.get(tree.owner or "")
    return bool(run and run.open)


async def _put_away(engine: Engine, tree: Workspace) -> str:
    if not tree.owner:
        return await engine.pool.retire(tree)
    change = engine.ledger.changes.get(tree.owner)
    if not change or change.state != "waiting":
        return tree.pinned and f"Kept {tree.path}: {tree.pinned}"
    await engine.desk.branches.gather(change)
    await engine.pool.remove(tree)
    return f"Removed {tree.path}. Its work is on the branch {change.branch}"


async def _expire_undo(engine: Engine, now: float) -> None:
    ledger = engine.ledger
    for action in ledger.actions.list():
        if now - action.at > UNDO_FOR:
            for change in engine.desk.journal.changes_of(action):
                if tree := ledger.workspaces.get(change.workspace):
                    await engine.pool.remove(tree)
                    await engine.pool.delete_branch(change.repo, change.branch)
                await checkout_git(action.repo).ask("update-ref", "-d", kept_ref(change.id))
            ledger.actions.delete(action.id)
