"""A foreign file, and the fields of a job in it."""

import re
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
import pyjson5

from craftd.config.folder import fault, read_file
from craftd.config.problems import LineError
from craftd.core.errors import CraftError
from craftd.core.text import head, listed

T = TypeVar("T")


class Source(NamedTuple):
    path: Path
    fence: Path  # what the user asked to have read

    def beside(self, name: str) -> "Source":
        return Source(self.path.with_name(name), self.fence)

    def owner(self, folder: str) -> tuple[Path, ...]:
        """The project that keeps this file in its `folder`, if any."""
        return tuple(it.parent for it in self.path.parents if it.name == folder)[:1]

    def locate(self, error: CraftError) -> str:
        return f"{self.path}:{error.line}" if isinstance(error, LineError) else str(self.path)

    def text(self) -> str:
        # A link that came with a clone could put a private file into a prompt.
        if not self.path.resolve().is_relative_to(self.fence):
            raise CraftError(
                f"{self.path.name} is a link that leads out of {self.fence}.", "Copy the file in."
            )
        data = read_file(self.path) or b""
        if reason := fault(data):
            raise CraftError(f"{self.path.name} was not read: {reason}.")
        try:
            text = data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
        except UnicodeDecodeError:
            raise CraftError(f"{self.path.name} is not UTF-8 text.", "Save it as UTF-8.") from None
        if not text.strip():
            raise CraftError(f"{self.path.name} is empty, so there is nothing to import.")
        return text

    def json(self) -> Any:
        """As JSON5, with which OpenClaw allows comments and trailing commas."""
        text = self.text()
        try:
            return pyjson5.decode(text)
        except pyjson5.Json5NestingTooDeep:
            raise CraftError("This JSON is nested too deeply.") from None
        except pyjson5.Json5DecoderException as error:
            near = re.search(r"near (\d+)", error.message or "")
            line = text.count("\n", 0, int(near[1]) if near else 0) + 1
            raise LineError(
                line, "This is not valid JSON.", "Check its commas, quotes, brackets and escapes."
            ) from None

    def jobs(self, key: str, tool: str, marks: Collection[str]) -> list[object]:
        """The list under `key`. It is another program's unless some item has one of the `marks`."""
        whole = self.json()
        items = whole.get(key) if isinstance(whole, dict) else whole
        if not whole or items == []:
            raise CraftError(f"{self.path.name} lists no {key}, so there is nothing to import.")
        if not isinstance(items, list) or not any(isinstance(it, dict) and it.keys() & marks for it in items):
            wanted = " or ".join(f"`{it}`" for it in marks)
            raise CraftError(
                f"This is not {tool}'s file: it has no `{key}` with a {wanted}.",
                "Another program uses the same file name. Write its jobs as tasks with `craftd new`.",
            )
        return items


class Record:
    """Fields are taken out as they are read, so whatever is left did not carry over."""

    def __init__(self, fields: object, path: str = "") -> None:
        if not isinstance(fields, dict):
            raise CraftError(f"{f'`{path[:-1]}`' if path else 'It'} is not a table of fields.")
        self._fields = {str(name): it for name, it in fields.items() if it not in (None, "", [], {})}
        self._path = path
        self._inner: list[Record] = []

    def peek(self, name: str) -> object:
        return self._fields.get(name)

    def take(self, kind: type[T], *names: str) -> T | None:
        """The first that is given of a field's names."""
        given = [(name, self._fields.pop(name)) for name in names if name in self._fields]
        if not given:
            return None
        name, value = given[0]
        try:
            return msgspec.convert(value, kind, strict=False)
        except (ValueError, OverflowError) as error:
            raise CraftError(f"`{self._path}{name}` cannot be {head(ascii(value), 60)}: {error}.") from None

    def need(self, kind: type[T], *names: str) -> T:
        if (value := self.take(kind, *names)) is None:
            raise CraftError(f"It has no `{self._path}{names[0]}`.")
        return value

    def text(self, *names: str) -> str:
        """Names and ids are sometimes written as numbers."""
        self._fields |= {name: str(it) for name in names if type(it := self.peek(name)) is int}
        return (self.take(str, *names) or "").strip()

    def word(self, name: str) -> str:
        """One of a fixed set of values, in lower case."""
        return self.text(name).lower()

    def instant(self, *names: str) -> float | None:
        """From milliseconds, or an ISO time, which is UTC unless it has an offset."""
        given = [self._fields.pop(name) for name in names if name in self._fields]
        if not given:
            return None
        try:
            text = str(given[0]).strip()
            if text.replace(".", "", 1).isdigit():
                # Ten digits are seconds, written by hand. As milliseconds they would be early in 1970.
                moment = datetime.fromtimestamp(float(text) / (1 if 1e9 <= float(text) < 1e10 else 1000), UTC)
            else:
                moment = datetime.fromisoformat(text)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError, OSError):
            raise CraftError(
                f"`{self._path}{names[0]}` is not a time: {head(ascii(given[0]), 60)}."
            ) from None

    def inner(self, name: str) -> "Record":
        self._inner.append(Record(self._fields.pop(name, {}), f"{self._path}{name}."))
        return self._inner[-1]

    def drop(self, *names: str) -> None:
        """Bookkeeping, which says nothing of what the job does."""
        self._fields = {name: it for name, it in self._fields.items() if name not in names}

    def left(self) -> list[str]:
        """A note on the fields that were not read. It gives no values, as one may be an address or a key."""
        names = self._unread()
        return [f"These fields did not carry over: {listed(names)}."] if names else []

    def _unread(self) -> list[str]:
        own = [self._path + head(name, 60) for name, value in self._fields.items() if value is not False]
        return own + [name for it in self._inner for name in it._unread()]
