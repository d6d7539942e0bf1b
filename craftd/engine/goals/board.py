"""The goals, one to a thread: their lifecycle."""

import time
from functools import partial
from pathlib import Path

from msgspec import structs

from craftd.core import prompt
from craftd.core.errors import CraftError
from craftd.core.goal import Goal, spent_out
from craftd.core.goal_progress import advance
from craftd.core.run import Run
from craftd.core.signal import Signal
from craftd.core.state import Notice
from craftd.core.text import first_line, head
from craftd.engine.goals.sidecars import Sidecars
from craftd.engine.inbox import Inbox
from craftd.engine.threads import Threads
from craftd.store.ledger import Ledger


class Board:
    def __init__(self, state: Path, ledger: Ledger, inbox: Inbox, threads: Threads) -> None:
        self._threads = threads
        self._ledger = ledger
        self._inbox = inbox
        self.sidecars = Sidecars(state, ledger)
        # Unfinished goals are shared objects: a run, a command and a hand edit all change the same one.
        self.open = {goal.thread: goal for goal in ledger.goals.list("open")}
        self.changed = Signal[[Goal]]()
        self.stopped = Signal[[Goal]]()  # by itself: complete, blocked or out of budget

    def of(self, thread: str | None) -> Goal | None:
        return self.open.get(thread or "") or self._ledger.goals.get(thread)

    def of_run(self, run: Run) -> Goal | None:
        goal = self.of(run.thread) if run.goal else None
        return goal if goal and goal.id == run.goal else None

    def tokens(self, goal: Goal) -> int:
        return self._ledger.runs.spent_on(goal.id).tokens

    def set(self, goal: Goal) -> None:
        self.clear(goal.thread)
        self.save(goal)

    def clear(self, thread: str) -> None:
        if old := self.of(thread):
            self.sidecars.of(thread).set_aside(old.id)
            self._ledger.goals.delete(thread)
            self._ledger.sidecars.clear(old.id)
            self._inbox.withdraw(f"goal {thread}")
            self.open.pop(thread, None)
            self.changed.emit(old)

    def pause(self, goal: Goal) -> None:
        """A goal that has stopped by itself keeps saying why."""
        if goal.going:
            goal.status, goal.reason = "paused", "paused by you"

    def resume(self, goal: Goal, budget: int | None = None, max_turns: int | None = None) -> None:
        """With new limits, which a refusal leaves as they were, a wait goes on."""
        if goal.finished:
            raise CraftError(f"This goal is {goal.status}.", "Set a new one on its thread to go on.")
        limits = budget or goal.token_budget, max_turns or goal.max_turns
        wish = structs.replace(goal, token_budget=limits[0], max_turns=limits[1])
        if limit := spent_out(wish, self.tokens(goal)):
            raise CraftError(f"The goal cannot go on: {limit}.")
        goal.token_budget, goal.max_turns = limits
        keeps_waiting = goal.wait and (
            goal.status in ("paused", "budgetLimited") or (goal.status == "waiting" and (budget or max_turns))
        )
        goal.status, goal.reason, goal.due, goal.idle, goal.warned = "waiting", "", True, 0, False
        if not keeps_waiting:
            goal.stop("active", "")
        self._inbox.withdraw(f"goal {goal.thread}")

    def take_in(self, run: Run) -> None:
        """Inside the transaction that stores a run's outcome."""
        for asker in [goal for goal in self.open.values() if run.id in goal.awaited]:
            self._ledger.guard(asker)
            self._answer(asker, run)
        if goal := self.of_run(run):
            self._ledger.guard(goal)
            if not goal.finished and self.sidecars.is_edited(goal):  # a save of a moment ago may undo a claim
                self.save(goal)
            before = goal.status
            advance(goal, run, self.tokens(goal), time.time())
            just_completed = goal.status == "complete" and before != "complete"
            if just_completed and (change := self._ledger.changes.get(goal.change)):
                goal.tip = change.tip
            self.save(goal)
            if goal.status != before and goal.status in ("complete", "blocked", "budgetLimited"):
                self.tell(goal, run.id)

    def paying_for(self, run: Run) -> Goal | None:
        """The goal that a run is a turn of, or is helping."""
        goal = self.of_run(run) or (self.of(run.duty.parent) if run.duty else None)
        return goal if goal and goal.id == (run.goal or (run.duty and run.duty.payer)) else None

    def _answer(self, goal: Goal, run: Run) -> None:
        thread = self._ledger.threads.get(name := goal.awaited.pop(run.id))
        answered = run.status == "succeeded" or (run.status == "skipped" and not self._threads.pending(name))
        text = (thread.summary if thread else "") if answered else run.error or run.reason or ""
        how = "answered" if answered else f"stopped ({run.status})"
        self._threads.post(goal.thread, f"The thread {name} {how}:\n{prompt.data(name, text)}", wakes=False)
        if not answered:
            self._lose_help(
                goal, f"the help that it waited for, in the thread {name}, {how}: {first_line(text)}"
            )
        self.save(goal)

    def _lose_help(self, goal: Goal, why: str) -> None:
        for turn in self._threads.open_runs(goal.thread):  # the turn that waits may not have closed yet
            if turn.facts.wait and turn.facts.wait.help:
                turn.facts.blocked = why
                self._ledger.runs.put(turn)
        if goal.wait and goal.wait.help and goal.going and not spent_out(goal, self.tokens(goal)):
            goal.stop("blocked", why)
            self.tell(goal, None)

    def tell(self, goal: Goal, run: str | None) -> None:
        done, title = goal.status == "complete", head(first_line(goal.objective), 80)
        news = f"is complete. {goal.report}" if done else f"needs you: {goal.reason}"
        text = (
            f'The {"loop" if goal.loop else "goal"} "{title}" {news}\nSee `craftd goal show {goal.thread}`.'
        )
        notice = Notice(
            key=f"goal {goal.thread}",
            kind="result" if done else "alert",
            text=text,
            at=time.time(),
            repo=goal.repo,
            task=goal.task or "goal",
            run=run if done else None,
            thread=goal.thread,
        )
        self._inbox.post(notice)
        self.stopped.emit(goal)

    def save(self, goal: Goal) -> None:
        """Take in any hand edit, store the goal, and write its sidecar unless that is broken."""
        readable = True
        try:
            self._grant(goal, self.sidecars.take_in(goal))
        except CraftError as error:
            readable = False
            if goal.going:
                goal.status, goal.reason = "paused", str(error)
                self._inbox.alert(f"goal {goal.thread}", f"A goal is paused: {error}", goal.repo)
        with self._ledger.transaction():
            self._ledger.unless_stored(partial(setattr, goal, "revision", goal.revision))
            if readable:
                self.sidecars.write(goal, self.tokens(goal))
            self._ledger.goals.put(goal)
        self.open[goal.thread] = goal
        if goal.finished:
            del self.open[goal.thread]
            self._ledger.unless_stored(lambda: self.open.setdefault(goal.thread, goal))
        self._ledger.once_stored(lambda: self.changed.emit(goal))

    def _grant(self, goal: Goal, wish: str) -> None:
        """The status that the user has written into the sidecar."""
        if wish == "paused":
            self.pause(goal)
        elif wish == "ended":
            goal.stop("ended", "ended by you")
        elif wish == "active":
            if limit := spent_out(goal, self.tokens(goal)):
                goal.stop("budgetLimited", limit)
            else:
                self.resume(goal)
