"""A pull request: what craftd still has to deliver to it, and what GitHub last said of it."""

from typing import Literal

from msgspec import Struct

from craftd.core.repo import Repo
from craftd.core.text import listed
from craftd.core.workspace import Change

CheckState = Literal["failed", "pending", "passed"]


class Check(Struct, frozen=True, omit_defaults=True):
    name: str
    state: CheckState
    key: str  # another for each attempt
    url: str = ""
    text: str = ""  # what it reported
    job: int = 0  # in GitHub Actions, which has its log


class Remark(Struct, frozen=True, omit_defaults=True):
    """A comment or a review, by someone who may write to the repository."""

    key: str  # another once it is edited
    author: str
    text: str
    place: str = ""  # the file and line
    thread: int = 0  # the first comment of its review thread


class Push(Struct, frozen=True):
    tip: str  # the change's
    own: str  # the change alone, as one commit on published history
    commit: str  # as pushed, with whatever others had put on the branch


class Pull(Struct, kw_only=True, omit_defaults=True):
    """There is one for each branch at most. One that was opened elsewhere has no change."""

    repo: Repo
    branch: str
    task: str
    title: str
    created: float
    change: str | None = None

    wanted: Change | None = None  # the work to deliver, as it stood when that was decided
    pushing: Push | None = None  # stored before the push, in case its end is never seen
    pushed: Push | None = None
    error: str = ""
    attempts: int = 0  # at delivery, that failed in a row
    retry_at: float | None = 0.0  # None while a failure needs the user

    repository: str = ""  # OWNER/NAME
    target: str = ""
    number: int = 0
    earlier: int = 0  # the number of a finished pull request from the same branch
    url: str = ""
    state: Literal["unopened", "open", "merged", "closed"] = "unopened"
    settled: bool = False  # it is over, and its change has been told
    head: str = ""
    joined: bool = False  # a delivery has found somebody else's commits on its branch
    checks: tuple[Check, ...] = ()
    remarks: tuple[Remark, ...] = ()
    objectors: tuple[str, ...] = ()  # who has requested changes
    sent: tuple[str, ...] = ()  # the keys of the remarks and checks that the thread has had

    @property
    def key(self) -> tuple[str, str]:
        return str(self.repo.path), self.branch

    @property
    def is_over(self) -> bool:
        return self.state in ("merged", "closed")

    @property
    def goes_with_its_change(self) -> bool:
        """Whether a discard closes it: not once it holds somebody else's commits."""
        return (
            self.state == "open" and not self.joined and bool(self.pushed and self.pushed.commit == self.head)
        )

    @property
    def check_state(self) -> CheckState | None:
        worst_first: tuple[CheckState, ...] = ("failed", "pending", "passed")
        return next((state for state in worst_first if self.checks_that(state)), None)

    def checks_that(self, state: CheckState) -> list[Check]:
        return [it for it in self.checks if it.state == state]

    def unsent(self) -> tuple[list[Remark], list[Check]]:
        remarks = [it for it in self.remarks if it.key not in self.sent]
        return remarks, [it for it in self.checks_that("failed") if it.key not in self.sent]

    def obstacles(self, unresolved: int) -> list[str]:
        """What stands against merging it, given how many review threads are unresolved."""
        failed, pending = ([it.name for it in self.checks_that(state)] for state in ("failed", "pending"))
        found = {
            f"failed checks ({listed(failed)})": failed,
            f"checks still running ({listed(pending)})": pending,
            f"changes requested by {listed([*self.objectors])}": self.objectors,
            f"unresolved review threads ({unresolved})": unresolved,
        }
        return [words for words, stands in found.items() if stands]
