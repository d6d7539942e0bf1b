import click

from craftd.cli import output
from craftd.cli.parts import Json, command, daemon, here, task_argument


@command("craftd upcoming", "craftd upcoming nightly --limit 3")
@task_argument(required=False)
@click.option("--limit", "-n", default=10, type=click.IntRange(1, 10_000), help="How many to list.")
def main(task: str, limit: int) -> None:
    """List the next scheduled runs."""
    slots = daemon().call("task.upcoming", task=task, limit=limit, cwd=here())
    output.listing(slots, ("when", "at", "task", "zone", "schedule"), _row, "Nothing is scheduled.")


def _row(it: Json) -> tuple[str, ...]:
    at, zone = it["at"], it["timezone"]
    return output.relative(at), output.local(at, zone), f"{it['repo']}/{it['task']}", zone, it["schedule"]
