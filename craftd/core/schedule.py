"""When a task is due. Instants are epoch seconds; a `zone` of "" means the task's."""

import heapq
import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from datetime import datetime, time, timedelta, tzinfo
from typing import Literal
from zoneinfo import ZoneInfo

from cronsim import CronSim
from msgspec import Struct

from craftd.core.units import format_duration

DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
WEEKDAYS = (0, 1, 2, 3, 4)
WEEKEND = (5, 6)


class Stride(Struct, frozen=True):
    """One calendar day, or one run of seven, in every `count`."""

    count: int
    unit: Literal["day", "week"]

    def includes(self, days_since_start: int) -> bool:
        return days_since_start // (7 if self.unit == "week" else 1) % self.count == 0


class Cron(Struct, frozen=True, omit_defaults=True, tag="cron"):
    expression: str  # five fields, in the one spelling that the loader gives each meaning
    zone: str = ""
    start: datetime | None = None  # naive; there are no slots before it
    stride: Stride | None = None  # counted from the date of `start`


class Every(Struct, frozen=True, omit_defaults=True, tag="every"):
    period: float
    days: tuple[int, ...] = ()  # Monday is 0; empty for all. Only with a period of a day or less
    zone: str = ""
    start: datetime | None = None  # naive; the first slot, which takes the anchor's place


class Once(Struct, frozen=True, omit_defaults=True, tag="once"):
    at: datetime  # naive: a reading of the zone's clock
    zone: str = ""


Schedule = Cron | Every | Once


def next_slot(schedules: Sequence[Schedule], zone: tzinfo, anchor: float, after: float) -> float | None:
    """The first planned instant strictly after `after`. Intervals count from `anchor`."""
    return next(slots(schedules, zone, anchor, after), None)


def slots(schedules: Sequence[Schedule], zone: tzinfo, anchor: float, after: float) -> Iterator[float]:
    """Every planned instant after `after`, strictly rising."""
    for instant in heapq.merge(*(_instants(schedule, zone, anchor, after) for schedule in schedules)):
        if instant > after:
            yield instant
            after = instant


def describe(schedule: Schedule) -> str:
    match schedule:
        case Cron(expression):
            words = CronSim(expression, datetime.min).explain()
            for wrong, right in (("21th", "21st"), ("22th", "22nd"), ("23th", "23rd"), ("31th", "31st")):
                words = words.replace(wrong, right)
            if stride := schedule.stride:
                words = f"{words.removesuffix(' every day')}, every {stride.count} {stride.unit}s"
        case Every(period, days):
            words = f"Every {format_duration(period, exact=True)}{_on_days(days)}"
        case Once(at):
            words = f"Once, on {_moment(at)}"
    if not isinstance(schedule, Once) and schedule.start:
        words += f", from {_moment(schedule.start).removesuffix(' at 00:00')}"
    return f"{words} ({schedule.zone})" if schedule.zone else words


def _moment(at: datetime) -> str:
    return f"{at.date()} at {at.time().isoformat('seconds' if at.second else 'minutes')}"


def _on_days(days: tuple[int, ...]) -> str:
    named: dict[tuple[int, ...], str] = {(): "", WEEKDAYS: " on weekdays", WEEKEND: " on weekends"}
    return named.get(days, " on " + ", ".join(DAY_NAMES[day] for day in days))


def _instants(schedule: Schedule, zone: tzinfo, anchor: float, after: float) -> Iterator[float]:
    """In order, but possibly with repeats and starting a little early."""
    zone = ZoneInfo(schedule.zone) if schedule.zone else zone
    match schedule:
        case Cron(expression):
            # cronsim sees only naive times, so that clock changes are decided here, by one rule.
            readings = _readings(schedule, _earliest_reading(after, zone))
            if expression.split()[1] == "*":
                return _each_occurrence(readings, zone)
            return (_first_occurrence(reading, zone) for reading in readings)
        case Every(period, start=start):
            anchor = _first_occurrence(start, zone) - period if start else anchor
            return _intervals(schedule, zone, anchor, after)
        case Once(at):
            return iter([_first_occurrence(at, zone)])


def _readings(cron: Cron, after: datetime) -> Iterator[datetime]:
    if not (start := cron.start):
        return CronSim(cron.expression, after)
    readings, stride = CronSim(cron.expression, max(after, start - timedelta(seconds=1))), cron.stride
    return (it for it in readings if not stride or stride.includes((it.date() - start.date()).days))


def _intervals(every: Every, zone: tzinfo, anchor: float, after: float) -> Iterator[float]:
    while True:
        for step in itertools.count(max(1, int((after - anchor) // every.period))):
            instant = anchor + step * every.period
            if not every.days or datetime.fromtimestamp(instant, zone).weekday() in every.days:
                yield instant
            elif instant > after:
                break
        tomorrow = datetime.fromtimestamp(instant, zone).date() + timedelta(days=1)
        after = max(instant, _first_occurrence(datetime.combine(tomorrow, time()), zone) - 1)


def _occurrences(reading: datetime, zone: tzinfo) -> tuple[float, float]:
    """Equal as a rule, rising when the clock shows `reading` twice, falling when it skips it."""
    return reading.replace(tzinfo=zone, fold=0).timestamp(), reading.replace(tzinfo=zone, fold=1).timestamp()


def _earliest_reading(after: float, zone: tzinfo) -> datetime:
    """No later instant shows an earlier time than this, even if the clock is about to go back."""
    reading = datetime.fromtimestamp(after // 1, zone).replace(tzinfo=None)
    first, second = _occurrences(reading, zone)
    return reading - timedelta(seconds=second - first)


def _first_occurrence(reading: datetime, zone: tzinfo) -> float:
    """A time that the clock skips happens when the gap ends."""
    while True:
        first, second = _occurrences(reading, zone)
        if first <= second:
            return first
        reading = reading.replace(second=0) + timedelta(minutes=1)


def _each_occurrence(readings: Iterator[datetime], zone: tzinfo) -> Iterator[float]:
    """A job for every hour follows real time: it runs in both copies of a repeated hour."""
    repeats: deque[float] = deque()
    for reading in readings:
        first, second = _occurrences(reading, zone)
        while repeats and repeats[0] < first:
            yield repeats.popleft()
        if first <= second:
            yield first
        if first < second:
            repeats.append(second)
