"""The one shape into which every format is read."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import tzinfo
from pathlib import Path
from typing import NamedTuple

from craftd.config.importers.source import Record, Source
from craftd.config.schedules import parse_schedules
from craftd.core.errors import CraftError


class Moment(NamedTuple):
    now: float
    zone: tzinfo  # the machine's


class Timing(NamedTuple):
    schedule: tuple[str, ...] = ()  # in craftd's words
    zone: str = ""
    notes: tuple[str, ...] = ()


@dataclass
class Job:
    """There is no field for a command, a variable or a way out of the sandbox, so no file can bring one."""

    id: str  # the same each time that the source is read
    title: str
    prompt: str
    repos: tuple[Path, ...] = ()  # none for a personal task
    timing: Timing = field(default_factory=Timing)
    description: str = ""
    agent: str = ""
    model: str = ""
    effort: str = ""
    timeout: str = ""
    notify: str = ""
    threaded: bool = False  # its runs share a conversation
    in_checkout: bool = False  # it edited the user's own files
    paused: bool = False
    notes: list[str] = field(default_factory=list)  # what did not carry over


class Failure(NamedTuple):
    where: str
    error: CraftError


def timed(convert: Callable[[], Timing]) -> Timing:
    """A schedule that craftd cannot say leaves the task to be run by hand. It never becomes a near one."""
    try:
        timing = convert()
        parse_schedules(list(timing.schedule))
    except CraftError as error:
        return Timing(notes=(f"The schedule did not carry over, so write one. {error.message}",))
    return timing


def each(source: Source, items: Iterable[object], read: Callable[[Record], Job]) -> Iterator[Job | Failure]:
    """One bad job does not stop the rest."""
    for number, item in enumerate(items, 1):
        try:
            yield read(Record(item))
        except CraftError as error:
            yield Failure(f"{source.path}: job {number}", error)
