import click

from craftd.cli import output
from craftd.cli.parts import command, daemon, here, run_argument


@command("craftd discard 3f2a", 'craftd discard 3f2a --reason "wrong approach"')
@run_argument(required=False)
@click.option("--reason", default="", help="Told to the task's next runs.")
def main(run: str, reason: str) -> None:
    """Remove a change's worktree and branch. It can be undone for 30 days."""
    change = daemon().call("change.discard", run=run, reason=reason, cwd=here())
    also = f" Pull request #{change['closesPull']} will be closed." if change["closesPull"] else ""
    output.answer(
        change, f"Discarded {change['id']}.{also} `craftd undo {change['id']}` brings it back for 30 days."
    )
