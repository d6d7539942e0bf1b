import click

from craftd.cli import output
from craftd.cli.parts import command, daemon, detach_option, here, run_argument
from craftd.cli.pulls import pull_in_words, tell_delivery
from craftd.cli.runs import attend
from craftd.core.text import counted


@click.group()
def main() -> None:
    """Open pull requests on GitHub, and send their review to the agent."""


@command("craftd pr open 3f2a", under=main)
@run_argument(required=False)
def open(run: str) -> None:
    """Push a change, and open or update its pull request."""
    tell_delivery(daemon().call("pull.open", run=run, cwd=here()))


@command("craftd pr feedback 3f2a", under=main)
@run_argument(required=False)
@detach_option
def feedback(run: str, detach: bool) -> None:
    """Send new comments and failed checks to the agent. Its work updates the pull request."""
    sent = daemon().call("pull.feedback", run=run, cwd=here())
    told = f"Sent {counted(sent['comments'], 'comment')} and {counted(sent['checks'], 'failed check')}"
    if sent["campaign"]:
        return output.answer(sent, f"{told} to the campaign {sent['campaign']}, as a new step.")
    if not output.wants_json():
        output.say(f"{told} to the agent.")
    return attend(daemon().call("run.show", run=sent["run"]), detach=detach)


@command("craftd pr list", under=main)
def list() -> None:
    """List the pull requests that are open or on their way."""
    output.listing(
        daemon().call("pull.list"),
        ("run", "task", "address", "state"),
        lambda it: (it["change"], f"{it['repo']}/{it['task']}", it["url"], pull_in_words(it)),
        "No pull request is open.",
    )
