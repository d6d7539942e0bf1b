"""DotCraft's tasks (task.md with workflow.md) and the automations that replaced them."""

import re
from collections.abc import Iterator

from craftd.config.importers import times
from craftd.config.importers.job import Job, Moment, Timing, timed
from craftd.config.importers.source import Record, Source
from craftd.config.problems import LineError
from craftd.core.errors import CraftError

HOME = "."
PLACES = (".craft/tasks/*/task.md", ".craft/automations/*/automation.json")

_NOTIFY = {"important": "important", "all": "always", "failures": "failures"}
_VARIABLE = re.compile(r"\{\{\s*(?:task|work_item)\.(id|title|description|workspace_path)\s*\}\}")


def read(source: Source, moment: Moment) -> Iterator[Job]:
    if source.path.suffix.lower() == ".json":
        yield _automation(source, moment)
    else:
        yield _task(source.beside("task.md") if source.path.name == "workflow.md" else source, moment)


def _automation(source: Source, moment: Moment) -> Job:
    record = Record(source.json())
    job = Job(
        id=f"automations/{record.text('id') or source.path.parent.name}",
        title=record.text("name"),
        prompt=record.need(str, "prompt"),
        repos=source.owner(".craft"),
        timing=timed(lambda: _timing(record.inner("schedule"), record.instant("nextRunAt"), moment)),
        threaded=record.word("executionMode") == "thread",
        in_checkout=record.word("workspaceMode") == "project",
        paused=record.word("status") == "paused",
    )
    if str(record.peek("notificationPolicy")) in _NOTIFY:
        job.notify = _NOTIFY[record.text("notificationPolicy")]
    record.drop("version", "createdAt", "updatedAt", "nextRunAt")
    job.notes += [*_policy(record.text("approvalPolicy")), *record.left()]
    return job


def _task(source: Source, moment: Moment) -> Job:
    record, brief = _document(source)
    name = record.text("id") or source.path.parent.name
    job = Job(
        id=f"tasks/{name}",
        title=record.text("title") or name,
        prompt=brief,
        repos=source.owner(".craft"),
        timing=timed(lambda: _timing(record.inner("schedule"), record.instant("next_run_at"), moment)),
        threaded=bool(record.peek("thread_binding")),
        in_checkout=True,
    )
    if (status := record.word("status")) in ("completed", "approved", "rejected", "failed"):
        job.notes.append(f"DotCraft has it as {status}.")
    if (workflow := source.beside("workflow.md")).path.exists():
        values = {"id": name, "title": job.title, "description": brief, "workspace_path": "."}
        _follow(job, *_document(workflow), values)
    if "CompleteLocalTask" in job.prompt:
        job.notes.append(
            "The prompt names CompleteLocalTask, a tool that craftd lacks. Remove that sentence."
        )
    record.drop("created_at", "updated_at", "next_run_at", "thread_id", "agent_summary")
    job.notes += [*_policy(record.text("approval_policy")), *record.left()]
    return job


def _follow(job: Job, workflow: Record, body: str, values: dict[str, str]) -> None:
    """The workflow is the prompt, and the task's brief is only one of its variables."""
    steps = workflow.take(list[str], "steps") or [body]
    template = "\n\n".join(step.strip() for step in steps)
    job.prompt = _VARIABLE.sub(lambda match: values[match[1]], template)
    job.in_checkout = workflow.word("workspace") not in ("isolated", "worktree")
    if "description" not in _VARIABLE.findall(template):
        job.description = values["description"]
    if len(steps) > 1:
        job.notes.append(f"Its {len(steps)} steps are now one prompt, in their order.")
    if re.search(r"\{[{%]", _VARIABLE.sub("", template)):
        job.notes.append(
            "The workflow has Liquid that was not filled in, and that the agent will see as text."
        )
    if rounds := workflow.text("max_rounds"):
        job.notes.append(
            f"It had up to {rounds} rounds, and now has one. `goal: true` goes on until it is done."
        )
    job.notes += workflow.left()


def _document(source: Source) -> tuple[Record, str]:
    """Real YAML, with nested tables, which craftd's own front matter does not have."""
    import yaml

    text = source.text().lstrip()
    if not (match := re.match(r"---[ \t]*\n(.*?)^---[ \t]*$", text, re.DOTALL | re.MULTILINE)):
        if source.path.name != "workflow.md":
            raise CraftError("This is not a DotCraft task: it has no front matter between `---` lines.")
        return Record({}), text.strip()
    try:
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(match[1])):
            raise CraftError(f"{source.path.name} uses a YAML alias.", "Write the value out.")
        fields = _typed(yaml.load(match[1], yaml.BaseLoader))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark, reason = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        message = f"The front matter of {source.path.name} is not valid YAML: {reason}."
        raise LineError(mark.line + 2 if mark else 1, message, "Quote the value.") from None
    return Record(fields or {}), text[match.end() :].strip()


def _typed(value: object) -> object:
    """Only nulls and decimal numbers. YAML's own guesses read `no` as false, and `010` as eight."""
    if isinstance(value, dict):
        return {name: _typed(it) for name, it in value.items()}
    if isinstance(value, str) and re.fullmatch(r"[0-9]{1,18}", value):
        return int(value)
    return None if value in ("null", "~") else value


def _timing(schedule: Record, next_run: float | None, moment: Moment) -> Timing:
    """The two layouts differ in how they spell the fields. Both keep an interval's phase as its next run."""
    kind, zone = schedule.word("kind"), schedule.text("timeZone", "tz") or "UTC"
    match kind:
        case "" | "once":
            return Timing(notes=("It has no schedule. DotCraft ran it once; here `craftd run` does.",))
        case "at":
            return times.once([schedule.instant("at", "at_ms")], moment)
        case "every":
            return times.every(schedule.need(int, "everyMs", "every_ms"), next_run)
        case "daily" | "weekdays":
            days: str = kind
        case "weekly" if schedule.peek("expr"):
            return Timing((times.either_day(schedule.text("expr"), by_spelling=True),), times.zone(zone))
        case "weekly":
            if not set(numbers := schedule.need(list[int], "days")) <= set(range(1, 8)):
                raise CraftError("`schedule.days` must be from 1, for Monday, to 7.")
            days = times.day_names(day - 1 for day in numbers)
        case _:
            raise CraftError(f"`{kind}` is not a kind of schedule.")
    hour, minute = schedule.need(int, "daily_hour", "hour"), schedule.need(int, "daily_minute", "minute")
    return Timing((f"{days} at {hour:02}:{minute:02}",), times.zone(zone))


def _policy(name: str) -> list[str]:
    sandboxed = name in ("", "workspaceScope", "default")
    return [] if sandboxed else [f"The approval policy `{name}` did not carry over. The agent is sandboxed."]
