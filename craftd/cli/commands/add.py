import sys
from pathlib import Path

import click

from craftd.cli import output
from craftd.cli.folders import repo_root, show_preview
from craftd.cli.parts import command, daemon, yes_option
from craftd.cli.runs import follow
from craftd.config.writing import write_new
from craftd.core.errors import CraftError
from craftd.core.text import counted, first_line


@command("craftd add", "craftd add ~/src/shop --manual", "craftd add --yes --defaults")
@click.argument("path", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--manual", is_flag=True, help="Approve the tasks for runs by hand only.")
@click.option("--defaults", is_flag=True, help="Save the proposed setup and verify, and try them.")
@yes_option
def main(path: Path | None, manual: bool, defaults: bool, yes: bool) -> None:
    """Show what a repo would run, and register it."""
    folder = path.resolve() if path else repo_root(Path.cwd())
    preview = daemon(start=True).call("repo.preview", path=str(folder))
    if not (yes and output.wants_json()):
        show_preview(preview)
    if preview["digests"] and not yes:
        manual = _ask(manual)
    repo = daemon().call("repo.add", path=str(folder), digests=preview["digests"], manual=manual)
    how = ", to run by hand only" if manual else ""
    output.answer(repo, f"Added {repo['name']} with {counted(repo['tasks'], 'task')}{how}.")
    if preview["proposal"]:
        _propose(folder, preview["proposal"], agreed=defaults, ask=not yes and sys.stdin.isatty())
    if not repo["tasks"] and not output.wants_json():
        output.hint("Write a first task with `craftd new fix-tests --template fix-tests`.")


def _ask(manual: bool) -> bool:
    choices = ["manual", "no"] if manual else ["triggers", "manual", "no"]
    question = "Run these by hand only?" if manual else "Run these on their triggers, or by hand only?"
    words = {"y": choices[0], "yes": choices[0], **{choice[0]: choice for choice in choices}}
    try:
        answer = click.prompt(
            f"{question} ({', '.join(choices)})",
            default="no",
            err=True,
            value_proc=lambda typed: click.Choice(choices)(words.get(typed.lower(), typed.lower())),
        )
    except click.Abort:
        raise CraftError("The repo was not added.", "Pass --yes to add it without being asked.") from None
    if answer == "no":
        raise CraftError("The repo was not added.")
    return bool(answer == "manual")


def _propose(folder: Path, proposal: dict[str, str], *, agreed: bool, ask: bool) -> None:
    import tomli_w

    text = tomli_w.dumps(proposal)
    output.say(f"\nGoing by its lock files, this repo's .craft/config.toml could say:\n\n{text}")
    if not (agreed or (ask and click.confirm("Save it?", default=True, err=True))):
        return output.hint("`craftd add --defaults` saves it and tries it in the sandbox, at no token cost.")
    write_new(folder / ".craft" / "config.toml", text)
    if agreed or click.confirm("Try it in the sandbox now? It costs no tokens.", default=True, err=True):
        trial = follow(daemon().call("repo.trial", path=str(folder), **proposal)["id"])
        output.say(
            "It works in the sandbox."
            if trial["status"] == "succeeded"
            else f"{first_line(trial['error'])}\nMend .craft/config.toml before agents rely on it."
        )
    return None
