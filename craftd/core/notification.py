"""What the user is yet to be told, and when two troubles count as the same."""

import hashlib
import re
from typing import Literal

from msgspec import Struct

from craftd.core.state import Matter, NoticeKind
from craftd.core.task import TaskId

Kind = NoticeKind | Literal["succeeded", "failed", "interrupted", "recovered"]

# What differs between two tellings of one failure. Small numbers stay: exit codes, HTTP statuses, counts.
_INCIDENTAL = re.compile(
    r"""
      /(tmp|var/folders)/\S+
    | \b(Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b | \b(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\ +\d+
    | \b(?=[a-f]*\d)(0x)?[0-9a-f]{6,}(-[0-9a-f]{4,})*\b    # ids and addresses
    | (?<!\d)\d+([-:.,T]\d+)+(ms|[smhkM]\b)? | \d{4,}      # times, dates, measures, pids
    | \b\d+\ ?(ms|[smhkM]|seconds)\b
    """,
    re.VERBOSE,
)


class Notification(Matter, frozen=True, kw_only=True):
    """One matter, waiting for one channel. Later news of the same matter takes its place."""

    kind: Kind
    catch_up: bool = False  # one of the runs that a wake or a start sets off together

    id: str = ""
    channel: str = ""
    count: int = 1  # with those whose place it took
    attempts: int = 0
    error: str = ""  # of the last attempt
    given_up: bool = False


class Button(Struct, frozen=True, omit_defaults=True):
    """A value, so that a channel can store it and have it pressed after a restart."""

    label: str
    act: Literal["open", "retry", "answer", "confirm"]
    run: str | None = None
    text: str = ""  # the answer, or the chat message to confirm
    deadline: float | None = None  # tells a question from a later one of the same run


class Streak(Struct, frozen=True):
    """The failures announced since a task last succeeded."""

    task: TaskId
    faults: tuple[str, ...] = ()  # their likenesses
    alerts: int = 0


def likeness(text: str) -> str:
    return hashlib.sha256(_INCIDENTAL.sub("#", text).encode(errors="replace")).hexdigest()[:16]
