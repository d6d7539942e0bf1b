from pathlib import Path

import click

from craftd.cli import output
from craftd.cli.folders import repo_root
from craftd.cli.parts import command
from craftd.config.templates import new_task, templates
from craftd.system.paths import Paths


@command(
    "craftd new tidy-up",
    "craftd new fix-tests --template fix-tests",
    "craftd new morning -t morning-priorities --personal",
)
@click.argument("name", default="")
@click.option("--template", "-t", default="", help="Start from a template; see `craftd template list`.")
@click.option("--personal", is_flag=True, help="A task of your own that belongs to no repo.")
@click.option("--edit", is_flag=True, help="Open it in $EDITOR.")
def main(name: str, template: str, personal: bool, edit: bool) -> None:
    """Write a new task file."""
    if not name and not template:
        raise click.UsageError("Give the task a NAME.")
    craft, paths = repo_root(Path.cwd()) / ".craft", Paths.find()
    if personal:
        paths.create()
    path = new_task(paths.config if personal else craft, name, template, templates(craft))
    if edit:
        click.edit(filename=str(path))
    output.answer(
        {"name": path.stem, "file": str(path)}, f"Wrote {path}\nEdit it, then try `craftd run {path.stem}`."
    )
