"""Which events a task's `on` values stand for."""

from craftd.core.github import names_of


def matches(on: str, event: str) -> bool:
    """Both are normalised. `task:NAME` does not cover `task:NAME:failed`."""
    if on.startswith("github:"):
        return event in names_of(on)
    return on == event or (on == "mount" and event.startswith("mount:"))
