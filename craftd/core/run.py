"""A run: one piece of work with one outcome."""

from typing import Any, Literal

from msgspec import Struct, field, structs

from craftd.core.task import Duty, Task, TaskId
from craftd.core.turn import Facts, Verification

Status = Literal[
    "queued", "running", "waiting", "succeeded", "failed", "skipped", "missed", "cancelled", "interrupted"
]
# How far a run has come, so that a retry or a restart goes on from there.
Stage = Literal["claimed", "preparing", "working", "verifying", "closing"]

OPEN: tuple[Status, ...] = ("queued", "running", "waiting")
MAX_FOLDED = 1000
# A `post` is a message that a webhook put in a thread.
_FILELESS = ("message", "post", "trial", "goal", "loop", "helper", "request", "plan", "campaign")


class Usage(Struct, frozen=True, omit_defaults=True):
    input: int = 0  # fresh input only
    output: int = 0
    cache_write: int = 0
    cache_read: int = 0
    cost: float = 0.0  # US dollars, as the agent reports them

    @property
    def tokens(self) -> int:
        """What counts against a budget."""
        return self.input + self.cache_write + self.output

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(a + b for a, b in zip(structs.astuple(self), structs.astuple(other), strict=True)))

    def beyond(self, counted: "Usage") -> "Usage":
        """The part of this total that has not been counted yet."""
        pairs = zip(structs.astuple(self), structs.astuple(counted), strict=True)
        return Usage(*(max(total - part, 0) for total, part in pairs))


class Trigger(Struct, frozen=True, omit_defaults=True):
    kind: str  # manual, schedule, watch, or the `on` value that matched
    slot: float | None = None  # the planned instant of a scheduled run
    catch_up: bool = False  # the slot passed while nothing could run it
    changed: tuple[str, ...] = ()
    events: tuple[dict[str, Any], ...] = ()  # oldest first; several when triggers were folded
    inputs: dict[str, str] = {}
    chain: tuple[TaskId, ...] = ()  # the tasks whose runs led to this one, oldest first
    force: bool = False  # pass the gates
    no_sandbox: bool = False
    budget: int | None = None
    subject: str = ""  # what an event from outside is about; of a `post`, its message

    @property
    def manual(self) -> bool:
        """A person asked, so no pause or window binds it."""
        return self.kind in ("manual", "message", "trial", "plan")

    @property
    def from_goal(self) -> bool:
        return self.kind in ("goal", "loop")

    @property
    def from_file(self) -> bool:
        return self.kind not in _FILELESS

    @property
    def is_event(self) -> bool:
        return self.from_file and self.kind not in ("manual", "schedule", "watch")

    def folds_into(self, other: "Trigger") -> bool:
        """A person's request keeps its own inputs, base and freedom from pauses."""
        return self._terms == other._terms

    @property
    def _terms(self) -> tuple[object, ...]:
        return (
            self.manual,
            self.from_file,
            self.inputs,
            self.force,
            self.no_sandbox,
            self.budget,
            self.subject,
        )

    def fold(self, later: "Trigger") -> "Trigger":
        return structs.replace(
            self,
            changed=tuple(sorted({*self.changed, *later.changed})),
            events=(self.events + later.events)[-MAX_FOLDED:],
            chain=max(self.chain, later.chain, key=len),
        )


class Question(Struct):
    text: str
    options: tuple[str, ...]
    default: str
    deadline: float
    answer: str | None = None


class Run(Struct, kw_only=True, omit_defaults=True):
    id: str
    repo: str
    task: str
    trigger: Trigger
    spec: Task | None = None  # the approved task as it stood when the run started

    status: Status = "queued"
    stage: Stage = "claimed"
    outcome: Status | None = None  # known but not yet announced, while the run is closing
    reason: str | None = None
    count: int = 1  # a streak of skipped or missed slots shares one record
    last_slot: float | None = None
    created: float
    started: float | None = None
    finished: float | None = None

    retries: int = 0
    repairs: int = 0  # times a failed verification went back to the agent
    conflicts: int = 0  # times a merge into its campaign did
    merged: bool = False
    nudges: int = 0  # times a Stop hook sent the agent back to work
    unanswered: int = 0  # questions whose deadline passed
    interruptions: int = 0
    idled: float = 0.0  # seconds spent waiting since it started
    held: Literal["limit", "login"] | None = None  # why it waits for its agent
    backing_off: bool = False
    question: Question | None = None
    next_prompt: str = ""
    fingerprint: str = ""  # of the `if_changed` files

    workspace: str | None = None
    thread: str | None = None
    base: str | None = None
    base_label: str = ""
    branch: str | None = None
    change: str | None = None
    goal: str | None = None  # the goal that it is a turn of, and that pays for it
    facts: Facts = field(default_factory=Facts)

    summary: str | None = None
    error: str | None = None
    notes: list[str] = []
    verification: Verification | None = None
    verified: str = ""  # the commit that `verification` is about
    verify_output: str = ""
    tests_changed: list[str] = []
    usage: Usage = Usage()
    estimate: bool = False  # the agent does not report all that it spends
    quiet: bool = False  # the agent had nothing to report
    billing: str | None = None

    @property
    def task_id(self) -> TaskId:
        return TaskId(self.repo, self.task)

    @property
    def duty(self) -> Duty | None:
        return self.spec.duty if self.spec else None

    @property
    def set_a_goal(self) -> bool:
        return bool(self.goal and self.spec and self.spec.goal)

    @property
    def is_goals_own(self) -> bool:
        """Rather than a message or a bound task that came to the goal's thread."""
        return self.trigger.from_goal or self.set_a_goal

    @property
    def open(self) -> bool:
        return self.status in OPEN


class Over(Exception):
    """Ends a run's steps early with its outcome."""

    def __init__(self, status: Status, why: str, *, passing: bool = False) -> None:
        super().__init__(why)
        self.status = status
        self.why = why
        self.passing = passing  # trying again may help
