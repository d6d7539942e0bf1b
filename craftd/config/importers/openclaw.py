"""OpenClaw's cron jobs. They belong to no repo."""

from collections.abc import Iterator

from craftd.config.importers import times
from craftd.config.importers.job import Failure, Job, Moment, Timing, each, timed
from craftd.config.importers.source import Record, Source
from craftd.core.errors import CraftError
from craftd.core.units import MAX_DURATION

HOME = "~/.openclaw"
PLACES = (".openclaw/cron/jobs.json", ".openclaw/state/openclaw.sqlite")

_KINDS = {"expr": "cron", "cron": "cron", "everyMs": "every", "at": "at", "atMs": "at"}


def read(source: Source, moment: Moment) -> Iterator[Job | Failure]:
    if source.path.suffix == ".sqlite":
        raise CraftError(
            "Newer versions of OpenClaw keep their jobs here, and any cron/jobs.json may be out of date.",
            "Run `openclaw cron list --all --json > jobs.json`, then `craftd import openclaw jobs.json`.",
        )
    # Hermes keeps `jobs` at the same path, each with a `prompt`.
    return each(source, source.jobs("jobs", "OpenClaw", ["payload"]), lambda it: _job(it, moment))


def _job(record: Record, moment: Moment) -> Job:
    payload, delivery = record.inner("payload"), record.inner("delivery")
    if (kind := payload.word("kind")) not in ("", "agentturn", "systemevent"):
        raise CraftError(
            f"Its payload is a `{kind}`, and only prompts are imported.", "Write it as a task with `run`."
        )
    job = Job(
        id=record.text("id", "jobId"),
        title=record.text("name"),
        prompt=payload.need(str, "message", "text"),
        description=record.text("description"),
        timing=timed(lambda: _timing(record, moment)),
        paused=record.take(bool, "enabled") is False,
    )
    if 0 < (seconds := payload.take(int, "timeoutSeconds") or 0) <= MAX_DURATION:
        job.timeout = f"{seconds}s"
    elif seconds:
        job.notes.append("Its timeout is out of range, and did not carry over.")
    if record.word("sessionTarget") not in ("", "isolated"):
        job.threaded = True
        job.notes.append(
            "It spoke in an OpenClaw session. Here it has a thread of its own, which starts empty."
        )
    if (mode := delivery.word("mode")) == "none":
        job.notify = "failures"
    elif mode:
        job.notes.append(f"Delivery by `{mode}` did not carry over. Results go to your notifications.")
    record.drop("createdAtMs", "updatedAtMs", "state", "wakeMode")
    job.notes += record.left()
    return job


def _timing(record: Record, moment: Moment) -> Timing:
    if isinstance(record.peek("schedule"), str):
        return _cron(record.text("schedule"), "")
    schedule = record.inner("schedule")
    implied = next((kind for name, kind in _KINDS.items() if schedule.peek(name)), "")
    match schedule.word("kind") or implied:
        case "cron":
            if schedule.peek("staggerMs") == 0:
                schedule.drop("staggerMs")
            return _cron(schedule.need(str, "expr", "cron"), times.zone(schedule.text("tz")))
        case "every":
            anchor = schedule.instant("anchorMs")
            period = schedule.need(int, "everyMs")
            return times.every(period, record.instant("createdAtMs") if anchor is None else anchor)
        case "at":
            return times.once([schedule.instant("atMs", "at")], moment)
        case kind:
            raise CraftError(f"`{kind}` is not a kind of schedule." if kind else "It has none.")


def _cron(expression: str, zone: str) -> Timing:
    """In the dialect of croner, which allows a field for seconds before the others, and for years after."""
    fields = expression.upper().replace("#L", "L").split()
    if len(fields) == 1 and fields[0].startswith("@"):
        return Timing((fields[0].lower(),), zone)
    if len(fields) == 7 and fields[6] == "*":
        fields.pop()
    second = fields.pop(0) if len(fields) == 6 and fields[0].isdecimal() else ""
    notes = (f"It starts on the minute, and not at second {second}.",) if second.strip("0") else ()
    if fields and fields[-1].startswith("+"):
        raise CraftError(f"`{expression}` needs both of its day fields to match.")
    return Timing((times.either_day(" ".join(fields), by_spelling=True),), zone, notes)
