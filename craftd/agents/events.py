"""The few things that any agent does, whatever its protocol."""

import json
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct, structs

from craftd.core.errors import CraftError
from craftd.core.run import Usage

# passing: worth trying again. forgotten: the agent no longer knows the conversation to resume.
Fault = Literal["passing", "limit", "login", "forgotten", "error"]
MOST_USAGE = 10**12  # in one report; sums of more would overflow the ledger


class _Event(Struct, frozen=True, omit_defaults=True, tag=str.lower):
    pass


class Prompted(_Event, frozen=True):
    """What craftd or the user said. Drivers do not emit this."""

    text: str


class Started(_Event, frozen=True):
    session: str | None = None  # the agent's own name for the conversation, to resume it by
    model: str | None = None
    billing: str | None = None  # "api key", "subscription", or a provider's name


class Said(_Event, frozen=True):
    text: str


class Called(_Event, frozen=True):
    id: str
    tool: str
    input: dict[str, Any]


class Returned(_Event, frozen=True):
    id: str
    output: str
    failed: bool = False


class Spent(_Event, frozen=True):
    """New usage since the last such event, so that a turn's events add up to its total."""

    usage: Usage
    estimate: bool = False


class Finished(_Event, frozen=True):
    text: str
    fault: Fault | None = None
    resets_at: float | None = None


Event = Prompted | Started | Said | Called | Returned | Spent | Finished

_E = TypeVar("_E", bound=Event)


def checked(event: _E) -> _E:
    """Drivers pass on what a program sent. A count that is negative or no number would undo a budget."""
    try:
        text = json.dumps(msgspec.to_builtins(event), ensure_ascii=False, allow_nan=False)
        sound = msgspec.json.decode(text.encode(errors="replace"), type=type(event))
        if isinstance(sound, Spent) and not all(0 <= it <= MOST_USAGE for it in structs.astuple(sound.usage)):
            raise ValueError("the usage is out of range")
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise CraftError(f"The agent sent something that craftd cannot read: {error}.") from None
    return sound
