"""The one loader: a .craft folder's bytes to tasks and problems."""

import functools
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct, structs

from craftd.config.draft import CONFIG, Draft, read_draft
from craftd.config.folder import fault
from craftd.config.hooks import HOOKS, load_hooks
from craftd.config.problems import Problem, has_errors
from craftd.config.resolve import resolve
from craftd.config.table import Given
from craftd.core.repo import Place
from craftd.core.schedule import Once, describe, next_slot
from craftd.core.task import Task
from craftd.system.clock import zone_named

CACHED_FILES = 20_000
CACHED_BYTES = 16_000  # larger files are parsed each time, which bounds the cache's memory

_SUFFIXES = {"tasks": ("md", "markdown"), "automations": ("toml",)}
_DOTCRAFT = re.compile(r"tasks/[^/]+/task\.md|automations/[^/]+/automation\.json")
_NOT_REUSED = ("schedule", "watch", "on", "enabled")

Source = tuple[str, bytes]  # a file's path and content


class Entry(Struct, frozen=True):
    name: str
    file: str
    task: Task | None  # None on any error
    uses: tuple[str, ...]  # the files whose bytes define it
    problems: tuple[Problem, ...]  # including those of the files it uses


class Loaded(Struct, frozen=True):
    entries: dict[str, Entry]
    problems: list[Problem]


class _Built(NamedTuple):
    entry: Entry
    reuses: Given | None  # an automation's `task`
    triggers: tuple[Given | None, Given | None]  # `schedule` and `on`


def load(files: Mapping[str, bytes], place: Place, now: float) -> Loaded:
    named, problems = _sort_out(files)
    config, home = files.get(CONFIG, b""), os.path.expanduser("~")
    entries = {}
    for name, paths in named.items():
        sources: tuple[Source, ...] = ((paths[0], files[paths[0]]),)
        built = _cached(name, sources, config, place, home)
        if built.reuses and (reused := _find_task(named, built.reuses.value)):
            built = _cached(name, (*sources, (reused, files[reused])), config, place, home)
        extra = [*_duplicates(name, paths), *_doubts(built, named, now)]
        entries[name] = _with(built.entry, extra) if extra else built.entry
        problems += entries[name].problems
    problems += load_hooks(HOOKS, files.get(HOOKS))[1]
    return Loaded(entries, sorted({*problems, *_defaults(config).problems}))


def _sort_out(files: Mapping[str, bytes]) -> tuple[dict[str, list[str]], list[Problem]]:
    """The files that define each name, and what is wrong with the other files."""
    named: dict[str, list[str]] = {}
    problems = []
    for file in sorted(files):
        folder, _, rest = file.partition("/")
        stem, _, suffix = rest.rpartition(".")
        if stem.lower().rpartition("/")[2] == "readme" or rest.startswith("."):
            continue
        if "/" not in stem and suffix.lower() in _SUFFIXES.get(folder, ()) and stem:
            named.setdefault(unicodedata.normalize("NFC", stem), []).append(file)
        elif file != CONFIG and (reason := fault(files[file])):
            problems.append(Problem(file, 1, "error", f"This was not read: {reason}."))
        elif _DOTCRAFT.fullmatch(file):
            message = (
                "This DotCraft file is not loaded. "
                "Convert it with `craftd import dotcraft`, then remove its folder."
            )
            problems.append(Problem(file, 1, "warning", message))
        elif _looks_like_task(folder, rest, suffix.lower()) and not _is_dotcrafts(file, files):
            message = (
                "This file is not loaded. Tasks are tasks/NAME.md, and automations automations/NAME.toml."
            )
            problems.append(Problem(file, 1, "warning", message))
    return named, problems


def _is_dotcrafts(file: str, files: Mapping[str, bytes]) -> bool:
    """One warning is enough for each of DotCraft's folders."""
    folder = "/".join(file.split("/")[:2])
    return f"{folder}/task.md" in files or f"{folder}/automation.json" in files


def _looks_like_task(folder: str, rest: str, suffix: str) -> bool:
    template = folder == "automations" and rest.startswith("templates/")
    return folder in _SUFFIXES and not template and suffix in ("md", "toml", "yaml", "yml", "txt")


def _find_task(named: Mapping[str, list[str]], name: str) -> str | None:
    files = named.get(unicodedata.normalize("NFC", name), [])
    return next((file for file in files if file.startswith("tasks/")), None)


def _cached(name: str, sources: tuple[Source, ...], config: bytes, place: Place, home: str) -> _Built:
    small = max(len(sources[0][1]), len(sources[-1][1])) <= CACHED_BYTES
    return (_build if small else _build.__wrapped__)(name, sources, config, place, home)


@functools.lru_cache(maxsize=CACHED_FILES)
def _build(name: str, sources: tuple[Source, ...], config: bytes, place: Place, home: str) -> _Built:
    """All that follows from the bytes alone. `home` is in the key because `~` is expanded."""
    file, defaults = sources[0][0], _defaults(config)
    given, problems = read_draft(*sources[0])
    reuses = given.pop("task", None)
    if reuses:
        given, problems = _reuse(reuses, Draft(given, problems), sources[1:])
    problems += defaults.problems
    task = None
    if not has_errors(problems):
        task, found = resolve(name, file, given, defaults.given, place)
        problems += found
    uses = (*(path for path, _ in sources), CONFIG)
    entry = Entry(name, file, None if has_errors(problems) else task, uses, tuple(sorted(problems)))
    return _Built(entry, reuses, (given.get("schedule"), given.get("on")))


@functools.lru_cache(maxsize=64)
def _defaults(config: bytes) -> Draft:
    return read_draft(CONFIG, config) if config else Draft({}, [])


def _reuse(reuses: Given, own: Draft, sources: tuple[Source, ...]) -> Draft:
    """An automation brings its own triggers, and may override any other key of the task."""
    if "prompt" in own.given or "run" in own.given:
        message = "`task` already says what to do. Remove it, or remove `prompt` and `run`."
    elif not sources:
        message = (
            f"There is no tasks/{reuses.value}.md to reuse. Give a task's name, without folder or suffix."
        )
    else:
        task = read_draft(*sources[0])
        kept = {name: item for name, item in task.given.items() if name not in _NOT_REUSED}
        return Draft(kept | own.given, own.problems + task.problems)
    return Draft(own.given, [*own.problems, Problem(reuses.file, reuses.line, "error", message)])


def _duplicates(name: str, files: list[str]) -> Iterator[Problem]:
    for file in files[1:]:
        yield Problem(file, 1, "error", f"{files[0]} also defines `{name}`. Rename one of the two.")


def _doubts(built: _Built, named: Mapping[str, list[str]], now: float) -> Iterator[Problem]:
    """Triggers that will not fire. These are warnings, since a one-off that has run must stay valid."""
    task, (schedule, on) = built.entry.task, built.triggers
    if task and schedule:
        for once in task.schedule:
            if isinstance(once, Once) and next_slot([once], zone_named(task.timezone), now, now) is None:
                message = f"The time is in the past: {describe(once)}. Give a later one, or remove it."
                yield Problem(schedule.file, schedule.line, "warning", message)
    if task and on:
        for event in task.on:
            if event.startswith("task:") and (other := event.split(":")[1]) not in named:
                yield Problem(
                    on.file, on.line, "warning", f"There is no task `{other}` here. Check the name."
                )


def _with(entry: Entry, extra: list[Problem]) -> Entry:
    problems = tuple(sorted([*entry.problems, *extra]))
    return structs.replace(entry, task=None if has_errors(extra) else entry.task, problems=problems)
