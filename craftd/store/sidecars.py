"""A goal as readable TOML beside its thread's transcript, which the user may edit."""

import os
from pathlib import Path
from typing import Annotated, Any

import msgspec

from craftd.core import toml
from craftd.core.errors import CraftError
from craftd.core.units import parse_tokens
from craftd.system.files import write_atomically

FORMAT = 1
SUFFIX = ".goal.toml"
LARGEST = 10_000_000  # bytes, well above the longest objective that the socket takes
HEADER = """\
# Edit the objective, limits, plan, notes or anchors. Set status to "paused", "active" or "ended".
# [usage] only mirrors the ledger. Leave `revision` as it is: it lets your save merge with craftd's.
"""


class Editable(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format: int = FORMAT
    revision: int = 0
    objective: Annotated[str, msgspec.Meta(pattern=r"\S")]
    status: str
    token_budget: Annotated[int, msgspec.Meta(ge=0)]
    max_turns: Annotated[int, msgspec.Meta(ge=0)]
    auto_continue: bool = True
    plan: str = ""
    notes: list[str] = []
    anchors: list[str] = []


class Written(msgspec.Struct, frozen=True):
    """One revision as craftd wrote it, to tell later which parts of a save are the user's."""

    goal: str
    content: Editable


class Sidecar:
    def __init__(self, state: Path, thread: str) -> None:
        self.path = state / "threads" / f"{thread}{SUFFIX}"

    def read(self) -> Editable | None:
        """None if there is no file."""
        try:
            if self.path.stat().st_size > LARGEST:
                raise ValueError(f"it is larger than {LARGEST // 10**6} MB")
            table = toml.loads(self.path.read_text("utf-8-sig"))
            table.pop("usage", None)
            if isinstance(budget := table.get("token_budget"), str):
                table["token_budget"] = parse_tokens(budget)
            content = msgspec.convert(table, Editable)
        except FileNotFoundError:
            return None
        except (ValueError, OSError, CraftError) as error:
            raise CraftError(
                f"{self.path} cannot be read: {error}", "Mend it or delete it, then resume."
            ) from None
        if content.format > FORMAT:
            raise CraftError(f"{self.path} was written by a newer craftd.")
        return content

    def write(self, content: Editable, usage: dict[str, Any]) -> None:
        import tomli_w

        self.path.parent.mkdir(exist_ok=True)
        text = tomli_w.dumps({**msgspec.to_builtins(content), "usage": usage}, multiline_strings=True)
        write_atomically(self.path, (HEADER + text).encode())

    def set_aside(self, goal: str) -> None:
        if self.path.exists():
            os.replace(self.path, self.path.with_name(self.path.name.replace(SUFFIX, f".{goal}.old.toml")))
