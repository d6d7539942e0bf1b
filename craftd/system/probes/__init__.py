"""The OS's events. To add one, write a function that feeds a `Probe`, and list it in `core/events.py`."""

import asyncio
import pkgutil
import sys
from collections.abc import Callable, Collection

from craftd.core.events import SOURCES, Source
from craftd.system.chores import Chores
from craftd.system.probes.probe import Emit, Probe

LINUX = sys.platform == "linux"


class Probes:
    """Runs each probe for as long as one of its events is wanted."""

    def __init__(self, chores: Chores, emit: Emit, warn: Callable[[str], None]) -> None:
        self._chores = chores
        self._emit = emit
        self._warn = warn
        self._warned: set[str] = set()
        self._running: dict[str, tuple[Probe, asyncio.Task[None]]] = {}
        self._tasks: set[asyncio.Task[None]] = set()  # with those that are still stopping

    def want(self, events: Collection[str]) -> None:
        """Take every `on` value that is needed now. Those that are not OS events are passed over."""
        for source in SOURCES:
            wanted = frozenset(event for event in events if event.partition(":")[0] in source.events)
            if not wanted:
                self._stop(source.name)
            elif source.name in self._running:
                self._running[source.name][0].want(wanted)
            else:
                self._start(source, wanted)

    def active(self) -> list[str]:
        """The probes that know the present state and would notice a change."""
        return sorted(name for name, (probe, _) in self._running.items() if probe.armed)

    async def close(self) -> None:
        self.want(())
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _start(self, source: Source, wanted: frozenset[str]) -> None:
        probe = Probe(wanted, self._chores, self._emit, self._warn_once)
        watch = pkgutil.resolve_name(f"{__name__}.{source.linux if LINUX else source.macos}")
        task = asyncio.create_task(probe.run(watch), name=f"{source.name} probe")
        self._running[source.name] = probe, task
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _stop(self, name: str) -> None:
        if name in self._running:
            probe, task = self._running.pop(name)
            probe.wanted = frozenset()
            task.cancel()

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self._warn(message)
