import click

from craftd.cli import output
from craftd.cli.parts import command, daemon, here, run_argument


@command("craftd diff 3f2a", "craftd diff fix-tests --stat")
@run_argument(required=False)
@click.option("--stat", is_flag=True, help="Only list the files.")
def main(run: str, stat: bool) -> None:
    """Print what a change would bring."""
    exact = output.wants_patch() and not stat
    output.change(daemon().call("change.diff", run=run, stat=stat, exact=exact, cwd=here()))
