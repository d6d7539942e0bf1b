"""An iCalendar recurrence rule (RFC 5545) as craftd's schedules."""

import itertools
import re
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo

from craftd.config.cron import normalise
from craftd.config.importers import times
from craftd.config.importers.job import Moment, Timing
from craftd.config.schedules import parse_schedules
from craftd.core.errors import CraftError
from craftd.core.schedule import slots

MAX_DATES = 100  # a rule that ends is written as its dates

_DAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
_RANGES = {
    "BYSECOND": range(60),
    "BYMINUTE": range(60),
    "BYHOUR": range(24),
    "BYMONTH": range(1, 13),
    "BYMONTHDAY": range(-1, 32),
    "BYSETPOS": range(-1, 6),
    "INTERVAL": range(1, 100_000),
    "COUNT": range(1, MAX_DATES + 1),
}


@dataclass
class _Rule:
    parts: dict[str, str]
    origin: datetime  # a reading of the rule's clock
    dated: bool  # whether the rule gave its own start
    leans: bool = False  # whether anything was taken from the start
    notes: list[str] = field(default_factory=list)

    @property
    def start(self) -> datetime:
        self.leans = True
        return self.origin

    @property
    def interval(self) -> int:
        return (self.numbers("INTERVAL") or [1])[0]

    def numbers(self, name: str) -> list[int]:
        items = self.parts[name].split(",") if name in self.parts else []
        if not all(re.fullmatch(r"[+-]?[0-9]{1,5}", it) and int(it) in _RANGES[name] for it in items):
            raise self.beyond(name)
        return sorted(set(map(int, items)))

    def weekdays(self) -> list[int]:
        """Monday is 0. Empty for every day."""
        names = set(self.parts["BYDAY"].split(",")) if "BYDAY" in self.parts else set()
        if not names <= set(_DAYS):
            raise self.beyond("BYDAY")
        return sorted(map(_DAYS.index, names))

    def refuse(self, *names: str) -> None:
        for name in self.parts.keys() & names:
            raise self.beyond(name)

    def beyond(self, name: str) -> CraftError:
        return CraftError(f"craftd has no way to say {name}={self.parts[name]} in this rule.")


def convert(text: str, made: float | None, moment: Moment) -> Timing:
    """A rule with no DTSTART counts from when its job was `made`, on the machine's clock."""
    dated = re.search(r"DTSTART(?:;VALUE=[\w-]+)?(?:;TZID=([^:]+))?[:=](\w+)", text, re.IGNORECASE)
    parts = _parts(text.replace(dated[0], "") if dated else text)
    named = parts.pop("TZID", "") or (dated and dated[1]) or ""
    zone = "UTC" if dated and dated[2].upper().endswith("Z") and not named else times.zone(named)
    clock = ZoneInfo(zone) if zone else moment.zone
    start = _stamp(dated[2], clock) if dated else times.reading(made or moment.now, clock).replace(second=0)
    rule = _Rule(parts, start, bool(dated))
    rule.refuse(*parts.keys() - {*_RANGES, "FREQ", "BYDAY", "WKST", "UNTIL"})
    if (rule.numbers("BYSECOND") or [start.second]) != [0]:
        rule.notes.append("It starts on the minute: the rule's seconds did not carry over.")
    rule.origin = start = start.replace(second=0)
    lines = _lines(rule)
    if parts.keys() & {"COUNT", "UNTIL"}:
        timing = times.once(_dates(rule, lines, clock, moment) or [0], moment)
    else:
        early = start.replace(tzinfo=clock).timestamp() > moment.now
        timing = Timing(tuple(_from(it, start) if early and " from " not in it else it for it in lines), zone)
    if rule.leans and not rule.dated:
        rule.notes.append(
            f"The rule has no start, so it counts from {times.written(start)}. Check its times."
        )
    return timing._replace(notes=(*timing.notes, *rule.notes))


def _parts(text: str) -> dict[str, str]:
    pairs = [it.partition("=") for it in re.split(r"(?i)RRULE:|\\n|[;\s]", text.replace(", ", ",")) if it]
    parts = {name.upper(): value.upper() for name, _, value in pairs}
    if "FREQ" not in parts or len(parts) != len(pairs):
        raise CraftError("`rrule` must be one rule, with a FREQ.")
    return parts


def _stamp(text: str, clock: tzinfo) -> datetime:
    try:
        moment = datetime.fromisoformat(text.upper())
        if not 1970 < moment.year < 3000:
            raise ValueError
    except ValueError:
        raise CraftError(f"`{text}` is not a date and time.") from None
    return (moment.astimezone(clock) if moment.tzinfo else moment).replace(tzinfo=None)


def _dates(rule: _Rule, lines: list[str], clock: tzinfo, moment: Moment) -> list[float]:
    count, until = rule.numbers("COUNT"), rule.parts.get("UNTIL")
    first = (rule.start if count else rule.origin).replace(tzinfo=clock).timestamp() - 1
    end = (
        _stamp(until + "T235959" * (len(until) == 8), clock).replace(tzinfo=clock).timestamp()
        if until
        else 32e9
    )
    instants = slots(parse_schedules(lines), clock, 0, first if count else max(first, moment.now))
    found = list(
        itertools.islice(itertools.takewhile(lambda it: it <= end, instants), *count or [MAX_DATES + 1])
    )
    if len(found) > MAX_DATES:
        raise rule.beyond("UNTIL")
    return found


def _lines(rule: _Rule) -> list[str]:
    frequency, interval = rule.parts["FREQ"], rule.interval
    if frequency in ("MONTHLY", "YEARLY"):
        return [_monthly(rule, interval * (12 if frequency == "YEARLY" else 1))]
    rule.refuse("BYSETPOS")
    if frequency == "WEEKLY":
        return _weekly(rule)
    if frequency == "DAILY":
        return [_daily(rule, interval)]
    if frequency in ("HOURLY", "MINUTELY"):
        return _within_days(rule, interval * (60 if frequency == "HOURLY" else 1))
    raise rule.beyond("FREQ")


def _within_days(rule: _Rule, step: int) -> list[str]:
    """Every `step` minutes. One that fits the day, or whole days, keeps to the clock."""
    hourly, minutes, hours = rule.parts["FREQ"] == "HOURLY", rule.numbers("BYMINUTE"), rule.numbers("BYHOUR")
    if hourly and step % 1440 == 0 and not (hours and rule.dated):
        return [_daily(rule, step // 1440)]
    if 1440 % step == 0 and (step % 60 == 0 or 60 % step == 0):
        apart = max(step // 60, 1)
        phase = 0 if apart == 1 else hours[0] if hours and not rule.dated else rule.start.hour
        hours = [it for it in hours or range(24) if (it - phase) % apart == 0]
        if not (hourly and minutes):
            phase = minutes[0] if minutes and not rule.dated else rule.start.minute
            minutes = [it for it in minutes or range(60) if (it - phase) % min(step, 60) == 0]
        if not hours or not minutes:
            raise rule.beyond("INTERVAL")
        return [_cron(rule, minutes, hours, rule.weekdays())]
    rule.refuse("BYHOUR", "BYMONTH", "BYMONTHDAY", *([] if hourly else ["BYMINUTE"]))
    rule.notes.append("The interval counts real time, so it moves on the clock when daylight saving changes.")
    days = f" on {times.day_names(rule.weekdays())}" if rule.weekdays() else ""
    firsts = (rule.start.replace(minute=it) for it in minutes or [rule.start.minute])
    words = f"every {step // 60}h{days}" if hourly else f"every {step}m{days}"
    return [_from(words, it if it >= rule.start else it + timedelta(minutes=step)) for it in firsts]


def _daily(rule: _Rule, count: int) -> str:
    if count == 1:
        return _cron(rule, *_clock(rule), rule.weekdays())
    days = f" on {times.day_names(rule.weekdays())}" if 0 < len(rule.weekdays()) < 7 else ""
    return _from(f"every {count} days{days} at {_times(rule)}", rule.start)


def _weekly(rule: _Rule) -> list[str]:
    days = rule.weekdays() or [rule.start.weekday()]
    if rule.interval == 1:
        return [_cron(rule, *_clock(rule), days)]
    if rule.parts.get("WKST", "MO") not in _DAYS:
        raise rule.beyond("WKST")
    # Each day has its own line and first date, so it does not matter on which day a week begins.
    begins, lines = _DAYS.index(rule.parts.get("WKST", "MO")), []
    for day in days:
        ahead = (day - begins) % 7 - (rule.start.weekday() - begins) % 7
        first = datetime.combine(rule.start.date(), time()) + timedelta(ahead % (7 * rule.interval))
        words = f"every {rule.interval} weeks on {times.day_names([day])} at {_times(rule)}"
        lines.append(_from(words, max(first, rule.start)))
    return lines


def _monthly(rule: _Rule, step: int) -> str:
    """Every `step` months."""
    months, yearly = rule.numbers("BYMONTH"), rule.parts["FREQ"] == "YEARLY"
    if 12 % step:
        raise rule.beyond("INTERVAL")
    if yearly:
        rule.refuse("BYSETPOS", *([] if months else ["BYDAY", "BYMONTHDAY"]))
        months = months or [rule.start.month]
    elif step > 1:
        months = [it for it in months or range(1, 13) if (it - rule.start.month) % step == 0]
        if not months:
            raise rule.beyond("BYMONTH")
    (minutes, hours), (day, weekday) = _clock(rule), _in_month(rule)
    if len(minutes) * len(hours) > 1:
        rule.refuse("BYSETPOS")
    return normalise(f"{_field(minutes)} {_field(hours)} {day} {_field(months)} {weekday}")


def _in_month(rule: _Rule) -> tuple[str, str]:
    """Cron's day of the month and day of the week."""
    if "BYDAY" not in rule.parts:
        rule.refuse("BYSETPOS")
        return _field(rule.numbers("BYMONTHDAY") or [rule.start.day]), "*"
    rule.refuse("BYMONTHDAY")
    terms = rule.parts["BYDAY"].split(",")
    if places := rule.numbers("BYSETPOS"):
        if places == [-1] and rule.weekdays() == [0, 1, 2, 3, 4]:
            return "LW", "*"
        if len(rule.weekdays()) > 1:
            raise rule.beyond("BYSETPOS")
        terms = [f"{place}{terms[0]}" for place in places]
    found = [re.fullmatch(rf"\+?([1-5]|-1)?({'|'.join(_DAYS)})", term) for term in terms]
    if None in found:
        raise rule.beyond("BYDAY")
    marks = {None: "", "-1": "L"}
    return "*", ",".join(f"{_DAYS.index(it[2]) + 1}{marks.get(it[1], f'#{it[1]}')}" for it in found if it)


def _clock(rule: _Rule) -> tuple[list[int], list[int]]:
    return rule.numbers("BYMINUTE") or [rule.start.minute], rule.numbers("BYHOUR") or [rule.start.hour]


def _times(rule: _Rule) -> str:
    rule.refuse("BYMONTH", "BYMONTHDAY")
    minutes, hours = _clock(rule)
    return " and ".join(f"{hour:02}:{minute:02}" for hour in hours for minute in minutes)


def _cron(rule: _Rule, minutes: list[int], hours: list[int], weekdays: list[int]) -> str:
    if 0 < len(weekdays) < 7:
        rule.refuse("BYMONTHDAY")  # the rule needs both to match, where cron needs either
    days = [day + 1 for day in weekdays if len(weekdays) < 7]
    return normalise(
        " ".join(map(_field, (minutes, hours, rule.numbers("BYMONTHDAY"), rule.numbers("BYMONTH"), days)))
    )


def _field(numbers: list[int]) -> str:
    return ",".join("L" if it == -1 else str(it) for it in numbers) or "*"


def _from(words: str, start: datetime) -> str:
    return f"{words} from {times.written(start).removesuffix(' 00:00')}"
