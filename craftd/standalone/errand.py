"""See a run, or the goal that it sets, to its end, with nobody there to answer and nothing to resume it."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from craftd.core.goal import Goal
from craftd.core.run import Over, Run
from craftd.core.units import format_duration
from craftd.engine.dispatcher import Dispatcher
from craftd.engine.job import Engine

STOPPED = "it was stopped"


class Errand:
    def __init__(self, engine: Engine, dispatcher: Dispatcher) -> None:
        self._engine = engine
        self._dispatcher = dispatcher
        self._news = asyncio.Event()
        self._runs: list[Run] = []
        self.stopped = False
        self.at_work = asyncio.Lock()
        engine.claims.claimed.connect(self._runs.append)
        engine.ledger.runs.saved.connect(self._refuse_to_wait)
        for signal in (engine.claims.claimed, dispatcher.ended, engine.board.changed):
            signal.connect(lambda _: self._news.set())

    async def see_through(self, first: Run, show: Callable[[Run], Awaitable[object]]) -> Run:
        """The last run that did anything in the first one's thread."""
        await show(first)
        await self._dispatcher.finished(first.id)
        shown = 1
        while (goal := self._engine.board.of_run(first)) and not self.stopped:
            self._news.clear()
            if shown < len(self._runs):
                await show(self._runs[shown])
                await self._dispatcher.finished(self._runs[shown].id)
                shown += 1
            elif not goal.going:
                break
            else:
                await self._wait_for(goal)
        await self._call_off("its goal has stopped")
        worked = [it for it in self._runs if it.thread == first.thread and it.status != "skipped"]
        return (worked or [first])[-1]

    async def stop(self) -> None:
        """Every run is closed as a cancelled one is, so its work is on its branch."""
        self.stopped = True
        self._news.set()
        await self._call_off(STOPPED)
        async with self.at_work:
            pass

    async def _call_off(self, why: str) -> None:
        for goal in [it for it in self._engine.board.open.values() if it.going]:
            self._end(goal, why)
        while runs := self._dispatcher.runs():
            await self._dispatcher.cancel([run.id for run in runs], why)

    async def _wait_for(self, goal: Goal) -> None:
        """A goal may wait for as long as one of its turns may take."""
        wait, limit = goal.wait, goal.spec.timeout
        left = wait.since + limit - time.time() if wait and not wait.help else limit
        hopeless = wait and not (wait.help or wait.event or wait.command) and wait.until > wait.since + limit
        if goal.status == "usageLimited":
            self._end(goal, goal.reason)
        elif hopeless or not await self._hears_within(left):
            self._end(goal, f"it would wait for longer than the task's timeout of {format_duration(limit)}")

    async def _hears_within(self, seconds: float) -> bool:
        try:
            async with asyncio.timeout(seconds):
                return await self._news.wait()
        except TimeoutError:
            return False

    def _end(self, goal: Goal, why: str) -> None:
        goal.stop("blocked", why)
        self._engine.board.save(goal)

    def _refuse_to_wait(self, run: Run) -> None:
        if run.question:
            run.question.deadline = 0
        if run.held and run.status == "waiting" and (job := self._dispatcher.job(run.id)):
            job.stop(Over("failed", f"It would be {run.reason}, and a standalone run does not wait."))
