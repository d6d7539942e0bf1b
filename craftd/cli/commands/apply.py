import click

from craftd.cli import output
from craftd.cli.parts import command, daemon, here, run_argument
from craftd.cli.runs import VERDICTS
from craftd.core.text import listed


@command("craftd apply 3f2a", "craftd apply fix-tests --no-commit", "craftd apply --all --dry-run")
@run_argument(required=False)
@click.option("--no-commit", is_flag=True, help="Leave it unstaged.")
@click.option("--all", "everything", is_flag=True, help="All of this repo's changes that pass together.")
@click.option("--dry-run", is_flag=True, help="With --all: verify and report, but land nothing.")
def main(run: str, no_commit: bool, everything: bool, dry_run: bool) -> None:
    """Bring a change into your checkout, as one commit."""
    if everything and (run or no_commit):
        raise click.UsageError("--all takes neither a name nor --no-commit.")
    if dry_run and not everything:
        raise click.UsageError("--dry-run goes with --all. `craftd diff` previews one change.")
    if everything:
        _apply_all(dry_run)
    else:
        _apply(run, no_commit)


def _apply_all(dry_run: bool) -> None:
    output.hint("Trying the waiting changes together…")
    result = daemon().call("change.apply_all", dryRun=dry_run, cwd=here())
    if not output.printed_json(result):
        for change in result["applied"]:
            output.say(f"{'Would apply' if dry_run else 'Applied'} {change['id']}  {change['title']}")
        for it in result["leftOut"]:
            output.say(f"Left out {it['change']['id']}  {it['change']['title']}: {it['reason']}", fg="yellow")
        if result["checks"]:
            output.say(f"Together they pass: {'; '.join(result['checks'])}")
        elif result["applied"]:
            output.say("Take care: none of them has a `verify` command.", fg="yellow")
        elif not result["leftOut"]:
            output.say("No change is waiting for review.")
        if result["commit"]:
            output.hint("`craftd undo` takes them all back.")
    if result["leftOut"]:
        raise SystemExit(1)


def _apply(run: str, no_commit: bool) -> None:
    change = daemon().call("change.apply", run=run, commit=not no_commit, cwd=here())
    if output.printed_json(change):
        return
    if not change["files"]:
        output.say(f"Your checkout already has all of {change['id']}.")
    elif change["commit"]:
        where = f"{change['repo']} ({change['onto'] or 'detached'})"
        output.say(f"Applied {change['id']} to {where} as {change['commit'][:10]}: {listed(change['files'])}")
    else:
        why = "" if no_commit else ", since it builds on edits that you have not committed"
        output.say(f"Applied {change['id']} to {change['repo']} unstaged{why}: {listed(change['files'])}")
    if change["verification"] != "passed":
        output.say(f"Take care: {VERDICTS[change['verification']]}.", fg="yellow")
    output.hint("`craftd undo` takes it back.")
