"""Take a run's outcome into its campaign: a step's, a check's or the planner's."""

import contextlib
import time

from msgspec import structs

from craftd.config.plan import parse_plan, plan_in
from craftd.core import campaign_prompt
from craftd.core.campaign import Campaign
from craftd.core.campaign_progress import after_chore, after_step
from craftd.core.errors import CraftError
from craftd.core.run import Run
from craftd.core.task import Chore
from craftd.core.text import first_line, listed
from craftd.core.workspace import Change
from craftd.engine.job import Engine

REJECTIONS = 3


def tell_campaign(engine: Engine, run: Run) -> None:
    """Inside the transaction that stores the outcome."""
    office = engine.office
    campaign, duty = office.of(run.spec), run.duty
    if not campaign or not duty:
        return
    engine.ledger.guard(campaign)
    before, limit = campaign.status, office.spent_out(campaign)
    if duty.step:
        after_step(campaign, duty.step, run, out_of_budget=bool(limit) and run.status == "cancelled")
    elif duty.chore in ("plan", "chat"):
        _take_plan(engine, campaign, run)
    elif duty.chore:
        after_chore(campaign, duty.chore, run)
        with contextlib.suppress(OSError):  # only a copy, which must not keep the outcome from the ledger
            (office.folder(campaign.id) / "report.md").write_text("\n\n".join(campaign.report) + "\n")
    if campaign.status != before:
        _announce(engine, campaign, run)
    office.save(campaign)


def _announce(engine: Engine, campaign: Campaign, run: Run) -> None:
    if campaign.status == "review":
        _offer(engine, campaign, run)
    elif campaign.status == "planned":
        engine.office.tell(campaign, "has a plan for you to approve.")
    elif campaign.status == "paused":
        engine.office.tell(campaign, f"is paused: {campaign.reason}")


def _take_plan(engine: Engine, campaign: Campaign, run: Run) -> None:
    """An answer in a chat need not hold a plan. If it does, that is only a proposal."""
    planning, text = campaign.status == "planning", plan_in(run.summary or "") or ""
    if run.status != "succeeded":
        return _stop_planning(campaign, f"planning did not finish: {run.error or run.reason}")
    if not planning and "[[step]]" not in text:
        return None
    try:
        plan = parse_plan(text)
        structs.replace(campaign).adopt(plan)  # a copy, to learn whether it could be adopted
        engine.office.require_agents(plan)
    except CraftError as error:
        return _send_back(engine, campaign, str(error))
    campaign.rejections, campaign.proposal = 0, plan
    if planning:
        campaign.adopt(plan)
        campaign.status, campaign.reason = "planned", ""
    return None


def _send_back(engine: Engine, campaign: Campaign, fault: str) -> None:
    campaign.rejections += 1
    if campaign.rejections < REJECTIONS:
        chore: Chore = "plan" if campaign.status == "planning" else "chat"
        engine.office.ask_planner(campaign, chore, campaign_prompt.invalid_plan(fault))
    else:
        _stop_planning(campaign, f"the planner gave no valid plan: {fault}")


def _stop_planning(campaign: Campaign, why: str) -> None:
    if campaign.status == "planning":
        campaign.status, campaign.reason = "planned" if campaign.plan else "paused", why


def _offer(engine: Engine, campaign: Campaign, run: Run) -> None:
    """The result becomes an ordinary change, for diff, apply and undo."""
    shelf = engine.catalog.shelves[campaign.repo]
    done = (
        f"- {name}: {first_line(it.summary)}" for name, it in campaign.steps.items() if it.status == "done"
    )
    campaign.change = run.change = run.id
    run.branch = campaign.branch
    change = Change(
        id=run.id,
        run=run.id,
        repo=shelf.repo,
        task=run.task,
        pool_key=run.task,
        title=campaign.title,
        summary="\n".join(done),
        created=time.time(),
        base=campaign.base,
        base_label=campaign.base_label,
        tip=campaign.verified,
        branch=campaign.branch,
        snapshot=False,
        workspace=None,
        verdict=campaign.verification,
        verified=campaign.verified,
    )
    engine.ledger.changes.put(change)
    engine.ledger.runs.put(run)
    passed = {"passed": "is verified and", "failed": "failed its verification twice, and"}
    cancelled = [name for name, it in campaign.steps.items() if it.status == "cancelled"]
    without = f", without the cancelled {listed(cancelled)}" if cancelled else ""
    verdict = passed.get(campaign.verification or "", "is not verified, and")
    engine.office.tell(campaign, f"{verdict} waits for your review{without}.")
