"""A campaign: its plan, how far each step has come, and what may be done to it."""

from typing import Literal

from msgspec import Struct

from craftd.core.errors import CraftError
from craftd.core.plan import Options, Plan, Step
from craftd.core.task import Chore
from craftd.core.text import first_line, listed
from craftd.core.turn import Verification

CampaignStatus = Literal[
    "planning", "planned", "running", "paused", "verifying", "review", "merged", "rejected", "cancelled"
]
StepStatus = Literal["pending", "running", "done", "failed", "cancelled", "blocked"]

BUDGET = 5_000_000
LONGEST_SPEC = 200_000  # characters
REPAIR = "repair"
UNDER_WAY: tuple[CampaignStatus, ...] = ("running", "verifying", "paused", "review")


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

    def require(self, *statuses: CampaignStatus) -> None:
        if self.status not in statuses:
            raise CraftError(f"That cannot be done while the campaign is {self.status}.")

    def require_step(self, name: str, *statuses: StepStatus) -> Progress:
        if not (progress := self.steps.get(name)):
            raise CraftError(f"There is no step {name}.", f"The steps are {listed([*self.steps])}.")
        if progress.status not in statuses:
            raise CraftError(f"That cannot be done while the step {name} is {progress.status}.")
        return progress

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

    def resume(self) -> None:
        self.status = "verifying" if {*self.chores} - {"baseline", "before"} else "running"
        self.reason = ""

    def retry(self, step: str) -> None:
        """With no step, every one that failed."""
        failed = [it for it in self.steps.values() if it.status == "failed"]
        if not failed and not step:
            raise CraftError("No step has failed.", "Name a cancelled one, or use `campaign resume`.")
        for progress in [self.require_step(step, "failed", "cancelled")] if step else failed:
            progress.status, progress.interruptions = "pending", 0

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
