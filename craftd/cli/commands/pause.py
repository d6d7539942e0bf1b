import click

from craftd.cli import output
from craftd.cli.parts import command, daemon, here, task_argument
from craftd.core.units import parse_duration


@command("craftd pause", "craftd pause nightly --for 2h")
@task_argument(required=False)
@click.option("--for", "duration", metavar="DURATION", help="Resume by itself after this long.")
def main(task: str, duration: str | None) -> None:
    """Stop a task's triggers, or every task's. Runs under way finish."""
    seconds = parse_duration(duration) if duration else None
    pause = daemon().call("task.pause", task=task, seconds=seconds, cwd=here())
    resume = f"craftd resume {task}".strip()
    end = f"resuming {output.relative(pause['until'])}" if duration else f"until `{resume}`"
    output.answer(pause, f"Paused {task or 'all tasks'}, {end}.")
