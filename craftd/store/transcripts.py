"""A thread's conversation, one JSON object a line."""

import contextlib
import json
import os
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from craftd.core.text import slug
from craftd.store.output import Redactor

FORMAT = 1


class Transcript:
    def __init__(self, state: Path, thread: str) -> None:
        self.path = state / "threads" / f"{thread}.jsonl"

    def memory(self, agent: str) -> Path:
        """A file for that agent's driver to keep what it likes in."""
        return self.path.with_suffix(f".{slug(agent)}.memory")

    def append(self, run: str, event: msgspec.Struct, redactor: Redactor) -> int:
        """Returns the bytes written."""
        entry = {"at": round(time.time(), 3), "run": run, **msgspec.to_builtins(event)}
        line = json.dumps(entry, ensure_ascii=False).encode(errors="replace")
        self.path.parent.mkdir(exist_ok=True)
        with self.path.open("ab") as file:
            if not file.tell():
                file.write(msgspec.json.encode({"type": "thread", "format": FORMAT}) + b"\n")
            return file.write(redactor.whole(line) + b"\n")

    def delete(self) -> None:
        for path in self.path.parent.glob(f"{self.path.stem}.*"):
            path.unlink()

    def latest(self, limit: int) -> list[dict[str, Any]]:
        """Reads back from the end only as far as it must."""
        reach = 64_000
        while len(found := deque(self.entries(reach), maxlen=limit)) < limit and self._is_longer_than(reach):
            reach *= 8
        return list(found)

    def _is_longer_than(self, size: int) -> bool:
        return self.path.exists() and self.path.stat().st_size > size

    def entries(self, last_bytes: int | None = None) -> Iterator[dict[str, Any]]:
        with contextlib.suppress(FileNotFoundError), self.path.open("rb") as file:
            if last_bytes and self._is_longer_than(last_bytes):
                file.seek(-last_bytes, os.SEEK_END)
                file.readline()
            for line in file:
                with contextlib.suppress(msgspec.DecodeError):  # a crash can cut a line short
                    yield msgspec.json.decode(line)
