import sys
from pathlib import Path
from typing import Any

import click

from craftd.cli import output
from craftd.cli.campaigns import counts, planned, show_campaign, stay_with, tell_merge
from craftd.cli.options import given, task_options
from craftd.cli.parts import command, daemon, detach_option, here
from craftd.cli.pulls import tell_delivery
from craftd.cli.runs import attend, budget_option
from craftd.core.errors import CraftError
from craftd.core.units import format_tokens

File = click.Path(exists=True, dir_okay=False, path_type=Path)
id_argument = click.argument("id", default="")


@click.group()
def main() -> None:
    """Turn a spec into one verified branch, with many agents at once."""


@command(
    "craftd campaign new spec.md --attach mockup.png", "craftd campaign new --plan plan.toml", under=main
)
@click.argument("spec", required=False, type=File)
@click.option("--plan", type=File, help="Your own plan, in place of the planner's.")
@click.option("--attach", multiple=True, type=File, help="An image or other file for the agents to look at.")
@budget_option
@detach_option
@task_options
def new(
    spec: Path | None,
    plan: Path | None,
    attach: tuple[Path, ...],
    budget: int | None,
    detach: bool,
    **keys: Any,
) -> None:
    """Have a spec planned. Nothing more runs until you approve."""
    if not spec and not plan:
        raise click.UsageError("Give a SPEC file, or --plan.")
    texts = {name: file.read_text("utf-8-sig") for name, file in (("spec", spec), ("plan", plan)) if file}
    terms = given({"budget": budget, "attachments": [str(file.resolve()) for file in attach]})
    campaign = daemon(start=True).call("campaign.new", **texts, **terms, options=given(keys), cwd=here())
    campaign = campaign if detach else planned(campaign["id"])
    show_campaign(campaign)
    if campaign["status"] == "paused":
        sys.exit(1)


@command("craftd campaign list", under=main, name="list")
def list_campaigns() -> None:
    """List campaigns."""
    output.listing(
        daemon().call("campaign.list"),
        ("campaign", "repo", "status", "steps", "verify", "title"),
        lambda it: (it["id"], it["repo"], it["status"], counts(it), it["verification"], it["title"]),
        "No campaigns yet.",
    )


@command("craftd campaign show 3f2a", "craftd campaign show --wait && craftd campaign merge", under=main)
@id_argument
@click.option("--wait", is_flag=True, help="Stay until it needs you, and exit 1 unless it is ready to merge.")
def show(id: str, wait: bool) -> None:
    """Draw the plan, and show how far it has come."""
    campaign = daemon().call("campaign.show", id=id)
    if wait:
        stay_with(campaign["id"])
    else:
        show_campaign(campaign)


@command('craftd campaign refine 3f2a "Do the migration first"', under=main)
@click.argument("id")
@click.argument("text")
@detach_option
def refine(id: str, text: str, detach: bool) -> None:
    """Ask the planner for a change to the plan."""
    campaign = daemon().call("campaign.refine", id=id, text=text)
    show_campaign(campaign if detach else planned(campaign["id"]))


@command("craftd campaign edit 3f2a", under=main)
@id_argument
def edit(id: str) -> None:
    """Edit the plan in $EDITOR. Steps that have begun cannot change."""
    campaign = daemon().call("campaign.show", id=id)
    text = click.edit(campaign["plan"] or "", extension=".toml", require_save=False)
    if text == campaign["plan"] or not text:
        return output.answer(campaign, "The plan is unchanged.")
    try:
        return show_campaign(daemon().call("campaign.edit", id=campaign["id"], plan=text))
    except CraftError as error:
        (kept := Path(campaign["folder"], "edited-plan.toml")).write_text(text)
        raise CraftError(str(error), f"The plan is unchanged. Your text is in {kept}") from None


@command("craftd campaign approve 3f2a", under=main)
@id_argument
@budget_option
def approve(id: str, budget: int | None) -> None:
    """Start on the plan, or take the one that the orchestrator proposed."""
    it = daemon().call("campaign.approve", id=id, budget=budget)
    output.answer(it, f"Approved, within {format_tokens(it['tokenBudget'])} tokens for the whole campaign.")


@command('craftd campaign add 3f2a "Document it" --needs api --step docs', under=main)
@click.argument("id")
@click.argument("prompt")
@click.option("--step", help="The new step's id.")
@click.option("--needs", multiple=True, help="A step that must come first.")
@click.option("--verify", help="Its own check.")
def add(id: str, prompt: str, step: str | None, needs: tuple[str, ...], verify: str | None) -> None:
    """Add a step."""
    table = given({"id": step, "prompt": prompt, "needs": needs, "verify": verify})
    show_campaign(daemon().call("campaign.add", id=id, step=table))


@command('craftd campaign chat 3f2a "Why did api fail?"', under=main)
@click.argument("id")
@click.argument("text")
def chat(id: str, text: str) -> None:
    """Talk to an orchestrator that knows the state and can propose a new plan."""
    attend(daemon().call("campaign.chat", id=id, text=text), detach=False)
    if not output.wants_json() and daemon().call("campaign.show", id=id)["proposal"]:
        output.hint(f"It proposes a new plan. Next: craftd campaign show|approve|reject {id}")


@command("craftd campaign resume 3f2a --budget 8M", under=main)
@id_argument
@budget_option
def resume(id: str, budget: int | None) -> None:
    """Go on. --budget gives a new total."""
    _tell("resume", id=id, budget=budget)


@command("craftd campaign pause 3f2a", under=main)
@id_argument
def pause(id: str) -> None:
    """Let running steps finish, and start no others."""
    _tell("pause", id=id)


@command("craftd campaign reject 3f2a", under=main)
@id_argument
def reject(id: str) -> None:
    """Turn down a plan, a proposal or the result."""
    _tell("reject", id=id)


@command("craftd campaign retry 3f2a api", under=main)
@id_argument
@click.argument("step", default="")
def retry(id: str, step: str) -> None:
    """Try a step again, or every failed one."""
    _tell("retry", id=id, step=step)


@command("craftd campaign accept 3f2a api", under=main)
@click.argument("id")
@click.argument("step")
def accept(id: str, step: str) -> None:
    """Call a step done, with the work that it has."""
    _tell("accept", id=id, step=step)


@command("craftd campaign cancel 3f2a", "craftd campaign cancel 3f2a docs", under=main)
@id_argument
@click.argument("step", default="")
def cancel(id: str, step: str) -> None:
    """Stop one step, or the campaign and its agents. The work so far is kept."""
    _tell("cancel", id=id, step=step)


@command("craftd campaign diff 3f2a", under=main)
@id_argument
def diff(id: str) -> None:
    """Print the combined change."""
    output.change(daemon().call("campaign.diff", id=id, exact=output.wants_patch()))


@command("craftd campaign merge 3f2a", under=main)
@id_argument
@click.option("--force", is_flag=True, help="Even with a failed verification, or open checks and comments.")
def merge(id: str, force: bool) -> None:
    """Land it as one commit, here or in its pull request. It is verified again if the branch has moved."""
    tell_merge(daemon().call("campaign.merge", id=id, force=force))


@command("craftd campaign pr 3f2a", under=main)
@id_argument
def pr(id: str) -> None:
    """Push it, and open or update its pull request on GitHub."""
    it = daemon().call("campaign.show", id=id)
    if it["status"] != "review":
        raise CraftError(f"That cannot be done while the campaign is {it['status']}.")
    tell_delivery(daemon().call("pull.open", run=it["change"]))


def _tell(verb: str, **params: Any) -> None:
    it = daemon().call(f"campaign.{verb}", **params)
    output.answer(it, f"The campaign is {it['status']}: {counts(it)}.")
