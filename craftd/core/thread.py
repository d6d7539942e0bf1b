"""A conversation with an agent, and what waits to enter it."""

from typing import Literal

from msgspec import Struct

from craftd.core.task import Task


class Thread(Struct, kw_only=True, omit_defaults=True):
    id: str
    repo: str
    task: str  # what its runs are listed under
    spec: Task  # how a run that no task file starts is set up
    created: float
    name: str = ""  # a named thread keeps its folder from run to run

    agent: str = ""
    session: str | None = None  # the agent's own name for the conversation
    cwd: str = ""  # where that conversation was held
    change: str | None = None  # its latest; runs add to it for as long as it waits for review
    summary: str = ""  # its latest
    start: str = ""  # the snapshot taken when it was adopted, until work builds on it


class Message(Struct, frozen=True, kw_only=True):
    """Kept until the model has had it."""

    id: str
    thread: str
    text: str
    wakes: bool  # False for what can wait for the next turn, whenever that is
    outside: bool = False  # it came by webhook, so it answers no question


class Hold(Struct, frozen=True):
    """An agent that cannot work just now."""

    agent: str
    why: Literal["limit", "login"]
    until: float  # when to try it again
    strikes: int
