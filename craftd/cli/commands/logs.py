import click

from craftd.cli import output
from craftd.cli.parts import command, daemon, here, run_argument
from craftd.cli.runs import follow as follow_run
from craftd.core.text import plain
from craftd.system.paths import Paths


@command("craftd logs 3f2a", "craftd logs fix-tests --follow", "craftd logs")
@run_argument(required=False)
@click.option("--follow", "-f", is_flag=True, help="Keep printing until the run ends.")
def main(run: str, follow: bool) -> None:
    """Print a run's output, or with no RUN the daemon's log."""
    if not run:
        path = Paths.find().daemon_log
        text = path.read_text(errors="replace") if path.exists() else ""
        output.answer({"file": str(path), "log": text}, text.rstrip() or "The daemon has logged nothing.")
    elif follow and not output.wants_json():
        follow_run(run)
    else:
        parts: list[str] = []
        found = daemon().call(
            "run.logs", lambda _, it: parts.append(it.get("text", "")), run=run, follow=follow, cwd=here()
        )
        text = "".join(parts)
        output.answer({"id": found["id"], "log": text}, plain(text).rstrip() or "It printed nothing.")
