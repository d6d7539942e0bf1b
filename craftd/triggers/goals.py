"""Give each goal its next turn when its thread is idle and its wait is over."""

import asyncio
import logging
import math
import time
from typing import Any

from msgspec import structs

from craftd.core import prompt
from craftd.core.backoff import backoff
from craftd.core.events import matches
from craftd.core.goal import Goal, spent_out
from craftd.core.goal_progress import CALLED_OFF
from craftd.core.run import Over, Run, Trigger
from craftd.core.task import TaskId
from craftd.core.turn import Wait
from craftd.engine.dispatcher import Dispatcher
from craftd.engine.job import Engine
from craftd.engine.steps.budget import spent_today
from craftd.store.database import RETRY, LedgerError
from craftd.store.sidecars import SUFFIX
from craftd.system.clock import Alarm, next_midnight
from craftd.system.watch import Watch, Watcher
from craftd.triggers.events import Events

log = logging.getLogger(__name__)

LONGEST_POLL = 300.0
SAVE_TIME = 0.2  # seconds for an editor to finish writing


class Goals:
    def __init__(self, engine: Engine, dispatcher: Dispatcher, events: Events, watcher: Watcher) -> None:
        self._engine = engine
        self._board = engine.board
        self._dispatcher = dispatcher
        self._events = events
        self._watcher = watcher
        self._watch: Watch | None = None
        self._alarm = Alarm(self._look_soon)
        self._pending: asyncio.Handle | None = None
        self._reading: asyncio.Handle | None = None
        self._polled: dict[str, float] = {}
        self._disconnects = [
            engine.board.changed.connect(self._look_soon),
            engine.board.stopped.connect(self._chain),
            engine.pauses.changed.connect(self._look_soon),
            engine.catalog.changed.connect(self._look_soon),
            dispatcher.ended.connect(lambda run: self._look_soon() if run.thread else None),
            engine.ledger.runs.saved.connect(self._on_saved),
            events.heard.connect(self._hear),
        ]
        self._take_in_edits()
        self._look_soon()

    def close(self) -> None:
        for disconnect in self._disconnects:
            disconnect()
        for call in filter(None, (self._pending, self._reading)):
            call.cancel()
        if self._watch:
            self._watch.close()
        self._alarm.close()

    def _look_soon(self, *_: object) -> None:
        self._pending = self._pending or asyncio.get_running_loop().call_soon(self._look)

    def _on_saved(self, run: Run) -> None:
        if run.goal and (run.held or run.facts.wait):
            self._look_soon()

    def _look(self) -> None:
        self._pending = None
        try:
            self._pursue_all()
        except LedgerError as error:
            log.error("%s", error)
            self._alarm.set(time.time() + RETRY)

    def _pursue_all(self) -> None:
        for run in self._dispatcher.runs():
            self._call_off_if_unwanted(run)
        goals = list(self._board.open.values())
        self._alarm.set(min(filter(None, (self._pursue(goal, time.time()) for goal in goals)), default=None))
        waits = [goal.wait for goal in goals if goal.going]
        waits += [run.facts.wait for run in self._dispatcher.runs()]
        self._events.listen_for({wait.event for wait in waits if wait})
        if goals and not self._watch:
            self._watch = self._watcher.watch(
                self._engine.paths.state / "threads", lambda _: False, self._on_hint
            )
        elif self._watch and not goals:
            self._watch.close()
            self._watch = None

    def _call_off_if_unwanted(self, run: Run) -> None:
        goal = self._board.paying_for(run)
        paused = goal and goal.status == "paused"
        if run.trigger.kind == "helper" and (not goal or not (goal.going or paused)):
            self._dispatcher.call_off(run.id, "the goal that it helped has stopped")
        elif run.trigger.from_goal and (not goal or goal.status == "ended"):
            self._dispatcher.call_off(run.id, "its goal was ended or replaced")
        elif paused and run.is_goals_own and (job := self._dispatcher.job(run.id)):
            # A pause lets an agent finish, but starts none.
            if not run.facts.begun:
                job.stop(Over("skipped", CALLED_OFF))
            elif run.held:
                job.stop(Over("cancelled", "its goal was paused"))

    def _pursue(self, goal: Goal, now: float) -> float | None:
        """Start a turn if one is due. Otherwise say when to look again, if time alone will change that."""
        engine = self._engine
        if not goal.going or engine.threads.open_runs(goal.thread) or goal.repo not in engine.catalog.shelves:
            return None
        if self._has_stopped(goal, now):
            return None
        if pause := engine.pauses.on(TaskId(goal.repo, goal.task) if goal.task else None, now):
            return pause.until
        wait, gate = goal.wait, ""
        if wait and now < wait.until and (goal.awaited or not wait.help):
            interval = backoff(engine.profile.settings.retry_delay, goal.polls, LONGEST_POLL)
            poll = self._polled.get(goal.id, 0) + interval if wait.command else math.inf
            if now < poll:
                return min(wait.until, poll, goal.loop.expires if goal.loop else math.inf)
            gate, self._polled[goal.id], goal.polls = wait.command, now, goal.polls + 1
        if (goal.due or wait) and not self._is_out_of_tokens_for_today(goal, now):
            self._start_turn(goal, gate)
        return None

    def _has_stopped(self, goal: Goal, now: float) -> bool:
        if goal.loop and now >= goal.loop.expires:
            goal.stop("ended", "it expired")
        elif limit := spent_out(goal, self._board.tokens(goal)):
            goal.stop("budgetLimited", limit)
            self._board.tell(goal, None)
        else:
            return False
        self._board.save(goal)
        return True

    def _is_out_of_tokens_for_today(self, goal: Goal, now: float) -> bool:
        if spent_today(self._engine.ledger).tokens < self._engine.profile.settings.daily_budget:
            return False
        goal.stop("usageLimited", "today's budget is used up")
        goal.wait = Wait(now, next_midnight())
        self._board.save(goal)
        return True

    def _start_turn(self, goal: Goal, gate: str) -> None:
        if thread := self._engine.ledger.threads.get(goal.thread):
            # A command that the agent waits for is its run's gate: sandboxed, and free while it fails.
            spec = structs.replace(goal.spec, when=gate, budget=goal.token_budget)
            self._engine.threads.claim(thread, Trigger("loop" if goal.loop else "goal"), spec, goal.id)

    def _hear(self, event: str, data: dict[str, Any], repo: str | None) -> None:
        def cut_short(goal: Goal, wait: Wait | None) -> Wait | None:
            if not (wait and wait.event and matches(wait.event, event) and repo in (None, goal.repo)):
                return None
            news = f"The wait is over: {event}\n{prompt.data('event', prompt.as_text(data))}"
            self._engine.threads.post(goal.thread, news, wakes=False)
            return Wait(wait.since, time.time())

        for goal in list(self._board.open.values()):
            if over := cut_short(goal, goal.wait):
                goal.wait = over
                self._board.save(goal)
        for run in self._dispatcher.runs():  # a wait counts from when it was asked for
            waiter = self._board.of_run(run) if run.open else None
            if waiter and (over := cut_short(waiter, run.facts.wait)):
                run.facts.wait = over
                self._engine.ledger.runs.put(run)

    def _chain(self, goal: Goal) -> None:
        """For a task with `goal: true`, it is the goal that succeeds or fails."""
        if goal.task:
            done = goal.status == "complete"
            data = {
                "task": goal.task,
                "status": "succeeded" if done else "failed",
                "summary": goal.report or goal.reason,
            }
            event = f"task:{goal.task}" + ("" if done else ":failed")
            self._events.fire(event, data, repo=goal.repo, chain=(*goal.chain, TaskId(goal.repo, goal.task)))

    def _on_hint(self, names: set[str]) -> None:
        if not self._reading and any(not name or name.endswith(SUFFIX) for name in names):
            self._reading = asyncio.get_running_loop().call_later(SAVE_TIME, self._take_in_edits)

    def _take_in_edits(self) -> None:
        self._reading = None
        try:
            for goal in list(self._board.open.values()):
                if self._board.sidecars.is_edited(goal):
                    self._board.save(goal)
        except LedgerError as error:
            log.error("%s", error)
            self._reading = asyncio.get_running_loop().call_later(RETRY, self._take_in_edits)
