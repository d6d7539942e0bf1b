"""Split what an agent or an endpoint sends into lines, and refuse a flood."""

from craftd.core.errors import CraftError

LONGEST_LINE = 32_000_000  # bytes
MOST_BYTES = 500_000_000
MOST_LINES = 2_000_000
MOST_BRACKETS = 1_000_000  # in a line: parsed, each two bytes of `[]` take seventy


class Flood(CraftError):
    def __init__(self, what: str) -> None:
        super().__init__(f"The agent sent {what}, so its turn was ended.", "Its work so far is kept.")


class Lines:
    def __init__(self, most_bytes: int = MOST_BYTES) -> None:
        self._most_bytes = most_bytes
        self._partial = bytearray()
        self._bytes = self._lines = 0

    def feed(self, data: bytes) -> list[bytes]:
        """The lines that this completes."""
        self._bytes, self._lines = self._bytes + len(data), self._lines + data.count(b"\n")
        if self._bytes > self._most_bytes:
            raise Flood(f"more than {self._most_bytes // 10**6} MB")
        if self._lines > MOST_LINES:
            raise Flood(f"more than {MOST_LINES:,} lines")
        *lines, rest = data.split(b"\n")
        if lines:
            lines[0], self._partial = bytes(self._partial) + lines[0], bytearray()
        self._partial += rest
        if max([len(self._partial), *map(len, lines)]) > LONGEST_LINE:
            raise Flood(f"a line of more than {LONGEST_LINE // 10**6} MB")
        if any(it.count(b"[") + it.count(b"{") > MOST_BRACKETS for it in lines if len(it) > MOST_BRACKETS):
            raise Flood(f"a line with more than {MOST_BRACKETS:,} opening brackets")
        return lines
