"""A thread's conversation, one JSON object a line."""

import contextlib
import json
import os
import time
from collections.abc import Iterable, Iterator
from itertools import dropwhile, islice, takewhile
from pathlib import Path
from typing import Any

import msgspec

from craftd.core.text import slug
from craftd.store.output import Redactor

FORMAT = 1
BLOCK = 64_000  # bytes
GIST = 20  # entries

Entry = dict[str, Any]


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

    def latest(self, limit: int) -> list[Entry]:
        return [*islice(self._newest_first(), limit)][::-1]

    def of_run(self, run: str, claimed: float, limit: int) -> list[Entry]:
        """The last of a run's entries."""
        onward = dropwhile(lambda it: it.get("run") != run, self._newest_first(naming=run))
        since = takewhile(lambda it: it.get("run") == run or it.get("at", 0) >= claimed, onward)
        return [*islice((it for it in since if it.get("run") == run), limit)][::-1]

    def gist(self, run: str) -> list[Entry]:
        """Of the prompts and replies: the first, the latest, and all of the run under way."""
        spoken = (it for it in self._newest_first() if it["type"] in ("prompted", "said"))
        recent = [
            it for _, it in takewhile(lambda at: at[0] < GIST or at[1]["run"] == run, enumerate(spoken))
        ]
        with contextlib.suppress(FileNotFoundError), self.path.open("rb") as file:
            first = islice((it for it in _decoded(file) if it["type"] == "prompted"), 1)
            recent += [it for it in first if it not in recent]
        return recent[::-1]

    def _newest_first(self, naming: str = "") -> Iterator[Entry]:
        """Reads back only as far as it must, and decodes no block that lacks the word `naming`."""
        with contextlib.suppress(FileNotFoundError), self.path.open("rb") as file:
            end, cut = file.seek(0, os.SEEK_END), b""
            while end:
                start = file.seek(max(end - max(BLOCK, len(cut)), 0))
                block, end = file.read(end - start) + cut, start
                cut, _, whole = block.partition(b"\n") if start else (b"", b"", block)
                if naming.encode() in whole:
                    yield from _decoded(reversed(whole.split(b"\n")))


def _decoded(lines: Iterable[bytes]) -> Iterator[Entry]:
    for line in lines:
        with contextlib.suppress(msgspec.DecodeError):  # a crash can cut a line short
            yield msgspec.json.decode(line)
