"""Task keys as options, for commands that start work with no task file."""

from collections.abc import Callable
from typing import Any

import click

SINGLE = (
    "agent",
    "model",
    "effort",
    "verify",
    "setup",
    "teardown",
    "base",
    "workspace",
    "tests",
    "timeout",
    "window",
)
REPEATED = ("protect", "env", "allow", "mcp")


def task_options(function: Callable[..., None]) -> Callable[..., None]:
    """The command takes them as `**keys`."""
    for name in reversed((*SINGLE, *REPEATED)):
        option = click.option(f"--{name}", multiple=name in REPEATED, help=f"As `{name}` in a task.")
        function = option(function)
    return function


def given(keys: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in keys.items() if value not in (None, ())}
