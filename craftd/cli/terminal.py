"""The only way out to stdout and stderr. No text that passes here can drive a terminal."""

import os
import sys
from typing import Any

import click

from craftd.core.text import visible

Span = str | tuple[str, dict[str, Any]]  # text, with its style as click names it


def write(*spans: Span, err: bool = False, end: str = "\n") -> None:
    styled = (
        visible(span) if isinstance(span, str) else click.style(visible(span[0]), **span[1]) for span in spans
    )
    colour = False if os.environ.get("NO_COLOR") else None
    # A spinner stands in for stdout, and click's own choice of stream would go around it.
    stand_in = None if err or sys.stdout is sys.__stdout__ else sys.stdout
    click.echo("".join(styled) + end, stand_in, nl=False, err=err, color=colour)


def exact(data: bytes) -> None:
    """A file's own bytes, for a pipe or a file. A terminal gets them spelt out."""
    if sys.stdout.isatty():
        write(data.decode(errors="replace"), end="")
    else:
        sys.stdout.buffer.write(data)


def show_cursor() -> None:
    if sys.stdout.isatty():
        sys.stdout.write("\x1b[?25h")
