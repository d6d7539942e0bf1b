"""What every command is built from."""

import contextlib
import os
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import click

from craftd.cli.terminal import write
from craftd.client import Client, connect_or_start
from craftd.core.errors import CraftError
from craftd.core.text import visible
from craftd.system.paths import Paths

Json = dict[str, Any]


def command(
    *examples: str, under: click.Group | None = None, name: str | None = None
) -> Callable[[Callable[..., None]], click.Command]:
    """A command with examples in its help, and `--json`."""

    def remember(context: click.Context, _: click.Parameter, given: bool) -> None:
        context.meta["json"] = given

    def decorate(function: Callable[..., None]) -> click.Command:
        epilog = "\b\nExamples:\n" + "\n".join(f"  {example}" for example in examples)
        made = (under.command if under else click.command)(name, epilog=epilog)(function)
        made.params.append(
            click.Option(["--json"], is_flag=True, expose_value=False, callback=remember, help="Print JSON.")
        )
        return made

    return decorate


yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")
detach_option = click.option("--detach", "-d", is_flag=True, help="Return at once.")


@cache
def daemon(*, start: bool = False) -> Client:
    refuse_agents()
    client = connect_or_start(Paths.find()) if start else Client(Paths.find().socket)
    client.on_outdated = _warn_of_older_daemon
    return client


def refuse_agents() -> None:
    if "CRAFT_SOCKET" in os.environ:
        raise CraftError("An agent can use only `craftd tool`.")


def _warn_of_older_daemon() -> None:
    if "_CRAFTD_COMPLETE" not in os.environ:
        write("Warning: the daemon is older than this command. Run `craftd stop && craftd start`.", err=True)


def here() -> str:
    return os.getcwd()


def caller() -> str:
    """The run that this command was started from, if any."""
    return os.environ.get("CRAFT_RUN", "")


def confirm(question: str, *, yes: bool) -> None:
    if yes:
        return
    try:
        agreed = click.confirm(visible(question), err=True)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        raise CraftError("\nThere is nobody to ask, so nothing was done.", "Pass --yes to agree.") from None
    if not agreed:
        raise CraftError("Nothing was done.")


def _completer(method: str, field: str) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    def complete(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
        try:
            names = (item[field] for item in daemon().call(method))
            return [visible(name) for name in names if name and name.startswith(typed)]
        except CraftError:
            return []

    return complete


def task_argument(*, required: bool = True) -> Callable[[Callable[..., None]], Callable[..., None]]:
    default: dict[str, Any] = {} if required else {"default": ""}
    return click.argument("task", shell_complete=_completer("task.list", "name"), **default)


def run_argument(*, required: bool = True) -> Callable[[Callable[..., None]], Callable[..., None]]:
    default: dict[str, Any] = {} if required else {"default": ""}
    return click.argument("run", shell_complete=_completer("run.list", "id"), **default)


class _Over(Exception):
    pass


def watch(
    fetch: Callable[[], Json], is_over: Callable[[Json], bool], progress: Callable[[Json], str]
) -> Json:
    """Look again at each change in the daemon, saying what is new, until something is over."""
    latest, told = fetch(), ""

    def look(_event: str, _params: Json) -> None:
        nonlocal latest, told
        if is_over(latest := fetch()):
            raise _Over
        if (news := progress(latest)) != told:
            told = news
            write((told, {"dim": True}), err=True)

    with contextlib.suppress(_Over):
        Client(Paths.find().socket).call("daemon.subscribe", look)
    return latest
