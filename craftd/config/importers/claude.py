"""Claude Code's scheduled tasks: a cron in the machine's zone, and a prompt."""

import textwrap
from collections.abc import Iterator

from craftd.config.importers import times
from craftd.config.importers.job import Failure, Job, Moment, Timing, each, timed
from craftd.config.importers.source import Record, Source
from craftd.core.schedule import Cron, next_slot
from craftd.core.text import first_line

HOME = "."
PLACES = (".claude/scheduled_tasks.json",)


def read(source: Source, moment: Moment) -> Iterator[Job | Failure]:
    return each(source, source.jobs("tasks", "Claude Code", ["cron"]), lambda it: _job(it, source, moment))


def _job(record: Record, source: Source, moment: Moment) -> Job:
    prompt = record.need(str, "prompt")
    recurring = bool(record.take(bool, "recurring"))
    job = Job(
        id=record.text("id"),
        title=record.text("name") or textwrap.shorten(first_line(prompt), 60, placeholder=""),
        prompt=prompt,
        repos=source.owner(".claude"),
        timing=timed(lambda: _timing(record, recurring, moment)),
        agent="claude",
        in_checkout=True,
    )
    if not record.take(bool, "permanent") and recurring:
        job.notes.append("Claude Code would let it expire. Here it goes on until you disable it.")
    if prompt.lstrip().startswith("/"):
        job.notes.append("The prompt is a slash command. Check with `craftd run` that the agent finds it.")
    record.drop(
        "createdAt", "lastFiredAt", "createdBySessionId", "createdByPid", "createdByProcStart", "durable"
    )
    job.notes += record.left()
    return job


def _timing(record: Record, recurring: bool, moment: Moment) -> Timing:
    cron = times.either_day(record.need(str, "cron"), by_spelling=False)
    if recurring:
        return Timing((cron,))
    # A one-off is the first match after it was made, and not that day of every year.
    made = record.instant("createdAt") or moment.now
    times.reading(made)
    return times.once([next_slot([Cron(cron)], moment.zone, made, made)], moment)
