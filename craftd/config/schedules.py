"""Schedules as people write them."""

import functools
import re
from datetime import UTC, datetime, timedelta

from msgspec import structs

from craftd.config import cron
from craftd.config.clock import TIME, check_halves, parse_time, parse_zone
from craftd.core.errors import CraftError
from craftd.core.schedule import DAY_NAMES, WEEKDAYS, WEEKEND, Cron, Every, Once, Schedule, Stride
from craftd.core.units import parse_duration

MAX_LENGTH = 500
MAX_STRIDE = 366

_REMEDY = "Write it like `weekdays at 9am`, `every 15m`, `30 6 * * 1-5` or `2031-05-04 09:00`."
_NAMED = {
    "hourly": "0 * * * *",
    "weekly": "0 0 * * 0",
    "every week": "0 0 * * 0",
    "yearly": "0 0 1 1 *",
    "annually": "0 0 1 1 *",
    "every year": "0 0 1 1 *",
}
_DAYS: dict[str, tuple[int, ...]] = {"weekday": WEEKDAYS, "workday": WEEKDAYS, "weekend": WEEKEND} | {
    name.lower()[:length]: (number,) for number, name in enumerate(DAY_NAMES) for length in (3, 4, 9)
}
_AND = r"(?: ?, ?(?:and )?| and | ?& ?)"
_DAY = rf"(?:{'|'.join(sorted(_DAYS, key=len, reverse=True))})s?\b"
_SPAN = rf"({_DAY})(?:(?: ?[-\u2013] ?| to | through )({_DAY}))?"
_TIMES = rf"(?:at )?({TIME}(?:{_AND}{TIME})*)"
_DAILY = ("", "daily", "every day", "each day", "everyday", "nightly")
_EVERY_DAY = tuple(range(7))
_STRIDE = r"every (\d+|other|second) (day|week)s?,? ((?:on|at) .+)"


def parse_schedules(items: list[str]) -> tuple[Schedule, ...]:
    """In a fixed order, so that reordering a list changes nothing."""
    found = {schedule for item in items for schedule in _parse(item)}
    return tuple(sorted(found, key=repr) if len(found) > 1 else found)


@functools.lru_cache(maxsize=1024)
def _parse(text: str) -> tuple[Schedule, ...]:
    if len(text) > MAX_LENGTH:
        raise CraftError(f"The schedule is longer than {MAX_LENGTH} characters.", "Make it a list.")
    try:
        return _single(*_split_zone(" ".join(text.split())))
    except CraftError:
        items = _split_list(text)
        if len(items) == 1:
            raise
        if any(re.fullmatch(rf"(every |on )?{_SPAN}", item.lower()) for item in items):
            raise  # `mon, wed 9am, fri 5pm` does not mean Monday at midnight
        return parse_schedules(items)


def _split_list(text: str) -> list[str]:
    """Several schedules on one line. The comma in `daily 7:00, 13:00` does not start a new one."""
    items: list[str] = []
    for part in re.split(r"\s*;\s*|,\s+", text):
        follows_time = items and re.search(rf"(^|\s){TIME}$", items[-1].lower())
        if follows_time and re.fullmatch(rf"{TIME}( \S+/\S+| utc)?", part.lower()):
            items[-1] += f", {part}"
        else:
            items.append(part.strip("\"'"))
    return items


def _split_zone(text: str) -> tuple[str, str]:
    if match := re.fullmatch(r"(?:CRON_)?TZ=(\S+) (.+)", text, re.IGNORECASE):
        return match[2].lower(), parse_zone(match[1])
    zone = r"[a-z]{2,}/[a-z][\w/+-]+|utc\S*?|gmt\S*?|z|(?!sat|oct)[a-z]{1,2}[sde]t"
    if match := re.fullmatch(rf"(.+?)(?: in)? \(?({zone})\)?(,? (?:from|starting) .+|)", text, re.IGNORECASE):
        return (match[1] + match[3]).lower(), parse_zone(match[2])
    return text.lower(), ""


def _single(text: str, zone: str) -> tuple[Schedule, ...]:
    text = text.removeprefix("@")
    if text in ("manual", "none", "never", ""):
        return ()
    if text == "reboot":
        raise CraftError("`@reboot` is an event, not a time.", "Use `on: startup`.")
    if match := re.fullmatch(r"(.+?),? (?:from|starting)(?: on)? (\d{4}-\d.*)", text):
        return _starting(match[1], _once(match[2], zone), zone)
    if re.fullmatch(_STRIDE, text):
        raise CraftError(
            f"`{text}` does not say which days or weeks count.",
            "End it with a date, as in `from 2031-05-05`.",
        )
    if text in _NAMED:
        return (Cron(_NAMED[text], zone),)
    if re.match(r"[\d*?][\d*?/,-]* [\d*?]", expression := text.replace(", ", ",")) and ":" not in text:
        return (Cron(cron.normalise(expression), zone),)
    if match := re.fullmatch(r"(?:once,? )?(?:on |at )?(\d{4}-\d.*)", text):
        return (_once(match[1], zone),)
    if match := re.fullmatch(r"every ([\d.].*?|second|minute|hour)(?: on (.+))?", text):
        return (_every(match[1], match[2], zone),)
    if match := re.fullmatch(r"hourly on (.+)", text):
        return (Cron(cron.normalise(f"0 * {_dates(match[1], text)}"), zone),)
    return _calendar(text, zone)


def _starting(text: str, start: Once, zone: str) -> tuple[Schedule, ...]:
    match = re.fullmatch(_STRIDE, text)
    found = _strided(match, start.at, zone) if match else _single(text, zone)
    repeating = [it for it in found if not isinstance(it, Once) and not it.start]
    if not repeating or len(repeating) != len(found):
        raise CraftError(f"`{text}` cannot have a start.", "Remove `from` and its date.")
    if start.zone != zone and not all(isinstance(it, Every) and not it.days for it in found):
        raise CraftError("Only a plain interval can start at a time with an offset.", "Name a zone instead.")
    return tuple(structs.replace(it, start=start.at, zone=start.zone) for it in repeating)


def _strided(match: re.Match[str], start: datetime, zone: str) -> tuple[Cron, ...]:
    """Every so many calendar days or weeks, which keeps its time of day when the clock changes."""
    stride = Stride(int(match[1]) if match[1].isdigit() else 2, "day" if match[2] == "day" else "week")
    if not 1 <= stride.count <= MAX_STRIDE:
        raise CraftError(f"`every {match[1]} {stride.unit}s` is out of range.", f"Use 1 to {MAX_STRIDE}.")
    when = match[3]
    if stride.unit == "week" and not re.search(_DAY, when):
        when = f"on {DAY_NAMES[start.weekday()].lower()} {when}"
    crons = _calendar(when, zone)
    # Checked here, as the search for a slot that never comes would not end.
    days = (start + timedelta(days) for days in range(7 * stride.count) if stride.includes(days))
    if not any(cron.on_weekday(crons[0].expression, day.isoweekday()) for day in days):
        raise CraftError(f"`{match[0]}` falls on no day of the week.", "Check the days and the start.")
    return tuple(structs.replace(it, stride=stride if stride.count > 1 else None) for it in crons)


def _once(text: str, zone: str) -> Once:
    try:
        if match := re.fullmatch(rf"(\S+) (?:at )?({TIME})", text):
            text = "{}T{:02}:{:02}".format(match[1], *divmod(parse_time(match[2]), 60))
        at = datetime.fromisoformat(text.upper()).replace(microsecond=0)
        if not 1970 < at.year < 3000:
            raise ValueError
    except ValueError:
        raise CraftError(f"`{text}` is not a date and time.", "Write it like 2031-05-04 09:00.") from None
    if at.tzinfo and zone:
        raise CraftError(f"`{text}` has both an offset and a zone.", "Keep one of them.")
    return Once(at.astimezone(UTC).replace(tzinfo=None), "UTC") if at.tzinfo else Once(at, zone)


def _every(length: str, on: str | None, zone: str) -> Every:
    if " at " in f"{length} {on}":
        raise CraftError(
            "An interval has no time of day.", "Name the days, as in `mon, thu at 9am`, or use cron."
        )
    period = parse_duration(f"1 {length}" if length.isalpha() else length)
    days = _weekdays(on) if on else _EVERY_DAY
    if period < 1:
        raise CraftError(f"`every {length}` is too often.", "The shortest interval is 1s.")
    if not days:
        raise CraftError(f"`{on}` does not name days.", "Write it like `on weekdays` or `on mon, thu`.")
    if days == _EVERY_DAY:
        return Every(period)
    if period > 86400:
        raise CraftError(f"`every {length}` may never fall on {on}.", f"Write it like `{on} at 9am`.")
    return Every(period, days, zone)


def _calendar(text: str, zone: str) -> tuple[Cron, ...]:
    """Days and times of day, in either order."""
    if match := re.fullmatch(rf"(.*?),?(?:^| )(?<!the )(?<! on ){_TIMES}", text):
        days, times = match[1], match[2]
    elif match := re.fullmatch(rf"{_TIMES} (.+)", text):
        times, days = match[1], match[2]
    else:
        days, times = text, "midnight"
    if not days and times.isdigit():
        raise CraftError(f"`{text}` could be a time or an interval.", _REMEDY)
    dates = _dates(days, text)
    readings = re.findall(TIME, times)
    check_halves(readings)
    hours: dict[int, list[str]] = {}
    for reading in readings:
        hour, minute = divmod(parse_time(reading), 60)
        if hour == 24:
            raise CraftError("`24:00` belongs to the next day.", "Write 00:00.")
        hours.setdefault(minute, []).append(str(hour))
    return tuple(
        Cron(cron.normalise(f"{minute} {','.join(hours[minute])} {dates}"), zone) for minute in hours
    )


def _dates(text: str, whole: str) -> str:
    """Cron's last three fields."""
    if text in _DAILY:
        return "* * *"
    if text in ("weekly", "every week"):
        return "* * 0"
    if match := re.fullmatch(
        r"(?:monthly|every month)(?: on (?:the )?(?:(\d+)(?:st|nd|rd|th)?|(last) day))?", text
    ):
        return f"{'L' if match[2] else match[1] or 1} * *"
    if days := _weekdays(re.sub(r"^(weekly |every week |daily )?(every |each |on )?", "", text)):
        return f"* * {','.join(str(day + 1) for day in days)}"
    raise CraftError(f"`{whole}` is not a schedule.", _REMEDY)


def _weekdays(text: str) -> tuple[int, ...]:
    """Empty if the text is anything but days of the week."""
    days: set[int] = set()
    for term in re.split(_AND, text):
        span = re.fullmatch(_SPAN, term)
        if not span:
            return ()
        first, last = (_DAYS.get(name) or _DAYS[name[:-1]] for name in (span[1], span[2] or span[1]))
        days.update(day % 7 for day in range(first[0], first[0] + (last[-1] - first[0]) % 7 + 1))
    return tuple(sorted(days))
