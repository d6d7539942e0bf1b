"""Print for people or for programs."""

import base64
import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any

import click

from craftd.cli.terminal import Span, exact, write
from craftd.core.errors import CraftError
from craftd.core.text import visible

COLOURS = {
    word: colour
    for colour, words in {
        "green": "succeeded passed ready change applied complete",
        "red": "failed invalid failure error",
        "yellow": "missed interrupted testsChanged held paused blocked budgetLimited alert warning",
        "cyan": "running waiting queued result active question",
    }.items()
    for word in words.split()
}


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get("json"))


def printed_json(data: Any) -> bool:
    """Print `data` if `--json` was given, and say whether it was."""
    if wants_json():
        write(json.dumps(data, indent=2 if sys.stdout.isatty() else None))
    return wants_json()


def say(text: str = "", **style: Any) -> None:
    """With `--json`, words for people go to stderr."""
    text = text.replace("\r\n", "\n")
    write((text, style) if style else text, err=wants_json())


def hint(text: str) -> None:
    say(text, dim=True)


def answer(data: Any, text: str) -> None:
    if not printed_json(data):
        say(text)


def complain(error: CraftError) -> None:
    write(("Error:", {"fg": "red", "bold": True}), " ", str(error).replace("\r\n", "\n").strip(), err=True)


def fields(pairs: Sequence[tuple[str, str | None]]) -> None:
    width = max(len(name) for name, value in pairs if value) + 2
    for name, value in pairs:
        if value:
            text = value.replace("\r\n", "\n").replace("\n", "\n" + " " * width)
            write((name.ljust(width), {"dim": True}), coloured(text), err=wants_json())


def table(headings: Sequence[str], rows: Sequence[Sequence[str | None]]) -> None:
    """Columns with nothing in them are left out, and on a terminal the last is cut to fit."""
    cells = [
        [visible((cell or "").lstrip("\n").partition("\n")[0].rstrip()).expandtabs(1) for cell in row]
        for row in rows
    ]
    used = [index for index in range(len(headings)) if any(row[index] for row in cells)]
    widths = [max(len(headings[index]), *(len(row[index]) for row in cells)) for index in used[:-1]]
    room = max(_columns() - sum(widths) - 2 * len(widths), 20)

    def line(row: Sequence[str]) -> Iterator[Span]:
        *first, last = (row[index] for index in used)
        fitted = last if len(last) <= room else last[: room - 1] + "…"
        gap = ""
        for cell, width in zip([*first, fitted], [*widths, 0], strict=True):
            if cell:
                yield from (gap, coloured(cell))
                gap = ""
            gap += " " * (width + 2 - len(cell))
        yield "\n"

    heading = "".join(map(str, line([it.upper() for it in headings])))
    write((heading.rstrip(), {"dim": True}), "\n", *(span for row in cells for span in line(row)), end="")


def listing(
    items: list[Any], headings: Sequence[str], row: Callable[[Any], Sequence[str | None]], nothing: str
) -> None:
    """A table with a row for each item, or the words for there being none."""
    if not items:
        answer(items, nothing)
    elif not printed_json(items):
        table(headings, [row(item) for item in items])


def diff(text: str) -> None:
    colours = {"+": "green", "-": "red", "@": "cyan"}
    styles = (
        (it, {"fg": colours.get(it[:1]), "bold": it.startswith("diff ")})
        for it in text.rstrip("\n").split("\n")
    )
    write(*(span for line in styles for span in (line, "\n")), err=wants_json(), end="")


def wants_patch() -> bool:
    return not (wants_json() or sys.stdout.isatty())


def change(found: dict[str, Any]) -> None:
    """A diff to read, or the patch for `git apply` if that was asked for."""
    if found["patch"] is not None:
        exact(base64.b64decode(found["patch"]))
    elif not printed_json(found):
        diff(found["diff"])


def relative(instant: str | None) -> str:
    if not instant:
        return ""
    seconds = datetime.fromisoformat(instant).timestamp() - time.time()
    units = ((172_800, 86_400, "d"), (7200, 3600, "h"), (90, 60, "m"), (0, 1, "s"))
    amount = next(
        f"{round(abs(seconds) / size)}{unit}" for least, size, unit in units if abs(seconds) >= least
    )
    return "now" if amount == "0s" else f"in {amount}" if seconds > 0 else f"{amount} ago"


def local(instant: str, zone: str = "") -> str:
    from zoneinfo import ZoneInfo

    moment = datetime.fromisoformat(instant).astimezone(
        ZoneInfo(zone) if "/" in zone or zone == "UTC" else None
    )
    return f"{moment:%a %Y-%m-%d %H:%M{':%S' if moment.second else ''} %Z}"


def coloured(word: str) -> Span:
    return (word, {"fg": COLOURS[word]}) if word in COLOURS else word


def _columns() -> int:
    return (os.get_terminal_size().columns or 80) if sys.stdout.isatty() else 400
