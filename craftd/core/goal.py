"""A goal: its objective, its limits and where it stands."""

from typing import Literal

from msgspec import Struct

from craftd.core.statuses import FINISHED, GOING
from craftd.core.task import Task, TaskId
from craftd.core.text import counted
from craftd.core.turn import Wait
from craftd.core.units import format_tokens

GoalStatus = Literal[
    "active", "waiting", "paused", "blocked", "usageLimited", "budgetLimited", "complete", "ended"
]

BUDGET = 2_000_000
TURNS = 50
LOOP_LIFE = 7 * 86_400


class Score(Struct, frozen=True):
    turn: int  # 0 for the start
    value: float | None
    kept: bool
    tried: str = ""


class Ratchet(Struct, kw_only=True):
    command: str
    minimize: bool
    target: float | None = None
    history: list[Score] = []

    @property
    def best(self) -> float | None:
        return next((score.value for score in reversed(self.history) if score.kept), None)

    def improves(self, value: float | None) -> bool:
        return (
            value is not None
            and self.best is not None
            and value != self.best
            and (value < self.best) == self.minimize
        )

    def reaches(self, value: float | None) -> bool:
        if value is None or self.target is None:
            return False
        return value <= self.target if self.minimize else value >= self.target


class Loop(Struct, frozen=True):
    interval: float | None
    expires: float


class Goal(Struct, kw_only=True, omit_defaults=True):
    id: str  # new each time a goal is set, so that spend never lands on a successor
    thread: str
    repo: str
    objective: str
    spec: Task
    created: float
    task: str = ""  # the task that started it, if one did
    chain: tuple[TaskId, ...] = ()  # what led to that task's run
    token_budget: int = BUDGET
    max_turns: int = TURNS
    auto: bool = True
    ratchet: Ratchet | None = None
    loop: Loop | None = None

    status: GoalStatus = "active"
    reason: str = ""
    due: bool = True  # a turn should start as soon as the thread is idle
    wait: Wait | None = None
    polls: int = 0
    turns: int = 0
    seconds: float = 0.0

    plan: str = ""
    notes: list[str] = []
    anchors: list[str] = []
    helpers: list[str] = []  # their threads
    awaited: dict[str, str] = {}  # the runs whose answers are still to come, with their threads
    revision: int = 0  # of the sidecar
    edition: int = 0  # of the objective
    change: str | None = None  # where its last turn left the work
    tip: str = ""  # of that change, when the goal was completed

    trees: list[str] = []  # every state that the files have been in, the present one last
    checks: dict[str, str] = {}  # outside a worktree: the tests as they were at the start
    idle: int = 0
    studied: int = 0
    failed_at_first: bool = False  # a check that passed before the work began cannot show that it is done
    warned: bool = False  # of passing only with changed tests
    verification: Literal["passed", "failed", "testsChanged", "judged"] | None = None
    verified: str = ""  # the tree that a full verdict was last taken on
    failing: str = ""
    feedback: str = ""
    report: str = ""

    @property
    def finished(self) -> bool:
        return self.status in FINISHED

    @property
    def going(self) -> bool:
        """Whether it will take another turn with no word from the user."""
        return self.status in GOING

    @property
    def tree(self) -> str:
        return self.trees[-1] if self.trees else ""

    @property
    def target_met(self) -> bool:
        reached = self.ratchet and self.ratchet.reaches(self.ratchet.best)
        return bool(reached) and self.verified == self.tree and self.accepts(self.verification)

    def accepts(self, verification: str | None) -> bool:
        return verification == ("passed" if self.spec.verify else None)

    def arrive_at(self, tree: str) -> None:
        if tree != self.tree:
            self.trees = [*(it for it in self.trees if it != tree), tree]
            self.verification, self.verified = None, ""

    def stop(self, status: GoalStatus, reason: str) -> None:
        """More budget is no reason to cut a wait short, so that one is kept."""
        self.status, self.reason = status, reason
        if status != "budgetLimited":
            self.wait = None


def spent_out(goal: Goal, tokens: int) -> str:
    """Which limit has been reached, with the option that raises it."""
    if tokens >= goal.token_budget:
        return f"it has used its {format_tokens(goal.token_budget)} tokens; raise --budget"
    if goal.turns >= goal.max_turns and not goal.loop:
        return f"it has taken its {counted(goal.max_turns, 'turn')}; raise --max-turns"
    return ""
