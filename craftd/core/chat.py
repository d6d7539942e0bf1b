"""What craftd remembers of its chats."""

from msgspec import Struct

from craftd.core.notification import Button

SERVICES = ("telegram", "discord")


class Member(Struct, frozen=True):
    """Someone who may use a service's bot."""

    service: str
    user: int  # the service's own number for them, which unlike a name cannot pass to someone else
    name: str = ""
    paired: float | None = None  # None for one whom the config lists

    @property
    def channel(self) -> str:
        return f"{self.service}:{self.user}"


class Post(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A message that the bot sent, with what a reply to it or one of its buttons means."""

    channel: str = ""
    id: str = ""  # the service's
    key: str = ""  # the matter
    run: str | None = None
    thread: str | None = None
    deadline: float | None = None  # of the question that it asks
    buttons: tuple[Button, ...] = ()  # none once one has been pressed


class Mark(Struct, frozen=True):
    """Something that must happen only once: acting on a member's message, or sending a part of ours."""

    shelf: str
    id: str
    at: float
    done: bool = True
