"""The Codex app's automations. One that names several folders becomes a task in each."""

import os
from collections.abc import Iterator
from pathlib import Path

from craftd.config import tomlfile
from craftd.config.importers import rrule
from craftd.config.importers.job import Job, Moment, timed
from craftd.config.importers.source import Record, Source
from craftd.core.errors import CraftError

HOME = "~/.codex"
PLACES = (".codex/automations/*/automation.toml",)


def read(source: Source, moment: Moment) -> Iterator[Job]:
    record = Record(tomlfile.parse(source.text())[0])
    if not record.peek("prompt") and not record.peek("rrule"):
        raise CraftError("This is not a Codex automation: it has no `prompt` or `rrule`.")
    job = Job(
        id=record.text("id") or source.path.parent.name,
        title=record.text("name"),
        prompt=record.need(str, "prompt"),
        repos=_folders(record),
        timing=timed(lambda: rrule.convert(record.need(str, "rrule"), record.instant("created_at"), moment)),
        agent="codex",
        model=record.text("model"),
        effort=record.text("reasoning_effort"),
        threaded=record.word("kind") == "heartbeat",
        in_checkout=record.word("execution_environment") == "local",
        paused=record.word("status") not in ("", "active"),
    )
    if source.beside("memory.md").path.exists():
        job.notes.append("Its memory.md did not carry over. `{{ last.summary }}` gives a run the one before.")
    record.drop("version", "created_at", "updated_at")
    job.notes += record.left()
    yield job


def _folders(record: Record) -> tuple[Path, ...]:
    one = isinstance(record.peek("cwds"), str)
    names = [record.text("cwds")] if one else record.take(list[str], "cwds") or []
    return tuple(dict.fromkeys(Path(os.path.expanduser(name.replace("\0", ""))) for name in names))
