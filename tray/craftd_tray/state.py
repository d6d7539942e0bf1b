"""Which of its five states the icon is in."""

from typing import Any, Literal

from craftd.core.statuses import STUCK

Json = dict[str, Any]
State = Literal["idle", "working", "attention", "paused", "down"]


def state_of(view: Json | None) -> State:
    if view is None:
        return "down"
    if needs_you(view):
        return "attention"
    if view["counts"]["running"]:
        return "working"
    return "paused" if view["paused"] else "idle"


def needs_you(view: Json) -> bool:
    """A result only needs reading, so it does not count."""
    return bool(view["counts"]["toActOn"]) or any(goal["status"] in STUCK for goal in view["goals"])
