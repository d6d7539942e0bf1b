"""What a chat service has to do for the bot. It raises `Unreachable` and `Refused`, as any channel does."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple, Protocol

from craftd.gateways.chat.markup import Dialect
from craftd.gateways.notifications.channel import Refused, Unreachable


class Incoming(NamedTuple):
    """A message, or the press of a button."""

    id: str  # the same if it is delivered again
    user: int
    name: str
    sent: float
    private: bool = True
    text: str = ""
    post: str = ""  # the message that it replies to, or that has the button
    button: str | None = None  # its number
    receipt: str = ""  # for `acknowledge`


class Outgoing(NamedTuple):
    id: str  # the same on each attempt
    text: str
    marked: bool
    buttons: Sequence[str] = ()  # their labels


class Barred(Unreachable):
    """Trying again cannot help until the token or the config is changed."""


class BadMarkup(Refused):
    pass


class Listener(Protocol):
    async def hear(self, incoming: Incoming) -> None: ...

    def heard_until(self) -> dict[int, float]:
        """When each member last wrote or paired, for a service that must be asked for what was missed."""


class Transport(Protocol):
    dialect: Dialect

    async def listen(self, listener: Listener, connected: Callable[[str], None]) -> None:
        """Pass on what arrives until the connection is lost. `connected` takes the bot's name."""

    async def send(self, user: int, message: Outgoing) -> str:
        """To the user's private chat. Returns the id that `Incoming.post` will give."""

    async def remove_buttons(self, post: str) -> None: ...

    async def acknowledge(self, receipt: str) -> None:
        """Stop a pressed button's spinner."""


async def if_possible(nicety: Awaitable[object]) -> None:
    try:
        await nicety
    except (Unreachable, Refused):
        return
