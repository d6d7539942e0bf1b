"""A task's schedule in GitHub's cron. What would mean something else there is refused or said."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from cronsim.cronsim import Field

from craftd.config.cron import normalise
from craftd.core.errors import CraftError
from craftd.core.schedule import Cron, Every, Once, Schedule, describe, slots
from craftd.core.task import Task
from craftd.core.window import DAY, Window

FLOOR = 5  # minutes; GitHub's shortest interval
PAST_THE_HOUR = 17  # GitHub delays and drops most runs at the start of an hour
COMPARED = 100  # slots of each schedule


class Line(NamedTuple):
    cron: str
    zone: str


def translate(task: Task, window: Window | None, here: str, now: float) -> tuple[list[Line], list[str]]:
    """The lines, and how they differ from the schedule. `here` is the machine's zone."""
    zone, lines, notes = task.timezone or here, list[Line](), list[str]()
    for schedule in task.schedule:
        own = schedule.zone or zone
        if window and own != zone:
            raise _refusal(schedule, f"its window {window} is in another zone", "Give both the same zone.")
        lines += (made := list(_lines(schedule, window, own)))
        notes += _differences(schedule, made, now)
        if made[0].zone != "UTC" and not (schedule.zone or task.timezone):
            notes.append(f"Its times are fixed to {here}, and no longer follow this machine's zone.")
    _check_gaps(lines, now)
    return lines, list(dict.fromkeys(notes))


def _lines(schedule: Schedule, window: Window | None, zone: str) -> Iterator[Line]:
    if isinstance(schedule, Once):
        raise _refusal(
            schedule, "its cron has no year, and would repeat", "Remove it, and dispatch it by hand."
        )
    if schedule.start or (isinstance(schedule, Cron) and schedule.stride):
        raise _refusal(schedule, "its cron cannot count from a date", "Name days of the week or the month.")
    minutes, dates = _cron(schedule) if isinstance(schedule, Cron) else _interval(schedule)
    if isinstance(schedule, Every) and not (schedule.days or window):
        zone = "UTC"  # an interval takes no notice of clock changes
    hours = defaultdict(list)
    for hour, within in itertools.groupby((it for it in minutes if _is_in(window, it)), lambda it: it // 60):
        hours[tuple(it % 60 for it in within)].append(hour)
    if not hours:
        raise _refusal(schedule, f"none of its times is in the window {window}", "Change one of the two.")
    for past, which in hours.items():
        yield Line(normalise(f"{_joined(past)} {_joined(which)} {dates}"), zone)


def _cron(cron: Cron) -> tuple[list[int], str]:
    """The minutes of a day, and the three fields that say on which days."""
    minute, hour, day, month, weekday = cron.expression.split()
    if re.search(r"[L#]", day + weekday):
        raise _refusal(
            cron, "its cron has no last or nth day", "Name plain days, and narrow them with `when`."
        )
    if "*" not in (day, weekday) and "*" in (day[0], weekday[0]):
        why = "it needs both day fields to match, and POSIX cron takes either"
        raise _refusal(cron, why, "Keep one of the two, and check the other with `when`.")
    times = itertools.product(Field.HOUR.parse(hour), Field.MINUTE.parse(minute))
    minutes = [h * 60 + m for h, m in times if isinstance(h, int) and isinstance(m, int)]
    return sorted(minutes), f"{day} {month} {weekday}"


def _interval(every: Every) -> tuple[list[int], str]:
    if every.period < FLOOR * 60:
        raise _refusal(every, f"it runs nothing more often than every {FLOOR} minutes", "Make it slower.")
    if every.period % 60 or DAY * 60 % every.period:
        remedy = "Use an interval that divides a day, or times such as `mondays at 9am`."
        raise _refusal(every, "its cron starts afresh each day, so the gaps would be uneven", remedy)
    step = int(every.period // 60)
    days = _joined(sorted((day + 1) % 7 for day in every.days)) or "*"
    return list(range(PAST_THE_HOUR % step, DAY, step)), f"* * {days}"


def _differences(schedule: Schedule, lines: list[Line], now: float) -> Iterator[str]:
    zone, said = ZoneInfo(lines[0].zone), f"`{describe(schedule)}`"
    if isinstance(schedule, Every):
        crons = " and ".join(f"`{line.cron}`" for line in lines)
        yield f"{said} keeps its pace but is tied to the clock, as {crons} in {zone}."
    elif "*" not in lines[0].cron.split()[2::2]:
        yield f"{said} runs when either day field matches, as in the POSIX cron that GitHub names."
    offsets = {datetime.fromtimestamp(now + month * 30 * 86_400, zone).utcoffset() for month in range(13)}
    at_night = any(Field.HOUR.parse(line.cron.split()[1]) & {23, 0, 1, 2, 3} for line in lines)
    if len(offsets) > 1 and at_night:
        yield f"When the clocks of {zone} go back, GitHub does not say if a repeated time runs once or twice."


def _check_gaps(lines: list[Line], now: float) -> None:
    """GitHub would also run a time twice that two lines share."""

    def instants(line: Line, after: float) -> Iterator[float]:
        return slots([Cron(line.cron)], ZoneInfo(line.zone), after, after)

    for index, line in enumerate(lines):
        first = list(itertools.islice(instants(line, now), COMPARED))
        close = [(line, line) for a, b in itertools.pairwise(first) if b - a < FLOOR * 60]
        for other in (*lines[:index], *lines[index + 1 :]):
            if any(next(instants(other, at - 1)) - at < FLOOR * 60 for at in first):
                close.append((line, other))
        if close:
            crons = " and ".join(dict.fromkeys(f"`{it.cron}`" for it in close[0]))
            message = f"GitHub runs nothing more often than every {FLOOR} minutes, and {crons} would."
            raise CraftError(message, "Space the times out.")


def _is_in(window: Window | None, minute: int) -> bool:
    return not window or window.contains(minute * 60, ZoneInfo("UTC"))


def _joined(numbers: Iterable[int]) -> str:
    return ",".join(map(str, numbers))


def _refusal(schedule: Schedule, why: str, remedy: str) -> CraftError:
    return CraftError(f"GitHub cannot keep the schedule `{describe(schedule)}`: {why}.", remedy)
