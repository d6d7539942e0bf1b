"""Which file each job becomes, and where. Nothing is written here."""

import hashlib
import itertools
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from craftd.config.folder import MAX_FILE, read_files
from craftd.config.importers.job import Failure, Job
from craftd.config.importers.render import Keys, one_line, render
from craftd.config.tasks import load
from craftd.core.errors import CraftError
from craftd.core.repo import Place
from craftd.core.task import Task
from craftd.core.text import head, slug

_ORIGIN = re.compile(rb"^# (Imported from \w+: .*?)\s*$", re.MULTILINE)


class Home(NamedTuple):
    """A folder that holds tasks/ and automations/."""

    folder: Path
    place: Place


class Planned(NamedTuple):
    state: Literal["new", "exists"]
    path: Path
    home: Home
    text: str = ""
    task: Task | None = None  # as the loader reads `text`
    notes: tuple[str, ...] = ()


class _Shelf:
    """The names that a folder has given out, and which of its files came from an import."""

    def __init__(self, home: Home) -> None:
        files = {
            name: data
            for name, data in read_files(*home).items()
            if re.fullmatch(r"(tasks|automations)/[^/]+", name)
        }
        self.names = {"readme", *(Path(name).stem.lower() for name in files)}
        self.origins = {mark[1]: name for name, data in files.items() if (mark := _ORIGIN.search(data))}

    def free(self, wanted: str) -> str:
        names = (wanted if number == 1 else f"{wanted}-{number}" for number in itertools.count(1))
        return next(name for name in names if name not in self.names)


def plan(
    tool: str, jobs: Iterable[Job | Failure], homes: Callable[[Job], list[Home | Failure]], now: float
) -> Iterator[Planned | Failure]:
    shelves: dict[Home, _Shelf] = {}
    seen: Counter[tuple[Home, str]] = Counter()
    for job in jobs:
        if isinstance(job, Failure):
            yield job
            continue
        digest = hashlib.sha256(ascii((job.title, job.prompt)).encode()).hexdigest()[:12]
        origin = f"Imported from {tool}: {json.dumps(head(one_line(job.id), 200) or digest)}"
        for home in homes(job):
            if isinstance(home, Failure):
                yield home
                continue
            seen[home, origin] += 1  # jobs that were copied by hand share an id
            mark = origin if seen[home, origin] == 1 else f"{origin} ({seen[home, origin]})"
            if home not in shelves:
                shelves[home] = _Shelf(home)
            try:
                yield _file(tool, job, mark, home, shelves[home], now)
            except CraftError as error:
                yield Failure(job.title or job.id, error)


def _file(tool: str, job: Job, origin: str, home: Home, shelf: _Shelf, now: float) -> Planned:
    if earlier := shelf.origins.get(origin.encode()):
        return Planned("exists", home.folder / earlier, home)
    name = shelf.free(_name(job))
    notes = tuple(head(one_line(it), 1000) for it in _notes(job, home))
    file, text = render(name, [origin, *notes], _keys(job, f"{tool}-{name}"), job.prompt)
    # A link that came with a clone could lead to a folder whose tasks the user trusts.
    if home.place != "personal" and any(it.is_symlink() for it in (home.folder, (home.folder / file).parent)):
        raise CraftError(f"The way to {home.folder / file} is a link.", "Make it a real folder.")
    try:
        data = text.encode()
    except UnicodeEncodeError:
        raise CraftError("Its prompt holds half of a Unicode character.", "Mend it in the source.") from None
    if len(data) > MAX_FILE:
        raise CraftError(f"Its task file would be larger than {MAX_FILE // 10**6} MB.", "Shorten the prompt.")
    entry = load({file: data}, home.place, now).entries[name]
    if not entry.task:
        raise CraftError(f"It does not make a valid task. {entry.problems[0].message}")
    shelf.names.add(name)
    return Planned("new", home.folder / file, home, text, entry.task, notes)


def _name(job: Job) -> str:
    """A title in another script has no letters that are safe in a branch's name."""
    latin = len(re.findall("[A-Za-z]", job.title)) >= 2
    return slug(job.title if latin else job.id.rpartition("/")[2]).strip("-")


def _keys(job: Job, thread: str) -> Keys:
    keys: Keys = {
        "title": head(one_line(job.title), 200),
        "description": head(one_line(job.description), 4000),
        "enabled": False,
        "schedule": list(job.timing.schedule),
        "timezone": job.timing.zone,
        "agent": job.agent,
        "model": one_line(job.model),
        "effort": one_line(job.effort),
        "thread": thread if job.threaded else "",
        "timeout": job.timeout,
        "notify": job.notify,
    }
    return {key: value for key, value in keys.items() if value not in ("", [])}


def _notes(job: Job, home: Home) -> Iterator[str]:
    if job.paused:
        yield "It was paused there."
    yield from job.timing.notes
    if job.in_checkout and home.place == "git":
        yield "It edited your checkout, and now works in a worktree. `workspace: project` changes that back."
    if home.place == "folder":
        yield "This folder is not a git repository, so the agent edits it in place."
    if home.place == "personal":
        yield "It is a personal task, which works in a scratch folder and sees none of your files."
    yield from job.notes
