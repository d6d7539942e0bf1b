"""Hooks, in Claude Code's shape: which apply, and what an answer means."""

import json
import re
from typing import Any, Literal, NamedTuple

from msgspec import Struct

Moment = Literal["PreToolUse", "PostToolUse", "Stop", "BeforeRun", "AfterRun"]

# Other tools' names for the same things, so that their hook files work too.
ALSO_KNOWN_AS = {"Bash": ("Exec",), "Write": ("WriteFile",), "Edit": ("EditFile",)}


class Hook(Struct, frozen=True):
    moment: Moment
    matcher: str
    command: str
    prompt: str  # in place of a command, for Stop
    timeout: float

    def covers(self, tool: str) -> bool:
        names = (tool, *ALSO_KNOWN_AS.get(tool, ()))
        return self.matcher in ("", "*") or any(
            re.fullmatch(self.matcher, name, re.IGNORECASE) for name in names
        )


class ToolCall(NamedTuple):
    tool: str  # Bash, Read, Write, Edit, Glob, Grep, WebFetch, mcp__SERVER__TOOL, or the agent's own name
    input: dict[str, Any]  # `command` for Bash; an absolute `file_path` for the file tools
    id: str = ""


class Ruling(NamedTuple):
    refusal: str = ""  # the reason, which must reach the model
    input: dict[str, Any] | None = None  # to run with instead; a driver that cannot must refuse the call
    context: str = ""  # more for the model to know


def ruling_of(code: int | None, stdout: str, stderr: str) -> Ruling:
    """Any ending but a clean one is a refusal: a guard that broke has allowed nothing."""
    if code is None:
        return Ruling("The hook timed out.")
    if code:
        return Ruling(stderr.strip() or stdout.strip() or f"The hook exited with code {code}.")
    if not stdout.lstrip().startswith("{"):
        return Ruling()
    try:
        answer = json.loads(stdout)
        specific = dict(answer.get("hookSpecificOutput") or {})
    except (ValueError, TypeError, RecursionError):
        return Ruling("The hook printed JSON that cannot be read.")
    # Nobody is there to ask.
    denied = specific.get("permissionDecision") in ("deny", "ask") or answer.get("decision") == "block"
    if denied or answer.get("continue") is False:
        reasons = (specific.get("permissionDecisionReason"), answer.get("reason"), answer.get("stopReason"))
        return Ruling(str(next(filter(None, reasons), "A hook refused it.")))
    updated = specific.get("updatedInput")
    return Ruling(
        "", updated if isinstance(updated, dict) else None, str(specific.get("additionalContext", ""))
    )
