"""Which function watches for which events."""

import pkgutil
import sys
from typing import NamedTuple

from craftd.system.probes.probe import Watch

LINUX = sys.platform == "linux"


class Source(NamedTuple):
    name: str
    events: tuple[str, ...]  # the part of an `on` value before any colon
    linux: str  # a module here and its function, loaded when a task first wants one of the events
    macos: str

    def watch(self) -> Watch:
        place = self.linux if LINUX else self.macos
        function: Watch = pkgutil.resolve_name(f"{__package__}.{place}")
        return function


SOURCES = (
    Source("wake", ("wake",), "wake:watch", "wake:poll"),
    Source("lock", ("lock", "unlock"), "logins:watch_lock", "ioreg:poll_lock"),
    Source("idle", ("idle", "active"), "logins:watch_idle", "ioreg:poll_idle"),
    Source("network", ("network-up", "network-down"), "network:watch", "network:poll"),
    Source("power", ("on-ac", "on-battery"), "power:watch", "power:poll"),
    Source("mount", ("mount",), "mounts:watch", "mounts:poll"),
    Source("process", ("process-start", "process-exit"), "processes:poll", "processes:poll"),
)
