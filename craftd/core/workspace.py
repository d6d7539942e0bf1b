"""Where work happens, and the change that it leaves."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from craftd.core.repo import Repo
from craftd.core.task import TaskId, WorkspaceKind
from craftd.core.turn import Verification

Role = Literal["work", "verify"]


class Workspace(Struct, kw_only=True, omit_defaults=True):
    id: str
    repo: Repo
    task: str
    kind: WorkspaceKind
    path: Path
    sandboxed: bool
    role: Role = "work"
    owner: str | None = None  # a run, or between runs its change; None while pooled
    used: float = 0.0
    pinned: str = ""  # why this worktree holds work that is on no ref

    git_dir: Path | None = None
    branch: str | None = None
    base: str = ""
    snapshot: bool = False  # the base holds edits that the user had not committed
    set_up: str = ""  # the `setup` that has run since it was checked out
    checks: dict[str, str] = {}  # outside a worktree: the tests and their settings before the work
    submodules: dict[str, str] = {}  # path to commit

    @property
    def cwd(self) -> Path:
        return self.path / self.repo.prefix if self.kind == "worktree" else self.path

    @property
    def exists(self) -> bool:
        return self.path.is_dir() and self.git_dir is not None and self.git_dir.is_dir()


class Change(Struct, kw_only=True, omit_defaults=True):
    """What review acts on. It has the id of the run that began it; later runs of its thread add to it."""

    id: str
    repo: Repo
    task: str
    title: str
    summary: str
    created: float
    base: str
    tip: str
    branch: str
    snapshot: bool
    workspace: str | None
    run: str  # the latest to work on it
    thread: str | None = None
    pool_key: str
    base_label: str = ""
    verdict: Verification | None = None
    verified: str = ""  # the commit that the verdict is about
    state: Literal["waiting", "applied", "discarded"] = "waiting"
    reason: str = ""
    patch: str = ""  # a digest, to know the same work again
    home: str = ""  # the user's branch when it was first offered
    reopened: bool = False  # by the user, after craftd had found it merged

    @property
    def task_id(self) -> TaskId:
        return TaskId(str(self.repo.path), self.task)

    @property
    def verification(self) -> Verification | None:
        return self.verdict if self.verified == self.tip else None


class Edit(Struct, frozen=True, array_like=True):
    """One path's two states, each git's "MODE OBJECT", or empty where there is no file."""

    path: str
    before: str
    after: str


class Landing(Struct, frozen=True):
    """A move of the user's checkout. With both heads the same, only files change."""

    edits: tuple[Edit, ...]
    head_before: str
    head_after: str
    branch: str  # empty on a detached HEAD

    @property
    def commits(self) -> bool:
        return self.head_before != self.head_after

    def reversed(self) -> "Landing":
        edits = tuple(Edit(edit.path, edit.after, edit.before) for edit in self.edits)
        return Landing(edits, self.head_after, self.head_before, self.branch)


class Action(Struct, kw_only=True):
    """An apply or a discard, as `undo` needs to know it."""

    id: str
    kind: Literal["apply", "discard"]
    repo: Repo
    changes: tuple[str, ...]
    at: float
    landing: Landing | None = None
    remote: bool = False  # it was done to the change's pull request

    @property
    def unasked(self) -> bool:
        """The user merged or closed it elsewhere, and craftd only noticed."""
        return self.remote or (self.kind == "apply" and not self.landing)


class Intent(Struct, frozen=True):
    """Journalled before the checkout is touched, so that recovery can finish the move."""

    action: Action
    landing: Landing
    undo: bool
