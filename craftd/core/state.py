"""The small things that craftd remembers between runs."""

from typing import Literal

from msgspec import Struct

from craftd.core.run import Run
from craftd.core.task import TaskId

NoticeKind = Literal["failure", "result", "alert", "held", "question"]


class Pause(Struct, frozen=True):
    task: TaskId | None  # None pauses everything
    reason: str
    until: float | None = None


class Memo(Struct, frozen=True, omit_defaults=True):
    task: TaskId
    failures: int = 0  # in a row
    fingerprint: str = ""  # of the `if_changed` files, as the last good run saw them


class Matter(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Something for the user to hear of."""

    key: str
    text: str
    at: float
    repo: str | None = None
    task: str | None = None
    run: str | None = None
    thread: str | None = None  # where a reply goes, if no run says


class Notice(Matter, frozen=True, kw_only=True):
    """Something in the inbox that is not a change. There is one for each key at most."""

    kind: NoticeKind
    count: int = 1


def notice_of(run: Run, kind: NoticeKind, key: str, text: str, at: float) -> Notice:
    return Notice(key=key, kind=kind, text=text, at=at, repo=run.repo, task=run.task, run=run.id)


class Version(Struct, frozen=True, omit_defaults=True):
    """A file under `.craft` as craftd last saw it, and whether it may run."""

    repo: str
    path: str
    content: bytes | None  # None once a file that tasks depend on is gone
    held: str = ""  # why it waits for approval
    manual: bool = False  # approved for runs by hand only
    approved: bytes | None = None  # while held: the last approved bytes, to show a diff against


class Approval(Struct, frozen=True):
    """The ruling on some bytes. It outlives the file, so that leaving and coming back changes nothing."""

    repo: str
    path: str
    digest: str
    manual: bool
    held: str = ""


class Started(Struct, frozen=True):
    """A program that a run started, for the next daemon to end if this one dies."""

    mark: str
    pid: int
    born: float
    boot: float = 0.0


class Receipt(Struct, frozen=True):
    """Something from outside has been dealt with, so that it starts nothing if it comes again."""

    source: str  # a webhook's route, or GitHub
    id: str  # a digest of the sender's id and of whom it was for


class Bookmark(Struct, frozen=True, kw_only=True):
    """How far one of GitHub's lists has been read."""

    repository: str
    feed: str
    newest: int = 0  # by GitHub's clock
    seen: dict[str, int] = {}  # the items of about that time
    heads: dict[int, str] = {}  # the last commit of each open pull request
