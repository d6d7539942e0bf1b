"""Runs, for people."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import click

from craftd.cli import output
from craftd.cli.goals import stay_with
from craftd.cli.parts import Json, daemon, here
from craftd.cli.pulls import pull_in_words
from craftd.cli.terminal import write
from craftd.core.errors import CraftError
from craftd.core.text import counted, first_line, plain
from craftd.core.units import format_cost, format_duration, format_tokens, parse_tokens

VERDICTS = {
    "passed": "verified",
    "failed": "failed verification",
    "testsChanged": "not verified: it passes only with its own changes to the tests",
    None: "not verified",
}


def took(run: Json) -> str:
    if not run["startedAt"] or not run["finishedAt"]:
        return ""
    start, end = (datetime.fromisoformat(run[key]) for key in ("startedAt", "finishedAt"))
    return format_duration((end - start).total_seconds())


def gist(run: Json) -> str:
    """The one line that says most. A command's is its last, an agent's its first."""
    lines = (run["summary"] or "").strip().splitlines() or [""]
    text = first_line(run["error"]) or run["reason"] or lines[0 if run["thread"] else -1]
    text = f"nothing to report: {text}" if run["quiet"] and run["status"] == "succeeded" else text
    return f"{run['count']:,} times: {text}" if run["count"] > 1 else text


def spend(usage: Json) -> str:
    cached = f" (and {format_tokens(usage['cacheRead'])} read from cache)" if usage["cacheRead"] else ""
    cost = f", {format_cost(usage['costUsd'])}" if usage["costUsd"] else ""
    return f"{format_tokens(usage['tokens'])} tokens{cached}{cost}"


def spend_of(run: Json) -> str:
    about = "about " if run["estimate"] else ""
    return about + spend(run["usage"]) if run["tokensUsed"] else ""


def run_table(runs: list[Json]) -> None:
    several = len({run["repo"] for run in runs}) > 1
    output.table(
        ("run", "task", "trigger", "when", "took", "status", "verify", "tokens", "summary"),
        [
            (
                run["id"],
                f"{run['repo']}/{run['task']}" if several else run["task"],
                run["trigger"] + (", late" if run["late"] and run["startedAt"] else ""),
                output.relative(run["startedAt"] or run["lastScheduledAt"] or run["createdAt"]),
                took(run),
                run["status"],
                run["verification"],
                format_tokens(run["tokensUsed"]) if run["tokensUsed"] else "",
                gist(run),
            )
            for run in runs
        ],
    )


def follow(run_id: str) -> Json:
    """Show a run's progress until it ends, and return its outcome."""
    if output.wants_json():
        return dict(daemon().call("run.logs", run=run_id, follow=True, cwd=here()))
    with progress() as show:
        return dict(daemon().call("run.logs", show, run=run_id, follow=True, cwd=here()))


def attend(run: Json, *, detach: bool) -> None:
    """Stay with a run that was just asked for, or say how to find it."""
    if detach:
        return output.answer(run, f"Started {run['id']}. Follow it with `craftd logs {run['id']} -f`.")
    try:
        ended = follow(run["id"])
    except KeyboardInterrupt:
        write(f"\nThe run goes on. End it with `craftd cancel {run['id']}`.", err=True)
        sys.exit(130)
    if not ended["finishedAt"]:
        raise CraftError(
            f"craftd stopped while run {run['id']} was open.", "It goes on after `craftd start`."
        )
    return stay_with(ended["thread"]) if ended["setGoal"] else conclude(ended)


def _tokens(_context: click.Context, _parameter: click.Parameter, text: str | None) -> int | None:
    if text is not None and not parse_tokens(text):
        raise click.BadParameter("a budget of 0 would let nothing start")
    return None if text is None else parse_tokens(text)


budget_option = click.option("--budget", metavar="TOKENS", callback=_tokens, help="Such as 300k.")


def conclude(run: Json, next_steps: str = "") -> None:
    """Say how a followed run ended, and exit 1 unless it succeeded or was skipped."""
    if not output.printed_json(run):
        details = [
            f"{run['task']} {run['status']}"
            + (f" in {took(run)}" if run["status"] != "skipped" and took(run) else ""),
            VERDICTS[run["verification"]] if run["branch"] or run["verification"] else "",
            spend_of(run),
        ]
        why = first_line(run["error"]) if _was_printed(run) else run["error"]
        output.say(", ".join(filter(None, details)), fg=output.COLOURS.get(run["status"]), bold=True)
        for line in filter(None, (run["reason"], why, *run["notes"])):
            output.say(line)
        if run["branch"]:
            next_steps = next_steps or f"craftd diff {run['id']}, craftd apply {run['id']}"
            pull = f" Pull request: {pull_in_words(run['pull'])}." if run["pull"] else ""
            output.hint(f"The change is on {run['branch']}.{pull} Next: {next_steps}")
    if run["status"] not in ("succeeded", "skipped"):
        sys.exit(1)


def describe_change(run: Json) -> str:
    loose = (
        counted(len(run["uncommitted"]), "uncommitted file") if run["uncommitted"] else "nothing uncommitted"
    )
    return f"{run['branch']}, {counted(run['commitsAhead'], 'commit')} ahead of the base, {loose}"


def _was_printed(run: Json) -> bool:
    """A command's error ends with its output, which the follower has just seen."""
    return " exited with code " in first_line(run["error"])


@contextmanager
def progress() -> Iterator[Callable[[str, Any], None]]:
    """Whole lines of output, above a spinner where there is a terminal."""
    partial, told, spinner = list[str](), None, None
    if sys.stdout.isatty() and not output.wants_json():
        from rich.console import Console

        spinner = Console().status("starting")
        spinner.start()

    def show(event: str, params: Json) -> None:
        nonlocal told
        if event == "output":
            lines, newline, rest = params["text"].rpartition("\n")
            if newline:
                output.say(plain("".join([*partial, lines])))
                partial.clear()
            partial.append(rest)
        elif spinner:
            from rich.text import Text

            tokens = f", {format_tokens(params['tokensUsed'])} tokens" if params["tokensUsed"] else ""
            spinner.update(Text(plain(f"{params['task']}: {params['reason'] or params['status']}{tokens}")))
        elif params["reason"] and params["reason"] != told and params["status"] in ("queued", "waiting"):
            write(f"[{(told := params['reason'])}]", err=True)

    try:
        yield show
    finally:
        if spinner:
            spinner.stop()
        if any(partial):
            output.say(plain("".join(partial)))
