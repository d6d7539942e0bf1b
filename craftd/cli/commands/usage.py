import click

from craftd.cli import output
from craftd.cli.parts import Json, command, daemon
from craftd.core.units import format_cost, format_tokens


@command("craftd usage", "craftd usage --days 7")
@click.option("--days", default=30, type=click.IntRange(1), help="How far back to look.")
def main(days: int) -> None:
    """Show tokens and cost by day, repo and task."""
    usage = daemon().call("daemon.usage", days=days)
    if not usage["days"]:
        output.answer(usage, "Nothing has been spent.")
    elif not output.printed_json(usage):
        for group in ("day", "repo", "task"):
            output.table(
                (group, "tokens", "cached", "cost", "applied", "per applied"),
                list(map(_row, usage[f"{group}s"])),
            )
            output.say()
        output.hint("Tokens are fresh input, cache writes and output. Cost is as the agents report it.")


def _row(it: Json) -> tuple[str, ...]:
    applied = (str(it["applied"]), format_tokens(it["tokensPerApplied"])) if it["applied"] else ("", "")
    cost = format_cost(it["costUsd"]) if it["costUsd"] else ""
    return it["name"], format_tokens(it["tokens"]), format_tokens(it["cacheRead"]), cost, *applied
