"""A task: what to do and when, with every default already filled in."""

from typing import Literal, NamedTuple

from msgspec import Struct

from craftd.core.schedule import Schedule
from craftd.core.window import Window

WorkspaceKind = Literal["worktree", "project", "none"]
NOTHING = ":"  # the command of a run that is only there to be verified


class TaskId(NamedTuple):
    repo: str  # the repo's path
    name: str


# A campaign's runs that are not steps. `before` and `after` capture evidence.
Chore = Literal["plan", "chat", "baseline", "before", "review", "verify", "after", "landing"]


class Duty(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What work that is done for a goal or a campaign owes to it."""

    payer: str  # the goal or the campaign
    parent: str = ""  # that goal's thread
    campaign: str = ""
    step: str = ""
    chore: Chore | None = None  # a chore's edits are never kept
    since: str = ""  # for a run that only verifies: the commit that its base is judged against
    evidence: str = ""  # its evidence folder


class Task(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Durations are seconds. An empty string or tuple means that the key was not given."""

    name: str
    title: str
    description: str = ""
    enabled: bool = True

    schedule: tuple[Schedule, ...] = ()
    timezone: str = ""
    catch_up: Literal["once", "skip"] = "once"
    window: Window | None = None
    hosts: tuple[str, ...] = ()
    watch: tuple[str, ...] = ()
    debounce: float
    on: tuple[str, ...] = ()
    trust: tuple[str, ...] = ()  # GitHub logins, or `anyone`

    when: str = ""
    unless: str = ""
    context: str = ""
    if_changed: tuple[str, ...] = ()
    max_pending: int = 3

    run: str = ""
    prompt: str = ""
    agent: tuple[str, ...] = ()
    model: str = ""
    effort: str = ""
    mcp: tuple[str, ...] = ()
    thread: str = ""
    goal: bool = False

    workspace: WorkspaceKind
    base: str = ""
    setup: str = ""
    teardown: str = ""
    verify: str = ""
    # The repo's default check judges changes. Only a task's own check also judges a run that made none.
    verify_inherited: bool = False
    protect: tuple[str, ...] = ()
    tests: Literal["fixed", "editable"] = "fixed"

    budget: int = 1_000_000
    timeout: float = 1800.0
    retries: int
    confined: bool = False  # a shell task that craftd made, to run as an agent task would
    duty: Duty | None = None
    env: tuple[str, ...] = ()  # NAME, or NAME=VALUE
    allow: tuple[str, ...] = ()
    deliver: Literal["review", "pr"] = "review"
    notify: Literal["always", "important", "failures", "never"] = "important"

    @property
    def is_agent(self) -> bool:
        return not self.run

    @property
    def is_confined(self) -> bool:
        return self.is_agent or self.confined
