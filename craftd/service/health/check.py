"""One finding."""

from typing import Literal

from msgspec import Struct

from craftd.core.errors import CraftError

Status = Literal["ok", "note", "problem"]  # a note is worth knowing, but stops no task


class Check(Struct, frozen=True):
    name: str
    status: Status
    detail: str
    fix: str = ""
    secrets: tuple[str, ...] = ()  # the names of those that could mend it


def failed(name: str, error: CraftError, status: Status = "problem") -> Check:
    return Check(name, status, error.message, error.remedy)
