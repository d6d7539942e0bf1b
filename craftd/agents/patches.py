"""OpenAI's patch format, which Codex and opencode both take, as the calls that hooks know."""

import os
import re
from pathlib import Path

from craftd.core.hooks import ToolCall

ACTION = r"\*\*\* (Add File|Update File|Delete File|Move to):"


def calls_in(patch: str, header: re.Pattern[str], cwd: str | Path, number: str) -> list[ToolCall]:
    """One for each file, and for both ends of a move. `header` matches an ACTION and its path."""
    parts, calls = header.split(patch), []
    for action, path, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        file = {"file_path": absolute(path.strip(), cwd)}
        if action == "Add File":
            calls.append(ToolCall("Write", file | {"content": _side(body, "+")}, number))
        else:
            sides = {"old_string": _side(body, "-", " "), "new_string": _side(body, "+", " ")}
            calls.append(ToolCall("Edit", file | sides, number))
    return calls


def absolute(path: str, cwd: str | Path) -> str:
    """With `..` resolved, so that a guard judges the very path that is then opened."""
    return os.path.normpath(os.path.join(cwd, path))


def _side(body: str, *marks: str) -> str:
    return "".join(f"{line[1:]}\n" for line in body.split("\n") if line.startswith(marks))
