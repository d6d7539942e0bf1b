import sys
from typing import Any

import click

from craftd.cli import output
from craftd.cli.options import given, task_options
from craftd.cli.parts import Json, caller, command, confirm, daemon, detach_option, here, yes_option
from craftd.cli.runs import attend, budget_option
from craftd.core.text import first_line, head


@click.group()
def main() -> None:
    """Start, read and continue conversations with agents."""


@command("craftd thread new refactor --verify 'pytest -q'", under=main)
@click.argument("name", default="")
@task_options
def new(name: str, **keys: Any) -> None:
    """Start a thread in this repo."""
    _announce(daemon(start=True).call("thread.new", name=name, options=given(keys), cwd=here()), "Started")


@command("craftd thread adopt", "craftd thread adopt 6d29f3c4 --name auth", under=main)
@click.argument("conversation", default="")
@click.option("--name", default="", help="What to call the thread.")
@task_options
def adopt(conversation: str, name: str, **keys: Any) -> None:
    """Fork your latest Claude Code or Codex conversation here, with your uncommitted edits."""
    thread = daemon(start=True).call(
        "thread.adopt", conversation=conversation, name=name, options=given(keys), cwd=here()
    )
    _announce(thread, f"Forked your {thread['agent']} conversation into")


@command(
    "craftd thread send refactor 'Now update the docs'",
    "git log -3 | craftd thread send refactor -",
    under=main,
)
@click.argument("thread")
@click.argument("text")
@detach_option
@budget_option
def send(thread: str, text: str, detach: bool, budget: int | None) -> None:
    """Send a message to a thread, or to a run's thread. With - as TEXT, read stdin."""
    text = sys.stdin.read() if text == "-" else text
    run = daemon(start=True).call(
        "thread.send", thread=thread, text=text, budget=budget, cwd=here(), caller=caller()
    )
    attend(run, detach=detach)


@command("craftd thread list", under=main, name="list")
def list_threads() -> None:
    """List the named threads, and the newest others."""
    headings = ("thread", "name", "repo", "agent", "status", "change", "began", "title")
    output.listing(daemon().call("thread.list"), headings, _row, "No threads yet.")


@command("craftd thread show refactor", under=main)
@click.argument("thread")
@click.option(
    "--limit", "-n", default=200, type=click.IntRange(0, 100_000), help="How many of the latest entries."
)
def show(thread: str, limit: int) -> None:
    """Print a conversation."""
    it = daemon().call("thread.show", thread=thread, limit=limit, cwd=here())
    if output.printed_json(it):
        return
    output.fields(
        [
            ("Thread", it["name"] or it["id"]),
            *((key.title(), it[key]) for key in ("agent", "status", "change", "transcript")),
        ]
    )
    for entry in it["entries"]:
        if entry["type"] == "prompted":
            output.say("\n> " + entry["text"].replace("\n", "\n> ") + "\n", fg="cyan")
        elif entry["type"] == "said":
            output.say(entry["text"])
        elif entry["type"] == "called":
            output.hint(
                f"[{entry['tool']}] {head(first_line(str(next(iter(entry['input'].values()), ''))), 200)}"
            )
    for text in it["messages"]:
        output.say(f"\nWaiting for its next turn: {text}", fg="yellow")


@command("craftd thread delete refactor", under=main)
@click.argument("thread")
@yes_option
def delete(thread: str, yes: bool) -> None:
    """Delete a thread and its transcript. A change that it left stays in the inbox."""
    found = daemon().call("thread.show", thread=thread, limit=0, cwd=here())
    confirm(f"Delete the thread {found['name'] or found['id']} for good?", yes=yes)
    output.answer(
        daemon().call("thread.delete", thread=found["id"]), f"Deleted {found['name'] or found['id']}."
    )


def _announce(thread: Json, how: str) -> None:
    output.answer(
        thread, f"{how} the thread {thread['name']}. Next: craftd thread send {thread['name']} TEXT"
    )


def _row(it: Json) -> tuple[str, ...]:
    began = output.relative(it["createdAt"])
    return it["id"], it["name"], it["repo"], it["agent"], it["status"], it["change"], began, it["title"]
