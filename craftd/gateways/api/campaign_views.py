"""A campaign as JSON, and as words for its orchestrator."""

import contextlib
from collections import Counter

from msgspec import structs

from craftd.config.plan import dump_plan
from craftd.core.campaign import REPAIR, Campaign
from craftd.core.errors import CraftError
from craftd.core.plan import Plan
from craftd.core.text import first_line, iso, listed
from craftd.core.wording import commands_of
from craftd.engine.job import Engine
from craftd.gateways.api.views import Json, pull_of, repo_name, usage_view


def find_campaign(engine: Engine, prefix: str) -> Campaign:
    """With no id, the only open one."""
    found = [it for it in engine.office.open.values() if it.id.startswith(prefix)]
    if not found and prefix:
        found = [it for it in engine.ledger.campaigns.list("closed") if it.id.startswith(prefix)]
    if len(found) > 1:
        raise CraftError("Several campaigns fit.", f"Name one of {listed([it.id for it in found])}.")
    if not found:
        raise CraftError(f"There is no campaign {prefix}".strip() + ".", "`craftd campaign list` lists them.")
    return found[0]


def campaign_view(engine: Engine, campaign: Campaign) -> Json:
    statuses, folder, plan = campaign.statuses(), engine.office.folder(campaign.id), campaign.plan
    usage, waiting = engine.ledger.runs.spent_on(campaign.id), campaign.proposal or plan
    unchecked = {step.id for step in campaign.unchecked()}
    repairs = [status for name, status in statuses.items() if name.rstrip("-") == REPAIR]
    return {
        "id": campaign.id,
        "repo": repo_name(engine, campaign.repo),
        "title": campaign.title,
        "status": campaign.status,
        "reason": campaign.reason or None,
        "source": campaign.source or None,
        "createdAt": iso(campaign.created),
        "base": campaign.base or None,
        "branch": campaign.branch or None,
        "change": campaign.change,
        "pull": pull_of(engine, campaign.repo, campaign.branch),
        "verification": campaign.verification,
        "verificationAttempts": campaign.attempts,
        "repair": repairs[-1] if campaign.repaired and repairs else None,
        "doing": campaign.chores[0] if campaign.chores else None,
        "runs": [run.id for run in engine.office.runs(campaign)],
        "tokenBudget": campaign.token_budget,
        "tokensUsed": usage.tokens,
        "usage": usage_view(usage),
        "counts": Counter(statuses.values()),
        "steps": [
            {
                "id": step.id,
                "status": statuses[step.id],
                "unchecked": step.id in unchecked,
                "needs": step.needs,
                "prompt": step.prompt or step.run,
                "run": campaign.steps[step.id].run,
                "summary": campaign.steps[step.id].summary or None,
                "error": campaign.steps[step.id].error or None,
            }
            for step in (plan.in_order() if plan else ())
        ],
        "plan": dump_plan(plan) if plan else None,
        "proposal": dump_plan(campaign.proposal) if campaign.proposal else None,
        "commands": _commands(engine, campaign, waiting) if waiting else [],
        "folder": folder,
        "report": "\n\n".join(campaign.report) or None,
        "evidence": sorted(
            it for it in (folder / "evidence").rglob("*") if it.is_file() and not it.is_symlink()
        ),
    }


def state_in_words(campaign: Campaign) -> str:
    steps = (
        f"{name} is {status}. {first_line(campaign.steps[name].error or campaign.steps[name].summary)}"
        for name, status in campaign.statuses().items()
    )
    return "\n".join([f"The campaign is {campaign.status}. {campaign.reason}", *steps, *campaign.report[-3:]])


def _commands(engine: Engine, campaign: Campaign, plan: Plan) -> list[tuple[str, str]]:
    """Every command that the plan would run, each with whose it is."""
    found = {"evidence": plan.evidence}
    with contextlib.suppress(CraftError):  # its repo may be gone
        found = commands_of(engine.office.task(structs.replace(campaign, plan=plan), "")) | found
    for step in plan.steps:
        own = {"run": step.run, **{key: step.options.get(key) for key in ("setup", "verify", "teardown")}}
        found |= {f"{step.id} {key}": str(command) for key, command in own.items() if command}
    return [(name, command) for name, command in found.items() if command]
