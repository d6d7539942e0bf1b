"""Wake the timetable when its next slot is due, and at no other time."""

import logging
import time

from craftd.engine.job import Engine
from craftd.store.database import RETRY, LedgerError
from craftd.system.clock import ZONE_FILE, Alarm
from craftd.system.watch import Watcher
from craftd.triggers.timetable import Timetable

log = logging.getLogger(__name__)


class Timer:
    def __init__(self, engine: Engine, watcher: Watcher) -> None:
        self.timetable = Timetable(engine, time.time())
        self._catalog = engine.catalog
        self._alarm = Alarm(self._ring)
        self._unsynced = set(self._catalog.shelves)
        self._disconnect = self._catalog.changed.connect(self._sync)
        watcher.watch(ZONE_FILE.parent, lambda _: False, self._follow_zone)
        self._ring()

    def close(self) -> None:
        self._disconnect()
        self._alarm.close()

    def _sync(self, *repos: str) -> None:
        self._unsynced.update(repos)
        self._ring()

    def _follow_zone(self, hints: set[str]) -> None:
        if hints & {"", ZONE_FILE.name}:
            self._sync(*self._catalog.shelves)

    def _ring(self) -> None:
        try:
            for repo in sorted(self._unsynced):
                self.timetable.sync(repo, time.time())
                self._unsynced.remove(repo)
            self.timetable.tick(time.time())
        except LedgerError as error:  # the slots stay due until they can be recorded
            log.error("%s", error)
            self._alarm.set(time.time() + RETRY)
        else:
            self._alarm.set(self.timetable.next_due())
