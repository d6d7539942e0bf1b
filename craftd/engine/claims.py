"""The one door into the run path. Every trigger leaves a record here before anything starts."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Iterator

from craftd.core.run import Run, Status, Trigger
from craftd.core.signal import Signal
from craftd.core.slots import Span
from craftd.core.task import Task, TaskId
from craftd.core.window import Window
from craftd.engine.inbox import Inbox
from craftd.engine.pauses import Pauses
from craftd.engine.profile import Profile
from craftd.engine.tasks.shelf import Listing
from craftd.store.database import RETRY, LedgerError
from craftd.store.ledger import Ledger
from craftd.system.clock import zone_named

log = logging.getLogger(__name__)

FOLLOW_UPS = 3
FOLDED = "folded into the run that was already waiting"


class Claims:
    def __init__(self, ledger: Ledger, profile: Profile, pauses: Pauses, inbox: Inbox) -> None:
        self._ledger = ledger
        self._runs = ledger.runs
        self._profile = profile
        self._pauses = pauses
        self._inbox = inbox
        self._open: defaultdict[TaskId, list[Run]] = defaultdict(list)
        self._kept: dict[tuple[TaskId, str], Trigger] = {}
        self.claimed = Signal[[Run]]()

    def recover(self) -> list[Run]:
        """The runs that an earlier daemon left open."""
        runs = self._runs.open()
        for run in runs:
            self._open[run.task_id].append(run)
        return runs

    def open_runs(self) -> Iterator[Run]:
        return (run for runs in self._open.values() for run in runs if run.open)

    def request(self, listing: Listing, trigger: Trigger, now: float) -> Run | None:
        """The run that will serve a trigger, or the record of why none will. None for a slot already had."""
        if trigger.slot is not None and self._runs.has_slot(listing.id, trigger.slot):
            return None
        run = self._new_run(listing.id, trigger, now)
        with self._ledger.transaction():
            if reason := self.objection(listing, trigger, now) or self._runaway(listing, trigger):
                return self.pass_over(run, "skipped", reason, now)
            waiting = (it for it in self._open[listing.id] if it.stage == "claimed" and it.open)
            if next_run := next((it for it in waiting if trigger.folds_into(it.trigger)), None):
                next_run.trigger = next_run.trigger.fold(trigger)
                self._runs.put(next_run)
                if trigger.slot is not None:
                    self.pass_over(run, "skipped", FOLDED, now)
                return next_run
            self._claim(run)
        return run

    def request_or_keep(self, listing: Listing, trigger: Trigger, now: float) -> Run | None:
        """For a trigger that has no sender to try again. While the ledger refuses it, later ones fold in."""
        key = listing.id, trigger.kind
        if key in self._kept:
            self._kept[key] = self._kept[key].fold(trigger)
            return None
        try:
            return self.request(listing, trigger, now)
        except LedgerError as error:
            log.error("%s waits: %s", listing.id.name, error)
            self._kept[key] = trigger
            asyncio.get_running_loop().call_later(
                RETRY, lambda: self.request_or_keep(listing, self._kept.pop(key), time.time())
            )
            return None

    def claim_own(
        self,
        repo: str,
        name: str,
        trigger: Trigger,
        spec: Task,
        thread: str | None = None,
        goal: str | None = None,
    ) -> Run:
        """Work that comes from no file brings its own task."""
        run = self._new_run(TaskId(repo, name), trigger, time.time())
        run.spec, run.thread, run.goal = spec, thread, goal
        self._claim(run)
        return run

    def _new_run(self, task: TaskId, trigger: Trigger, now: float) -> Run:
        return Run(id=self._runs.new_id(), repo=task.repo, task=task.name, trigger=trigger, created=now)

    def _claim(self, run: Run) -> None:
        self._runs.put(run)
        self._ledger.once_stored(lambda: self._announce(run))

    def skip(self, task: TaskId, trigger: Trigger, reason: str, now: float) -> Run:
        return self.pass_over(self._new_run(task, trigger, now), "skipped", reason, now)

    def miss(self, task: TaskId, span: Span, reason: str, now: float) -> None:
        if not self._runs.has_slot(task, span.first):
            run = self._new_run(task, Trigger("schedule", span.first), now)
            run.count, run.last_slot = span.slots, span.last
            self.pass_over(run, "missed", reason, now)

    def pass_over(self, run: Run, status: Status, reason: str, now: float) -> Run:
        """Record that nothing was done. The same thing twice running shares one record."""
        run.status, run.reason, run.finished = status, reason, now
        latest = self._runs.latest(2, run.task_id)
        earlier = next((it for it in latest if it.id != run.id), None)
        is_newest = not self._runs.get(run.id) or latest[0].id == run.id
        if earlier and is_newest and not run.trigger.manual and _likeness(earlier) == _likeness(run):
            earlier.count += run.count
            earlier.last_slot, earlier.finished = run.last_slot or run.trigger.slot, now
            self._runs.delete(run.id)
            self._runs.put(earlier)
            return earlier
        self._runs.put(run)
        return run

    def close(self, run: Run) -> None:
        self._open[run.task_id].remove(run)
        if not self._open[run.task_id]:
            del self._open[run.task_id]

    def objection(self, listing: Listing, trigger: Trigger, now: float) -> str:
        """Why this trigger may not start the task."""
        if listing.held:
            return f"held until you approve .craft/{listing.held[0]}"
        if listing.invalid or not listing.task:
            return f"invalid: {listing.invalid}"
        if trigger.manual:
            return ""
        if listing.dormant:
            return listing.dormant
        if pause := self._pauses.on(listing.id, now):
            return pause.reason
        if (
            trigger.slot is not None
            and (window := self.window(listing.task))
            and not window.contains(trigger.slot, zone_named(listing.task.timezone))
        ):
            return f"outside the window {window}"
        return ""

    def window(self, task: Task) -> Window | None:
        return task.window or self._profile.settings.window

    def _runaway(self, listing: Listing, trigger: Trigger) -> str:
        if trigger.chain.count(listing.id) <= FOLLOW_UPS:
            return ""
        names = sorted({task.name for task in trigger.chain})
        who = (
            f"{' and '.join(names)} keep starting each other"
            if names[1:]
            else f"{names[0]} keeps starting itself"
        )
        text = f"{who}, so craftd stopped after {FOLLOW_UPS} follow-ups. Narrow `watch` or `on`."
        if trigger.changed:
            text += " If those edits were yours, made during each run, just save again."
        self._inbox.alert(f"runaway {sorted(set(trigger.chain))}", text, *listing.id)
        return f"stopped after {FOLLOW_UPS} follow-ups: {who}"

    def _announce(self, run: Run) -> None:
        self._open[run.task_id].append(run)
        self.claimed.emit(run)


def _likeness(run: Run) -> tuple[object, ...]:
    return run.status, run.reason, run.trigger.kind
