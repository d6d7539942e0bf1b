"""Notifications, from the transaction that stores their cause until a channel has delivered them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec import structs

from craftd.core.notification import Kind, Notification, Streak, likeness
from craftd.core.run import Run
from craftd.core.signal import Signal
from craftd.core.state import Matter, Notice
from craftd.core.task import TaskId
from craftd.store.ledger import Ledger

KEPT = 500  # for each channel; the inbox has the older ones
FAULTS = 20  # remembered for each task
NOT_CONNECTED = "it is not connected"


class Outbox:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._table = ledger.notifications
        self._sending: set[str] = set()
        self.channels: dict[str, str] = {}  # each with why it is out of reach, if it is
        self.added = Signal[[]]()
        self.withdrawn = Signal[[str]]()
        self.regrouped = Signal[[]]()

    def keep_for(self, channels: Sequence[str]) -> None:
        """Keep news for these from now on, and send to no other."""
        self.channels = {name: self.channels.get(name, NOT_CONNECTED) for name in channels}
        self.regrouped.emit()

    def drop_strays(self) -> None:
        """Not done at each change of the config, which an editor may empty for a moment as it saves."""
        for gone in self._table.shelves() - self.channels.keys():
            self._table.clear(gone)

    def out_of_reach(self, channel: str, why: str) -> None:
        """With no reason, it is within reach again."""
        if channel in self.channels:
            self.channels[channel] = why

    def notice(self, notice: Notice, earlier: Notice | None) -> None:
        """A notice that only says the same again is no news."""
        same = earlier and earlier.kind == notice.kind and likeness(earlier.text) == likeness(notice.text)
        if not same or (earlier and notice.kind == "result" and earlier.run != notice.run):
            matter = {name: getattr(notice, name) for name in Matter.__struct_fields__}
            self._add(Notification(kind=notice.kind, **matter))

    def outcome(self, run: Run, *, worth_telling: bool) -> None:
        if run.status != "succeeded":
            if worth_telling:
                self._failure(run)
        elif self._ends_streak(run.task_id) and run.spec and run.spec.notify != "never":
            self._add(_about(run, "recovered", f"recovery {run.task_id}", run.summary))
        elif worth_telling:
            key = f"change {run.change}" if run.branch else f"result {run.task_id}"
            self._add(_about(run, "succeeded", key, run.summary))

    def forget_faults(self, task: TaskId) -> None:
        """Announce the task's next failure even if it is a known one."""
        if streak := self._ledger.streaks.get(task):
            self._ledger.streaks.put(structs.replace(streak, faults=()))

    def withdraw(self, key: str) -> None:
        for channel in self._table.shelves():
            self._table.delete((channel, key))
        self._ledger.once_stored(lambda: self.withdrawn.emit(key))

    def clear(self) -> None:
        """The user has read the inbox, so only what needs an answer is still worth sending."""
        with self._ledger.transaction():
            for it in (it for channel in self._table.shelves() for it in self.undelivered(channel)):
                if it.given_up or it.kind not in ("held", "question"):
                    self._table.delete((it.channel, it.key))

    def undelivered(self, channel: str) -> list[Notification]:
        return sorted(self._table.list(channel), key=lambda it: it.at)

    def is_current(self, notification: Notification) -> bool:
        """False once it has been withdrawn or replaced."""
        stored = self._table.get((notification.channel, notification.key))
        return stored is not None and stored.id == notification.id

    @contextmanager
    def sending(self, batch: Sequence[Notification]) -> Iterator[None]:
        ids = {it.id for it in batch}
        self._sending |= ids
        try:
            yield
        finally:
            self._sending -= ids

    def delivered(self, batch: Sequence[Notification]) -> None:
        with self._ledger.transaction():
            for it in filter(self.is_current, batch):
                self._table.delete((it.channel, it.key))

    def refused(self, batch: Sequence[Notification], error: str, *, attempts: int) -> None:
        """Give up on those that have now had this many attempts."""
        with self._ledger.transaction():
            for it in filter(self.is_current, batch):
                made = it.attempts + 1
                self._table.put(structs.replace(it, attempts=made, error=error, given_up=made >= attempts))

    def _failure(self, run: Run) -> None:
        text = run.error or run.reason or ""
        fault = likeness(text.replace(run.id, "").replace(run.thread or run.id, ""))
        streak = self._ledger.streaks.get(run.task_id) or Streak(run.task_id)
        if fault not in streak.faults:
            faults = (*streak.faults, fault)[-FAULTS:]
            self._ledger.streaks.put(Streak(run.task_id, faults, streak.alerts + 1))
            kind: Kind = "failed" if run.status == "failed" else "interrupted"
            self._add(_about(run, kind, f"failure {run.task_id}", text))

    def _ends_streak(self, task: TaskId) -> bool:
        """Whether the user has heard of a failure. One that passed unheard needs no word of recovery."""
        if not (streak := self._ledger.streaks.get(task)):
            return False
        self._ledger.streaks.delete(task)
        return any(self._unsent(channel, f"failure {task}") < streak.alerts for channel in self.channels)

    def _unsent(self, channel: str, key: str) -> int:
        waiting = self._table.get((channel, key))
        return waiting.count if waiting and waiting.id not in self._sending else 0

    def _add(self, notification: Notification) -> None:
        for channel in self.channels:
            count = self._unsent(channel, notification.key) + 1
            self._table.put(
                structs.replace(notification, id=os.urandom(8).hex(), channel=channel, count=count)
            )
            self._table.trim(KEPT, channel)
        self._ledger.once_stored(self.added.emit)


def is_catching_up(run: Run) -> bool:
    return run.trigger.catch_up or run.trigger.kind in ("wake", "startup")


def _about(run: Run, kind: Kind, key: str, text: str | None) -> Notification:
    return Notification(
        key=key,
        kind=kind,
        text=text or "",
        at=run.finished or run.created,
        repo=run.repo,
        task=run.task,
        run=run.id,
        catch_up=is_catching_up(run),
    )
