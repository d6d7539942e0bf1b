"""Bound and tame text that came from outside."""

import re
import unicodedata
from datetime import UTC, datetime

# Control characters but tab and newline, those that reorder a line or show nothing, and lone surrogates,
# which are written as raw bytes. The joiners that emoji and some scripts need are not among them.
_UNSEEN = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff"
    r"\ud800-\udfff\U000e0000-\U000e007f]"
)
_SEQUENCES = re.compile(r"\x1b\[[0-?]*+[ -/]*+[@-~]|\x1b\][^\x07\x1b\n]*+(?:\x07|\x1b\\)")


class Tail:
    """The end of a stream."""

    def __init__(self, limit: int = 64_000) -> None:
        self._limit = limit
        self._kept = bytearray()
        self.total = 0

    def write(self, data: bytes) -> None:
        self._kept += data[-self._limit :]
        del self._kept[: -self._limit]
        self.total += len(data)

    @property
    def data(self) -> bytes:
        return bytes(self._kept)

    def __str__(self) -> str:
        return self.data.decode(errors="replace")


def plain(text: str) -> str:
    """A program's output, without its colours or anything else that a terminal would act on."""
    spaced = printable(text).replace("\u2028", " ").replace("\u2029", " ")
    return _UNSEEN.sub("", _SEQUENCES.sub("", spaced))


def visible(text: str) -> str:
    """The same characters spelt out, for what a person must judge: dropping a sequence hides its inside."""
    return _UNSEEN.sub(lambda it: f"<U+{ord(it[0]):04X}>", text)


def printable(name: str) -> str:
    """A file name that can be stored and shown, even if its bytes were not UTF-8."""
    return name.encode(errors="replace").decode()


def tail(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    end = text[-limit:]
    return "[...]\n" + (end.partition("\n")[2] or end)


def head(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + " [...]"


def first_line(text: str | None) -> str:
    return (text or "").strip().partition("\n")[0]


def paragraphs(*parts: object) -> str:
    """Leaves out what is empty or false, so that a part can be written as `condition and text`."""
    return "\n\n".join(str(part) for part in parts if part)


def slug(name: str) -> str:
    """Safe in a branch name and in a path."""
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9]+", "-", letters.lower()).strip("-")[:40] or "task"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: list[str], limit: int = 20) -> str:
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return printable(", ".join(names[:limit])) + more


def iso(instant: float | None) -> str | None:
    if instant is None:
        return None
    return datetime.fromtimestamp(instant, UTC).isoformat(
        timespec="milliseconds" if instant % 1 else "seconds"
    )
