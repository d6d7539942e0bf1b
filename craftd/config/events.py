"""The values of `on`, checked and normalised."""

import os
import re
import unicodedata

from craftd.config.spelling import closest
from craftd.core.errors import CraftError
from craftd.core.events import SOURCES
from craftd.core.github import ACTIONS

PLAIN = ("startup", *(event for it in SOURCES if not it.named for event in it.events), "commit", "webhook")
NAMED = (*(event for it in SOURCES if it.named for event in it.events), "task", "event", "github")


def parse_event(text: str) -> str:
    kind, _, argument = (part.strip() for part in text.partition(":"))
    kind = re.sub(r"[_ ]", "-", kind.lower())
    if kind == "github":
        return f"github:{_github(argument)}"
    if kind not in PLAIN + NAMED:
        near = closest(kind, PLAIN + NAMED)
        known = ", ".join([*PLAIN, *(f"{name}:NAME" for name in NAMED)])
        raise CraftError(f"`{text}` is not an event.", f"Did you mean `{near}`?" if near else f"Use {known}.")
    if not argument:
        if kind in NAMED:
            raise CraftError(f"`{kind}` needs a name.", f"Write `{kind}:NAME`.")
        return kind
    if kind == "mount":
        return f"mount:{_mount_point(argument)}"
    if kind in PLAIN:
        raise CraftError(f"`{kind}` takes nothing after it.", f"Write just `{kind}`.")
    return f"task:{_outcome(argument)}" if kind == "task" else f"{kind}:{argument}"


def _github(text: str) -> str:
    event, dot, action = text.lower().replace("-", "_").partition(".")
    known = [f"{event}.{it}" for it in ACTIONS[event]] if event in ACTIONS else list(ACTIONS)
    if event in ACTIONS and (not dot or action in ACTIONS[event]):
        return event + dot + action
    near = closest(f"{event}.{action}" if event in ACTIONS else event, known)
    remedy = f"Did you mean `github:{near}`?" if near else f"After `github:` put one of {', '.join(known)}."
    raise CraftError(f"`github:{text}` is not an event that craftd knows.", remedy)


def _mount_point(text: str) -> str:
    path = os.path.normpath(os.path.expanduser(text))
    if not os.path.isabs(path):
        raise CraftError(f"`{text}` is not a full path.", "Start it with / or ~.")
    return path


def _outcome(text: str) -> str:
    name, _, outcome = (part.strip() for part in unicodedata.normalize("NFC", text).partition(":"))
    if not name or outcome.lower() not in ("", "succeeded", "failed"):
        raise CraftError(f"`task:{text}` is not an event.", "Write `task:NAME` or `task:NAME:failed`.")
    return f"{name}:failed" if outcome.lower() == "failed" else name
