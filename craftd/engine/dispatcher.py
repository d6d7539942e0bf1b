"""Give each claimed run its job, and see the jobs through a stop or a crash."""

import asyncio
import contextlib
import logging
import time
from collections import deque
from typing import NamedTuple

from msgspec.structs import astuple

from craftd.core.run import Over, Run
from craftd.core.signal import Signal
from craftd.core.state import Started
from craftd.core.task import TaskId
from craftd.engine.job import Engine, Job
from craftd.engine.life import live
from craftd.engine.steps.close import count_interruption
from craftd.store.database import LedgerError
from craftd.system.marks import FAMILY

log = logging.getLogger(__name__)

TIME_TO_CLOSE = 10.0  # seconds that teardowns get when the daemon stops


class _Active(NamedTuple):
    job: Job
    life: asyncio.Task[None]


class Dispatcher:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._active: dict[str, _Active] = {}
        self._recent: deque[Run] = deque(maxlen=200)
        self._stopping = False
        self.ended = Signal[[Run]]()
        self._running: set[str] = set()
        self.busy = Signal[[bool]]()  # whether any run is at work, rather than waiting
        engine.claims.claimed.connect(self._launch)
        engine.ledger.runs.saved.connect(self._follow)

    def job(self, run_id: str) -> Job | None:
        return self._active[run_id].job if run_id in self._active else None

    def runs(self) -> list[Run]:
        return [active.job.run for active in self._active.values()]

    async def end_leftovers(self) -> None:
        """End the programs of a daemon that died, then its gits and whatever it had no time to record."""
        table = self._engine.ledger.processes
        for shelf in ("", "daemon"):
            await asyncio.gather(*map(_end, table.list(shelf)))
            table.clear(shelf)
        table.put(Started(FAMILY, pid=0, born=0))

    def sign_off(self) -> None:
        """After a clean stop, the next daemon need not look through every process."""
        with contextlib.suppress(LedgerError):
            self._engine.ledger.processes.delete(FAMILY)

    def recover(self) -> None:
        # Those that had started go first, to get their lanes back.
        for run in sorted(self._engine.claims.recover(), key=lambda run: run.stage == "claimed"):
            run.backing_off = False
            job = self._launch(run)
            place = self._engine.ledger.workspaces.get(run.workspace)
            # A run that was closing may have given its worktree back, and another may have taken it.
            job.workspace = place if place and place.owner in (run.id, run.change or run.id) else None
            if run.stage == "closing":
                job.stop(Over(run.outcome or "succeeded", ""))
            elif run.stage != "claimed" and not (job.task.is_agent and count_interruption(job)):
                job.stop(Over("interrupted", "craftd died while it ran"))

    def call_off(self, run_id: str, why: str) -> None:
        self._active[run_id].job.stop(Over("cancelled", why))

    async def cancel(self, run_ids: list[str], why: str) -> None:
        for run_id in run_ids:
            self.call_off(run_id, why)
        for run_id in run_ids:
            await self.finished(run_id)

    async def finished(self, run_id: str) -> None:
        if run_id in self._active:
            await asyncio.wait([self._active[run_id].life])

    async def stop(self) -> None:
        self._stopping = True
        while self._active:
            for job, _ in self._active.values():
                job.stop(Over("interrupted", "craftd was stopped while it ran"))
            await asyncio.wait([active.life for active in self._active.values()], timeout=TIME_TO_CLOSE)

    def chain_through(self, run_id: str | None) -> tuple[TaskId, ...]:
        """The chain of a trigger that this run caused."""
        job = self.job(run_id or "")
        return chain_after(job.run) if job else ()

    def chain_of_write(self, repo: str, at: float) -> tuple[TaskId, ...]:
        """The chain of a file change, going by which runs were at work in the checkout when it was made."""
        writers = (
            run
            for run in (*self.runs(), *self._recent)
            if run.repo == repo
            and works_in_place(run)
            and (run.started or 0) - 0.01 <= at <= (run.finished or time.time())
        )
        return max(map(chain_after, writers), key=len, default=())

    def _follow(self, run: Run) -> None:
        (self._running.add if run.status == "running" else self._running.discard)(run.id)
        self.busy.emit(bool(self._running))

    def _launch(self, run: Run) -> Job:
        job = Job(run, self._engine)
        if self._stopping:
            job.stop(Over("interrupted", ""))
        self._active[run.id] = _Active(job, asyncio.create_task(self._see_through(job)))
        return job

    async def _see_through(self, job: Job) -> None:
        run = job.run
        try:
            await live(job)
        except (Over, LedgerError) as error:
            log.error("Run %s is left for the next start to recover: %s", run.id, error)
        except Exception:
            log.exception("Run %s could not be closed. The next start will recover it.", run.id)
        finally:
            job.leave()
            job.log.close()
            del self._active[run.id]
            self._running.discard(run.id)
            self.busy.emit(bool(self._running))
            self._engine.claims.close(run)
        if works_in_place(run):
            self._recent.append(run)
        self.ended.emit(run)


async def _end(leftover: Started) -> None:
    from craftd.system.process_tree import Tree, end_tree

    await end_tree(Tree(*astuple(leftover)))


def chain_after(run: Run) -> tuple[TaskId, ...]:
    return (*run.trigger.chain, run.task_id)


def works_in_place(run: Run) -> bool:
    return run.spec is not None and run.spec.workspace == "project"
