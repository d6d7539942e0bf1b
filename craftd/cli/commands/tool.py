import json
import os
import sys
import time
from datetime import datetime
from pathlib import Path
from typing import Any, TextIO

import click

from craftd.cli import output
from craftd.cli.parts import command
from craftd.cli.terminal import write
from craftd.client import Client
from craftd.core.errors import CraftError
from craftd.core.units import parse_duration
from craftd.rpc import LONGEST_REQUEST


@click.group()
def main() -> None:
    """For agents: report to the run that you are in."""


@command("craftd tool finish --quiet", under=main)
@click.option("--quiet", is_flag=True, help="There is nothing that the user needs to hear.")
def finish(quiet: bool) -> None:
    """Say that the work is over."""
    _tell("finish", quiet=quiet)


@command("craftd tool note 'The parser is done; the CLI is next'", under=main)
@click.argument("text")
@click.option("--plan", "kind", flag_value="plan", help="It replaces the goal's plan.")
@click.option(
    "--anchor",
    "kind",
    flag_value="anchor",
    help="It is a place to start from: a file and line, a URL, a command.",
)
def note(text: str, kind: str | None) -> None:
    """Record progress that should outlive your context."""
    _tell("note", text=text, kind=kind or "note")


@command("craftd tool complete --evidence 'pytest passes, and no caller uses the old API'", under=main)
@click.option("--evidence", required=True, help="What you ran or looked at, and what it showed.")
def complete(evidence: str) -> None:
    """Claim that the goal is met. craftd then checks."""
    _tell("complete", evidence=evidence)


@command("craftd tool blocked 'The staging database refuses our login'", under=main)
@click.argument("reason")
def blocked(reason: str) -> None:
    """Stop the goal for the user."""
    _tell("blocked", reason=reason)


@command(
    "craftd tool wait --for 10m", "craftd tool wait --command 'curl -fs localhost:8000' --for 1h", under=main
)
@click.option("--for", "duration", metavar="DURATION", help="How long; with an event or a command, at most.")
@click.option("--until", metavar="ISO", help="The same, as an instant.")
@click.option("--event", default="", help="An `on` value, or the name that `craftd emit` will send.")
@click.option("--command", "script", default="", help="Wake when this succeeds.")
def wait(duration: str | None, until: str | None, event: str, script: str) -> None:
    """Wait at no cost, then end your turn."""
    seconds = parse_duration(duration) if duration else None
    try:
        seconds = datetime.fromisoformat(until).timestamp() - time.time() if until else seconds
    except ValueError:
        raise click.BadParameter("write it like 2027-03-27T12:00Z", param_hint="--until") from None
    _tell("wait", seconds=seconds, event=event, command=script)


@command("craftd tool next-wake 15m", under=main, name="next-wake")
@click.argument("duration")
def next_wake(duration: str) -> None:
    """Choose when a loop next comes, from 1 minute to 24 hours."""
    _tell("next_wake", seconds=parse_duration(duration))


@command("craftd tool ask 'Drop the old API?' --option yes --option no --default no", under=main)
@click.argument("question")
@click.option("--option", "options", multiple=True, help="A possible answer.")
@click.option("--default", default="", help="The answer to take at the deadline.")
@click.option("--deadline", default="2h", help="How long to wait.", show_default=True)
def ask(question: str, options: tuple[str, ...], default: str, deadline: str) -> None:
    """Ask the user, then end your turn. The answer is your next message."""
    _tell("ask", text=question, options=options, default=default, seconds=parse_duration(deadline))


@command(
    "craftd tool helper start 'Port the tests in tests/api'",
    "craftd tool helper wait",
    "craftd tool helper merge 3f2a9c01",
    under=main,
)
@click.argument("verb", type=click.Choice(["start", "list", "send", "wait", "merge"]))
@click.argument("words", nargs=-1, metavar="[ID] [TEXT]")
def helper(verb: str, words: tuple[str, ...]) -> None:
    """Have other agents work for your goal, each in a worktree of its own."""
    names = {"start": ("text",), "send": ("helper", "text"), "merge": ("helper",)}.get(verb, ())
    if len(words) != len(names) and verb != "wait":
        raise click.UsageError(f"`{verb}` takes {' and '.join(names) or 'nothing more'}.")
    _tell(f"helper_{verb}", **dict(zip(names, words, strict=False)))


@command("craftd tool request schema 'Which column holds the tenant?'", under=main)
@click.argument("thread")
@click.argument("text")
def request(thread: str, text: str) -> None:
    """Ask another thread of this repo, then end your turn. Its answer wakes you."""
    _tell("request", thread=thread, text=text)


@command("craftd tool campaign spec.md", "echo 'Add a dark theme' | craftd tool campaign -", under=main)
@click.argument("spec", type=click.File(encoding="utf-8-sig"))
def campaign(spec: TextIO) -> None:
    """Submit a spec to be planned, for the user to approve."""
    _tell("campaign", spec=spec.read(LONGEST_REQUEST))


@main.command(hidden=True)
def relay() -> None:
    """How an agent program's own hooks reach craftd's."""
    write(json.dumps(_call("relay", message=json.load(sys.stdin))))


def _tell(verb: str, **params: Any) -> None:
    said = _call(verb, **params)
    output.answer({"message": said}, said)


def _call(verb: str, **params: Any) -> Any:
    if not (socket := os.environ.get("CRAFT_SOCKET")):
        raise CraftError("`craftd tool` works only inside an agent's turn.")
    return Client(Path(socket)).call(verb, **params)
