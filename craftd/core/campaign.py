"""A campaign, and what each finished run does to it."""

from typing import Literal

from msgspec import Struct, structs

from craftd.core import campaign_prompt
from craftd.core.errors import CraftError
from craftd.core.faults import lacks_a_program
from craftd.core.plan import Options, Plan, Step
from craftd.core.prompt import verdict_in
from craftd.core.run import Run
from craftd.core.task import Chore
from craftd.core.text import first_line, listed, tail
from craftd.core.turn import Verification

CampaignStatus = Literal[
    "planning", "planned", "running", "paused", "verifying", "review", "merged", "rejected", "cancelled"
]
StepStatus = Literal["pending", "running", "done", "failed", "cancelled", "blocked"]

BUDGET = 5_000_000
LONGEST_SPEC = 200_000  # characters
REPAIR = "repair"
INTERRUPTIONS = 3


class Progress(Struct, omit_defaults=True):
    status: StepStatus = "pending"  # never "blocked", which follows from the others
    thread: str | None = None
    run: str | None = None
    summary: str = ""
    error: str = ""
    interruptions: int = 0


class Campaign(Struct, kw_only=True, omit_defaults=True):
    id: str
    repo: str
    spec: str
    created: float
    options: Options = {}  # the user's, which no plan can override
    attachments: list[str] = []
    source: str = ""  # the thread or task that submitted it
    token_budget: int = BUDGET

    status: CampaignStatus = "planning"
    reason: str = ""
    plan: Plan | None = None
    proposal: Plan | None = None  # from the orchestrator, until it is approved
    planner: str | None = None  # its thread
    rejections: int = 0  # plans in a row that did not validate

    base: str = ""
    base_label: str = ""  # the branch, or whatever else named the base
    branch: str = ""
    steps: dict[str, Progress] = {}
    chores: list[Chore] = []  # what must run, one by one, before any more steps
    attempts: int = 0  # at the final verification
    repaired: bool = False
    verification: Verification | None = None
    verified: str = ""
    findings: list[str] = []  # against the present attempt
    report: list[str] = []
    change: str | None = None

    @property
    def closed(self) -> bool:
        return self.status in ("merged", "rejected", "cancelled")

    @property
    def title(self) -> str:
        return self.plan.title if self.plan else first_line(self.spec).lstrip("# ")[:72]

    def statuses(self) -> dict[str, StepStatus]:
        stopped = [name for name, it in self.steps.items() if it.status in ("failed", "cancelled")]
        blocked = self.plan.dependents(stopped) if self.plan and stopped else ()
        return {
            name: "blocked" if name in blocked and it.status == "pending" else it.status
            for name, it in self.steps.items()
        }

    def ready(self) -> list[Step]:
        done = {name for name, it in self.steps.items() if it.status == "done"}
        steps = self.plan.by_urgency() if self.plan else []
        return [it for it in steps if self.steps[it.id].status == "pending" and done.issuperset(it.needs)]

    def unchecked(self) -> list[Step]:
        """The steps that are done with only their agent's word for it."""
        steps = self.plan.steps if self.plan else ()
        return [
            it
            for it in steps
            if it.prompt and self.steps[it.id].status == "done" and not it.options.get("verify")
        ]

    def adopt(self, plan: Plan) -> None:
        """Steps that have begun stay as they are. One that failed and is changed starts afresh."""
        kept = {}
        for name, progress in self.steps.items():
            same = self.plan and self.plan.step(name) == plan.step(name)
            if progress.status in ("running", "done") and not same:
                raise CraftError(f"The step {name} is {progress.status}, so it cannot be changed or removed.")
            kept[name] = progress if same else Progress()
        self.plan, self.proposal = plan, None
        self.steps = {step.id: kept.get(step.id, Progress()) for step in plan.steps}

    def pause(self, reason: str) -> None:
        self.status, self.reason = "paused", reason

    def go_on(self) -> None:
        """Back to the steps. A verification under way or done no longer covers the result."""
        self.chores = [chore for chore in self.chores if chore in ("baseline", "before")]
        self.status, self.reason, self.verification, self.findings = "running", "", None, []

    def begin_verifying(self) -> None:
        assert self.plan
        has_words = bool(self.spec) or any(step.prompt for step in self.plan.steps)
        wanted: dict[Chore, object] = {"review": has_words, "verify": True, "after": self.plan.evidence}
        self.status, self.chores = "verifying", [chore for chore in wanted if wanted[chore]]
        self.attempts, self.findings = self.attempts + 1, []
        self.report.append(f"## Verification {self.attempts}")

    def standstill(self) -> str:
        """Why no step can run, unless it is because they are all done with."""
        statuses = self.statuses()
        done, failed, cancelled, blocked = (
            [name for name in statuses if statuses[name] == it]
            for it in ("done", "failed", "cancelled", "blocked")
        )
        if done and not failed and not blocked:
            return ""
        causes = [f"{listed(failed)} failed"] if failed else []
        causes += [f"you cancelled {listed(cancelled)}"] if cancelled else []
        also = f", which blocks {listed(blocked)}" if blocked else ""
        return f"{' and '.join(causes)}{also}; {len(done)} of {len(statuses)} steps are done"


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
