"""Start `watch` tasks when their files change."""

import asyncio
import time
from functools import partial
from typing import NamedTuple

from craftd.core.run import Run, Trigger
from craftd.core.task import TaskId
from craftd.core.text import printable
from craftd.engine.dispatcher import Dispatcher, works_in_place
from craftd.engine.job import Engine
from craftd.system.watch import Changes, Subscription, Watcher

PATIENCE = 5.0  # seconds to wait for a baseline before answering anyway


class _Watching(NamedTuple):
    terms: tuple[tuple[str, ...], float]
    subscription: Subscription


class Files:
    def __init__(self, engine: Engine, dispatcher: Dispatcher, watcher: Watcher) -> None:
        self._engine = engine
        self._dispatcher = dispatcher
        self._watcher = watcher
        self._changes: dict[str, Changes] = {}
        self._watching: dict[TaskId, _Watching] = {}
        for key in engine.catalog.shelves:
            self._sync(key)
        engine.catalog.changed.connect(self._sync)
        engine.ledger.runs.saved.connect(self._hold_while_running)

    async def ready(self) -> None:
        """Wait until a change made next would be noticed."""
        waiting = [it.subscription for it in self._watching.values() if not it.subscription.baseline.is_set()]
        if waiting:
            await asyncio.wait([asyncio.create_task(it.ready()) for it in waiting], timeout=PATIENCE)

    def close(self) -> None:
        while self._changes:
            self._changes.popitem()[1].close()

    def _sync(self, key: str) -> None:
        shelf = self._engine.catalog.shelves.get(key)
        listings = shelf.listings.values() if shelf and not shelf.unreadable else ()
        wanted = {
            it.id: (it.task.watch, it.task.debounce)
            for it in listings
            if it.task and it.task.watch and not it.dormant
        }
        for task in [task for task in self._watching if task.repo == key]:
            if self._watching[task].terms != wanted.get(task):
                self._watching.pop(task).subscription.close()
        if shelf and wanted and key not in self._changes:
            self._changes[key] = Changes(self._watcher, shelf.repo)
        for task in wanted.keys() - self._watching.keys():
            subscription = self._changes[key].subscribe(*wanted[task], partial(self._request, task))
            self._watching[task] = _Watching(wanted[task], subscription)
        if not wanted and key in self._changes:
            self._changes.pop(key).close()

    def _request(self, task: TaskId, paths: list[str], at: float) -> None:
        if listing := self._engine.catalog.listing(task):
            chain = self._dispatcher.chain_of_write(task.repo, at)
            trigger = Trigger("watch", changed=tuple(map(printable, paths)), chain=chain)
            self._engine.claims.request_or_keep(listing, trigger, time.time())

    def _hold_while_running(self, run: Run) -> None:
        """What a run leaves as it found it is no change, however it wrote on the way."""
        if works_in_place(run) and (watching := self._watching.get(run.task_id)):
            watching.subscription.hold() if run.open else watching.subscription.release()
