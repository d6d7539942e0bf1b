"""What the user can do to a campaign's plan and steps. Each function stores the result."""

from typing import Any, Literal

from msgspec import structs

from craftd.config.plan import checked, parse_step
from craftd.core.campaign import UNDER_WAY, Campaign
from craftd.core.errors import CraftError
from craftd.core.plan import Plan
from craftd.core.repo import Repo
from craftd.core.text import listed, printable
from craftd.engine.campaigns.integrate import merge_step
from craftd.engine.dispatcher import Dispatcher
from craftd.engine.job import Engine
from craftd.engine.worktrees.trees import checkout_git

BY_USER = "paused by you"


async def approve(engine: Engine, campaign: Campaign, plan: Plan, repo: Repo) -> None:
    """The first approval, which fixes the commit that all its work starts from."""
    git, start = checkout_git(repo), str(campaign.options.get("base", "HEAD"))
    if not (base := await git.commit_of(start)):
        raise CraftError(f"There is no commit {start} to start from.")
    label = await git.ask("rev-parse", "--abbrev-ref", start)
    campaign.require("planned")  # it may have been cancelled meanwhile
    campaign.adopt(plan)
    campaign.base_label = printable(label or start)
    campaign.base, campaign.chores = base, ["baseline", "before"] if plan.evidence else ["baseline"]
    campaign.go_on()
    store(engine, campaign)


def replan(engine: Engine, campaign: Campaign, plan: Plan) -> None:
    engine.office.require_agents(plan)
    campaign.adopt(plan)
    if not campaign.base:
        campaign.status, campaign.reason = "planned", ""
    _go_on(engine, campaign)


def add_step(engine: Engine, campaign: Campaign, step: dict[str, Any]) -> None:
    campaign.require("planned", *UNDER_WAY)
    if not campaign.plan:
        raise CraftError("There is no plan to add to yet.")
    new = parse_step({"id": f"step-{len(campaign.steps) + 1}", **step})
    replan(engine, campaign, checked(structs.replace(campaign.plan, steps=(*campaign.plan.steps, new))))


def pause(engine: Engine, campaign: Campaign) -> None:
    campaign.pause(campaign.reason or BY_USER)
    store(engine, campaign)


def resume(engine: Engine, campaign: Campaign, budget: int) -> None:
    if not campaign.base:
        raise CraftError("It has no plan yet.", "Use `campaign refine` or `edit`.")
    if limit := engine.office.spent_out(structs.replace(campaign, token_budget=budget)):
        raise CraftError(f"The campaign cannot go on: {limit}.")
    campaign.token_budget = budget
    campaign.resume()
    store(engine, campaign)


def retry(engine: Engine, campaign: Campaign, step: str) -> None:
    campaign.retry(step)
    _go_on(engine, campaign)


async def accept(engine: Engine, campaign: Campaign, step: str) -> None:
    """Call a step done, with whatever its branch holds. The final verify still judges the whole."""
    progress = campaign.require_step(step, "failed", "cancelled", "pending")
    run = engine.ledger.runs.get(progress.run or "")
    if run and (change := engine.ledger.changes.get(run.change)) and change.state == "waiting":
        await engine.desk.branches.gather(change)
        _, _, conflicts = await merge_step(engine, campaign, checkout_git(change.repo), change.tip, step)
        if conflicts:
            remedy = f"`craftd open {change.id}`, merge {campaign.branch} there, and accept again."
            raise CraftError(f"Its work conflicts with the campaign's in {listed(conflicts)}.", remedy)
        await engine.desk.absorb(change.id)
    progress.status, progress.summary = "done", "Accepted by hand."
    _go_on(engine, campaign)


async def cancel_step(engine: Engine, dispatcher: Dispatcher, campaign: Campaign, step: str) -> None:
    progress = campaign.require_step(step, "pending", "running", "failed")
    await dispatcher.cancel([it.id for it in dispatcher.runs() if it.id == progress.run], "cancelled by you")
    if progress.status != "done":  # it may have merged before it could be stopped
        progress.status = "cancelled"
    _go_on(engine, campaign)


async def close(
    engine: Engine, dispatcher: Dispatcher, campaign: Campaign, status: Literal["cancelled", "rejected"]
) -> None:
    runs = [run.id for run in engine.office.runs(campaign)]
    campaign.status = status
    for progress in campaign.steps.values():
        if progress.status == "running":
            progress.status = "cancelled"
    engine.office.save(campaign)
    await dispatcher.cancel(runs, "its campaign was cancelled")


def store(engine: Engine, campaign: Campaign) -> None:
    """The user has acted, so its notice has served."""
    engine.inbox.withdraw(f"campaign {campaign.id}")
    engine.office.save(campaign)


def _go_on(engine: Engine, campaign: Campaign) -> None:
    """After a change to its steps, an approved campaign goes back to work. The user's own pause stays."""
    if campaign.base:
        stays_paused = campaign.reason == BY_USER
        engine.ledger.changes.delete(campaign.change)
        campaign.change = None
        campaign.go_on()
        if stays_paused:
            campaign.pause(BY_USER)
    store(engine, campaign)
