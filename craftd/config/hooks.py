"""hooks.json, in Claude Code's shape."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec

from craftd.config.problems import LineError, Problem, from_error
from craftd.config.spelling import closest
from craftd.config.text import decode, line_at
from craftd.core.hooks import Hook, Moment
from craftd.core.units import MAX_DURATION

HOOKS = "hooks.json"
MAX_ENTRIES = 256  # keys of one object, matchers of one event, or hooks of one matcher
MAX_MATCHER = 1000
MOMENTS: dict[str, Moment] = {
    "BeforeToolCall": "PreToolUse",
    "PreToolUse": "PreToolUse",
    "AfterToolCall": "PostToolUse",
    "PostToolUse": "PostToolUse",
    "Stop": "Stop",
    "BeforeRun": "BeforeRun",
    "AfterRun": "AfterRun",
}
_KNOWN = {name.lower(): moment for name, moment in MOMENTS.items()}
_SHAPE = (
    'Write {"hooks": {"EVENT": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "..."}]}]}}.'
)


class _Action(msgspec.Struct):
    type: str = "command"
    command: str = ""
    prompt: str = ""
    timeout: float = 60


class _Group(msgspec.Struct, forbid_unknown_fields=True):
    hooks: Annotated[list[_Action], msgspec.Meta(max_length=MAX_ENTRIES)]
    matcher: Annotated[str, msgspec.Meta(max_length=MAX_MATCHER)] | None = None
    description: str = ""


def load_hooks(file: str, data: bytes | None) -> tuple[list[Hook], list[Problem]]:
    """A guard that is misspelt or malformed is an error, since ignoring it would let everything through."""
    try:
        text = decode(data or b"")
        events = _events(text) if text.strip() else {}
    except LineError as error:
        return [], [from_error(file, 1, error)]
    hooks: list[Hook] = []
    problems = []
    for name, groups in events.items():
        line = line_at(text, max(text.find(f'"{name}"'), 0))
        if name.lower() in _KNOWN:
            try:
                hooks += _hooks(_KNOWN[name.lower()], groups)
            except (ValueError, OverflowError, RecursionError, re.error) as error:
                problems.append(Problem(file, line, "error", f"{name}: {error}. {_SHAPE}"))
        elif near := closest(name, MOMENTS):
            problems.append(Problem(file, line, "error", f"`{name}` is not an event. Did you mean `{near}`?"))
        else:
            message = f"craftd has no event `{name}`, so these hooks never run. It has {', '.join(MOMENTS)}."
            problems.append(Problem(file, line, "warning", message))
    return hooks, problems


def _events(text: str) -> dict[str, Any]:
    try:
        whole = json.loads(text, object_pairs_hook=_unique)
    except json.JSONDecodeError as error:
        raise LineError(error.lineno, f"This is not valid JSON: {error.msg}.", _SHAPE) from None
    except ValueError as error:
        raise LineError(1, f"This cannot be read: {error}.", _SHAPE) from None
    except RecursionError:
        raise LineError(1, "The values are nested too deeply.", _SHAPE) from None
    events = whole.get("hooks", whole) if isinstance(whole, dict) else None
    if not isinstance(events, dict):
        raise LineError(1, "There is no table of events.", _SHAPE)
    return events


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON keeps only the last of two equal keys, which would drop a guard in silence."""
    if len(pairs) > MAX_ENTRIES:
        raise ValueError(f"an object has more than {MAX_ENTRIES} keys")
    table: dict[str, Any] = {}
    for name, value in pairs:
        if name in table and name.lower() in (*_KNOWN, "hooks"):
            raise ValueError(f"`{name}` is given twice in one object")
        table[name] = value
    return table


def _hooks(moment: Moment, groups: object) -> Iterator[Hook]:
    for group in msgspec.convert(groups, Annotated[list[_Group], msgspec.Meta(max_length=MAX_ENTRIES)]):
        matcher = (group.matcher or "").strip()
        if matcher.strip("*"):
            re.compile(matcher)
        yield from (_hook(moment, matcher, action) for action in group.hooks)


def _hook(moment: Moment, matcher: str, action: _Action) -> Hook:
    command = action.command if action.type == "command" else ""
    prompt = action.prompt if action.type == "prompt" and moment == "Stop" else ""
    if not (command or prompt) or not 0 < action.timeout <= MAX_DURATION:
        raise ValueError("each hook needs a command, or for Stop a prompt, and a time-out above 0")
    if "\0" in action.command:
        raise ValueError("a command holds a NUL character")
    return Hook(moment, matcher, command, prompt, action.timeout)
