"""What each finished run does to a campaign."""

from msgspec import structs

from craftd.core import campaign_prompt
from craftd.core.campaign import REPAIR, Campaign
from craftd.core.faults import lacks_a_program
from craftd.core.plan import Step
from craftd.core.prompt import verdict_in
from craftd.core.run import Run
from craftd.core.task import Chore
from craftd.core.text import first_line, tail

INTERRUPTIONS = 3


def after_step(campaign: Campaign, name: str, run: Run, *, out_of_budget: bool) -> None:
    progress = campaign.steps.get(name)
    if not progress or progress.run != run.id or progress.status != "running":
        return
    progress.interruptions += run.status == "interrupted"
    again = out_of_budget or (run.status == "interrupted" and progress.interruptions < INTERRUPTIONS)
    if run.merged:
        progress.status, progress.summary, progress.error = "done", run.summary or "", ""
    else:
        progress.status = "pending" if again else "cancelled" if run.status == "cancelled" else "failed"
        progress.error = run.error or run.reason or ""


def after_chore(campaign: Campaign, chore: Chore, run: Run) -> None:
    if campaign.chores[:1] != [chore] or run.status == "interrupted":
        return  # it is no longer wanted, or will be run again
    if trouble := _trouble(chore, run):
        campaign.pause(f"its {chore} could not run: {trouble}")
        return
    campaign.chores.pop(0)
    _take_findings(campaign, chore, run)
    if not campaign.chores and chore not in ("baseline", "before"):
        _conclude(campaign)


def _take_findings(campaign: Campaign, chore: Chore, run: Run) -> None:
    if chore in ("baseline", "verify"):
        outcome = run.verification or "there is no check"
        campaign.report.append(f"{chore.title()}: {outcome}\n\n{tail(run.verify_output, 3000)}".strip())
    if chore == "review":
        campaign.report.append(f"Review: {run.summary}")
        match verdict_in(run.summary or ""):
            case False, reason:
                campaign.findings.append(f"A reviewer found: {reason}")
    elif chore == "verify":
        campaign.verification, campaign.verified = run.verification, run.verified
        if run.verification == "failed":
            campaign.findings.append(run.error or "")
    elif chore in ("before", "after") and run.status == "failed":
        campaign.report.append(f"Evidence {chore}: {run.error}")
        if chore == "after":
            campaign.findings.append(f"The evidence command failed. {run.error}")


def _trouble(chore: Chore, run: Run) -> str:
    """A check that fails has given its answer. One that did not get to answer has not."""
    if chore == "review" and run.status == "succeeded" and not verdict_in(run.summary or ""):
        return f"it gave no verdict, but said: {first_line(run.summary)}"
    if run.status == "succeeded" or (run.status == "failed" and chore in ("before", "after")):
        return ""
    answered = run.verification == "failed" and not lacks_a_program(127, run.verify_output)
    setup_failed = chore == "baseline" and (run.error or "").startswith("`setup`")
    return "" if answered and not setup_failed else run.error or run.reason or run.status


def _conclude(campaign: Campaign) -> None:
    assert campaign.plan
    findings, paused = "\n\n".join(campaign.findings), campaign.status == "paused"
    if findings and not campaign.repaired:
        name = REPAIR
        while name in campaign.steps:
            name += "-"
        repair = Step(id=name, prompt=campaign_prompt.repair(findings))
        campaign.adopt(structs.replace(campaign.plan, steps=(*campaign.plan.steps, repair)))
        campaign.repaired, campaign.verification = True, "failed"
        campaign.status = "paused" if paused else "running"
    else:
        campaign.status, campaign.reason = "review", findings
        campaign.verification = "failed" if findings else campaign.verification
