"""What a channel is given, and how it says that it could not deliver."""

from typing import NamedTuple, Protocol

from craftd.core.notification import Button
from craftd.core.signal import Signal


class Message(NamedTuple):
    """Plain, bounded text. A channel escapes it as its own format needs."""

    id: str  # the same on each attempt
    key: str  # the matter, for `retract`; a digest has none
    title: str
    body: str  # a few lines
    buttons: tuple[Button, ...]  # Open comes first
    asks: bool = False  # it should stay in sight until it is answered
    text: str = ""  # the body uncut, for a channel that has room
    run: str | None = None
    thread: str | None = None  # where a reply goes
    deadline: float | None = None  # of the question that it asks


class Unreachable(Exception):
    """There is nobody to deliver to. It costs no attempt: it is tried when the channel has `appeared`."""

    def __init__(self, why: str, retry_in: float | None = None) -> None:
        super().__init__(why)
        self.retry_in = retry_in  # seconds, for a channel that cannot tell when it is back


class Refused(Exception):
    def __init__(self, why: str, *, for_good: bool = False) -> None:
        super().__init__(why)
        self.for_good = for_good


class Channel(Protocol):
    name: str
    appeared: Signal[[]]

    async def send(self, message: Message) -> None:
        """Raises `Unreachable` or `Refused`."""

    def retract(self, key: str) -> None:
        """Take back what was sent about a matter, where that can be done."""

    async def close(self) -> None: ...
