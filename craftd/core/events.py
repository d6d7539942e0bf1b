"""The OS's events, and which events a task's `on` values stand for."""

from typing import NamedTuple

from craftd.core.github import names_of


class Source(NamedTuple):
    name: str
    events: tuple[str, ...]  # the part of an `on` value before any colon
    linux: str  # a module in `system/probes` and its function, loaded when a task first wants an event
    macos: str
    named: bool = False  # its events need a name after a colon


SOURCES = (
    Source("wake", ("wake",), "wake:watch", "wake:poll"),
    Source("lock", ("lock", "unlock"), "logins:watch_lock", "ioreg:poll_lock"),
    Source("idle", ("idle", "active"), "logins:watch_idle", "ioreg:poll_idle"),
    Source("network", ("network-up", "network-down"), "network:watch", "network:poll"),
    Source("power", ("on-ac", "on-battery"), "power:watch", "power:poll"),
    Source("mount", ("mount",), "mounts:watch", "mounts:poll"),
    Source("process", ("process-start", "process-exit"), "processes:poll", "processes:poll", named=True),
)


def matches(on: str, event: str) -> bool:
    """Both are normalised. `task:NAME` does not cover `task:NAME:failed`."""
    if on.startswith("github:"):
        return event in names_of(on)
    return on == event or (on == "mount" and event.startswith("mount:"))
