"""Forget old history, and never what is still at work or waits for the user."""

import asyncio
import contextlib
import itertools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from craftd.core.run import Run
from craftd.core.task import TaskId
from craftd.core.thread import Thread
from craftd.engine.job import Engine
from craftd.engine.worktrees.trees import checkout_git
from craftd.store import pruning
from craftd.store.output import log_path
from craftd.store.transcripts import Transcript
from craftd.system.files import remove_tree

DAY = 86_400
RUNS_FOR = 90 * DAY
RUNS_A_TASK = 1000
LOG_BYTES = 1_000_000_000  # of all runs together
ACCOUNTS_FOR = 366 * DAY
CACHES_FOR = 30 * DAY
BATCH = 50  # runs in one transaction, which holds up everything else


class Needed(NamedTuple):
    """What open work, the inbox or `undo` still points to."""

    runs: set[str | None]
    threads: set[str | None]
    tasks: set[str]  # those of open campaigns

    def has(self, run: Run) -> bool:
        in_thread = run.thread and run.thread in self.threads and run.spec and run.spec.is_agent
        return run.open or run.id in self.runs or run.task in self.tasks or bool(in_thread)


def needed(engine: Engine) -> Needed:
    ledger, notices = engine.ledger, engine.inbox.notices()
    changes = ledger.changes.list("waiting")
    changes += [it for action in ledger.actions.list() for it in engine.desk.journal.changes_of(action)]
    runs = {it.run for it in notices} | {it.owner for it in ledger.workspaces.list("leased")}
    runs |= {run for it in changes for run in (it.id, it.run)}
    threads = {it.thread for it in changes if it.state == "waiting"} | {it.thread for it in notices}
    threads |= {it for goal in engine.board.open.values() for it in (goal.thread, *goal.helpers)}
    return Needed(runs, threads, {f"campaign:{it}" for it in engine.office.open})


async def prune(engine: Engine, now: float) -> None:
    ledger = engine.ledger
    await _forget_runs(engine, pruning.runs_before(ledger, now - RUNS_FOR))
    await prune_surplus(engine)
    for campaign in ledger.campaigns.list("closed"):
        has_runs = ledger.runs.latest(1, TaskId(campaign.repo, f"campaign:{campaign.id}"))
        if now - campaign.created > RUNS_FOR and not has_runs and campaign.id not in engine.office.open:
            remove_tree(engine.office.folder(campaign.id))
            ledger.campaigns.delete(campaign.id)
    _close_old_accounts(engine, now - ACCOUNTS_FOR)
    for cache in list((engine.paths.state / "caches").glob("*/*")):
        if now - _written(cache) > CACHES_FOR:
            await asyncio.to_thread(remove_tree, cache)


async def prune_surplus(engine: Engine) -> None:
    """The limits that a busy task can reach in minutes."""
    await _forget_runs(engine, pruning.runs_beyond(engine.ledger, RUNS_A_TASK))
    if logs := await asyncio.to_thread(_surplus_logs, log_path(engine.paths.state, "").parent):
        need = needed(engine)
        for log in logs:
            if not ((run := engine.ledger.runs.get(log.stem)) and need.has(run)):
                log.unlink(missing_ok=True)


async def forget_thread(engine: Engine, thread: Thread) -> None:
    """Its change, if one waits, stays in the inbox."""
    with engine.ledger.transaction():
        engine.board.clear(thread.id)
        engine.ledger.threads.delete(thread.id)
        engine.ledger.messages.clear(thread.id)
    Transcript(engine.paths.state, thread.id).delete()
    shelf = engine.catalog.shelves.get(thread.repo)
    if thread.name and shelf and shelf.repo.place == "git" and shelf.repo.top.is_dir():
        await checkout_git(shelf.repo).ask("update-ref", "-d", start_ref(thread.id))


def start_ref(thread_id: str) -> str:
    """Holds the snapshot that an adopted thread starts from."""
    return f"refs/craftd/threads/{thread_id}"


async def _forget_runs(engine: Engine, ids: Iterable[str]) -> None:
    ledger, state, remaining = engine.ledger, engine.paths.state, iter(ids)
    while batch := list(itertools.islice(remaining, BATCH)):
        need, last_good = needed(engine), dict[TaskId, Run | None]()
        runs = [run for run in map(ledger.runs.get, batch) if run and not need.has(run)]
        for task in {run.task_id for run in runs if engine.catalog.listing(run.task_id)}:
            last_good[task] = ledger.runs.last_with(task, "succeeded")  # the next prompt may quote it
        runs = [run for run in runs if run != last_good.get(run.task_id)]
        # The record goes last, so that a crash leaves no file that nothing names.
        for run in runs:
            log_path(state, run.id).unlink(missing_ok=True)
            if (evidence := state / "evidence" / run.id).exists():
                remove_tree(evidence)
            if (thread := ledger.threads.get(run.thread)) and _ends_with(engine, thread, run, need):
                await forget_thread(engine, thread)
        with ledger.transaction():
            for run in runs:
                ledger.runs.delete(run.id)
        await asyncio.sleep(0)


def _ends_with(engine: Engine, thread: Thread, run: Run, need: Needed) -> bool:
    """A thread goes with its last run, unless the user made it for its own sake."""
    is_a_goals = thread.name == thread.id and engine.board.of(thread.id)
    if (thread.name and not thread.spec.duty and not is_a_goals) or thread.id in need.threads:
        return False
    if engine.threads.open_runs(thread.id) or any(it.wakes for it in engine.threads.pending(thread.id)):
        return False
    return _written(Transcript(engine.paths.state, thread.id).path) <= (run.finished or run.created)


def _close_old_accounts(engine: Engine, before: float) -> None:
    ledger = engine.ledger
    undoable = {it for action in ledger.actions.list() for it in action.changes}
    payers = {goal.id for goal in engine.board.open.values()} | engine.office.open.keys()
    with ledger.transaction():
        pruning.drop_spend_before(ledger, before, payers)
        for change in (*ledger.changes.list("applied"), *ledger.changes.list("discarded")):
            if change.created < before and change.id not in undoable:
                ledger.changes.delete(change.id)


def _surplus_logs(folder: Path) -> list[Path]:
    found = []
    with contextlib.suppress(FileNotFoundError), os.scandir(folder) as entries:
        found = [(stat.st_mtime, stat.st_size, it.path) for it in entries if (stat := it.stat())]
    found.sort(reverse=True)
    totals = itertools.accumulate(size for _, size, _ in found)
    return [Path(path) for (*_, path), total in zip(found, totals, strict=True) if total > LOG_BYTES]


def _written(path: Path) -> float:
    return path.stat().st_mtime if path.exists() else 0
