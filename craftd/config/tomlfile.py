"""TOML files, with the line of each key."""

import re
from datetime import date, time
from typing import Any

from craftd.config.frontmatter import Value
from craftd.config.problems import LineError
from craftd.config.text import line_at
from craftd.core import toml
from craftd.core.errors import CraftError

MAX_KEYS = 1000

_STATEMENT = re.compile(
    r"""^[ \t]*+\[++(?P<table>[^\]\n]++)\]|^[ \t]*+(?P<key>(?>(?:[\w. \t-]++|"[^"\n]*+"|'[^'\n]*+')+))="""
    rf"|{toml.STRING_OR_COMMENT}",
    re.MULTILINE,
)

Lines = dict[tuple[str, ...], int]


def parse(text: str) -> tuple[dict[str, Any], Lines]:
    try:
        table = toml.loads(text)
    except ValueError as error:
        where = re.search(r"at line (\d+)", str(error))
        line = int(where[1]) if where else line_at(text, len(text.rstrip()))
        reason = str(error).partition(" (at ")[0]
        remedy = 'Write each key once, as `key = "value"`, with text in straight quotes.'
        raise LineError(line, f"This is not valid TOML: {reason}.", remedy) from None
    if len(table) > MAX_KEYS:
        raise LineError(1, f"The file has more than {MAX_KEYS} keys.", "Remove those that are not craftd's.")
    return table, _lines(text)


def _lines(text: str) -> Lines:
    lines: Lines = {}
    table: tuple[str, ...] = ()
    line, offset = 1, 0
    for match in _STATEMENT.finditer(text):
        if name := match["table"] or match["key"]:
            line, offset = line + text.count("\n", offset, match.start()), match.start()
            path = tuple(part.strip(" \t\"'") for part in name.split(".", toml.MOST_DOTS))
            table, path = (path, path) if match["table"] else (table, table + path)
            for length in range(1, min(len(path), toml.MOST_DOTS) + 1):
                lines.setdefault(path[:length], line)
    return lines


def line_of(lines: Lines, *path: str) -> int:
    """A key inside an inline table is on that table's line."""
    return lines.get(path) or (line_of(lines, *path[:-1]) if path else 1)


def value_of(raw: object) -> Value:
    """The text that front matter would hold, so that both formats share their parsers."""
    if isinstance(raw, list):
        return [_scalar(item) for item in raw]
    if isinstance(raw, dict):
        return {name: _scalar(item) for name, item in raw.items()}
    return _scalar(raw)


def _scalar(raw: object) -> str:
    if isinstance(raw, list | dict):
        raise CraftError("The value is nested too deeply.", "Use text, or one flat list.")
    if isinstance(raw, bool):
        return str(raw).lower()
    return raw.isoformat() if isinstance(raw, date | time) else str(raw)
