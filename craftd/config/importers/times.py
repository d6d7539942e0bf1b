"""The kinds of schedule that several tools share, in craftd's words."""

from collections.abc import Iterable
from datetime import UTC, datetime, tzinfo

from craftd.config.clock import parse_zone
from craftd.config.cron import normalise
from craftd.config.importers.job import Moment, Timing
from craftd.core.errors import CraftError
from craftd.core.schedule import DAY_NAMES
from craftd.core.units import MAX_DURATION, format_duration

PASSED = "Its time has passed, so it has no schedule."


def zone(name: str) -> str:
    """An IANA name, from one of those or from Windows's."""
    from tzlocal.windows_tz import win_tz

    return name and parse_zone(win_tz.get(name, name))


def reading(instant: float, clock: tzinfo = UTC) -> datetime:
    if not 0 <= instant < 32e9:
        raise CraftError("One of its times is out of range.")
    return datetime.fromtimestamp(instant // 1, clock).replace(tzinfo=None)


def written(moment: datetime) -> str:
    return moment.isoformat(" ", "seconds" if moment.second else "minutes")


def day_names(days: Iterable[int]) -> str:
    """Monday is 0."""
    return ", ".join(DAY_NAMES[day][:3].lower() for day in sorted(set(days)))


def once(instants: Iterable[float | None], moment: Moment) -> Timing:
    known = [it for it in instants if it is not None]
    if not known:
        raise CraftError("It gives no time to run at.")
    to_come = tuple(f"{written(reading(it))} UTC" for it in known if it > moment.now)
    return Timing(to_come, notes=() if to_come else (PASSED,))


def every(milliseconds: int, anchor: float | None) -> Timing:
    if not 0 < milliseconds <= MAX_DURATION * 1000:
        raise CraftError(f"An interval cannot be {milliseconds} ms.")
    period = milliseconds / 1000
    words = f"every {format_duration(period, exact=True)}"
    if anchor is None:
        return Timing(
            (words,), notes=("The interval has no start on record, so it counts from when you enable it.",)
        )
    # craftd's dates begin in 1971, and an anchor of 0 is a way to line up with the clock.
    anchor += max(0, (366 * 86400 - anchor) // period + 1) * period
    return Timing((f"{words} from {written(reading(anchor))} UTC",))


def either_day(expression: str, *, by_spelling: bool) -> str:
    """A cron in which two restricted day fields match if either does, even when one starts with a star.

    A field is unrestricted if it names every day or, `by_spelling`, only if it is a bare star.
    """
    if len(fields := expression.split()) != 5:
        return normalise(expression)
    minute, hour, typed_day, month, typed_weekday = fields
    day = normalise(f"0 0 {typed_day} * *").split()[2]
    weekday = normalise(f"0 0 * * {typed_weekday}").split()[4]
    if by_spelling and "*" in (day, weekday) and not {typed_day, typed_weekday} & {"*", "?"}:
        day = weekday = "*"
    return normalise(f"{minute} {hour} {day} {month} {weekday}")
