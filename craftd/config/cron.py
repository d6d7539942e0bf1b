"""Cron expressions, checked and given one spelling for each meaning."""

import functools
import itertools
import re
from collections.abc import Collection
from datetime import datetime

from cronsim import CronSim, CronSimError
from cronsim.cronsim import Field

from craftd.core.errors import CraftError

_REMEDY = "The five fields are minute, hour, day of month, month and day of week, as in `30 6 * * 1-5`."
_FULL = {
    Field.MINUTE: range(60),
    Field.HOUR: range(24),
    Field.DAY: range(1, 32),
    Field.MONTH: range(1, 13),
    Field.DOW: range(7),
}
_LAST = {CronSim.LAST: "L", CronSim.LAST_WEEKDAY: "LW"}


def normalise(text: str) -> str:
    typed = text.upper().replace("?", "*").split()
    if len(typed) != 5:
        raise CraftError(f"`{text}` has {len(typed)} fields, where cron has five.", _REMEDY)
    try:
        minute, hour, day, month, weekday = map(_field, _FULL, typed)
    except CronSimError as error:
        raise CraftError(f"`{text}` has a {str(error).lower()}.", _REMEDY) from None
    day, weekday = _days(day, weekday, typed[2], typed[4])
    expression = f"{minute} {hour} {day} {month} {weekday}"
    if day != "*" and not _fires(f"{day} {month} {weekday}"):
        raise CraftError(f"`{text}` never fires, as there is no such date.", "Check the day and the month.")
    return expression


def on_weekday(expression: str, weekday: int) -> bool:
    """Whether it fires on that day of every week. Sunday is 0 or 7."""
    _, _, day, month, weekdays = expression.split()
    return day == month == "*" and weekday % 7 in Field.DOW.parse(weekdays)


def _days(day: str, weekday: str, typed_day: str, typed_weekday: str) -> tuple[str, str]:
    """Cron needs both day fields to match if one starts with a star, and otherwise either of them."""
    starred = typed_day[0] == "*", typed_weekday[0] == "*"
    if "*" in (day, weekday):
        return (day, weekday) if any(starred) else ("*", "*")
    return typed_day if starred[0] else day, typed_weekday if starred[1] else weekday


@functools.lru_cache(maxsize=1024)
def _fires(dates: str) -> bool:
    try:
        return next(CronSim(f"0 0 {dates}", datetime(2000, 1, 1)), None) is not None
    except CronSimError:
        return False


@functools.lru_cache(maxsize=1024)
def _field(field: Field, text: str) -> str:
    try:
        # In a range such as FRI-SUN, Sunday is the 7 and not the 0.
        items = field.parse(re.sub(r"(?<!SUN)-SUN", "-7", text))
    except (AssertionError, TypeError):  # cronsim's answer to a step on an odd term
        raise CronSimError(field.msg()) from None
    numbers = {item % 7 if field == Field.DOW else item for item in items if isinstance(item, int)}
    nth = [item for item in items if isinstance(item, tuple)]
    special = {f"{day % 7}L" if n == CronSim.LAST else f"{day % 7}#{n}" for day, n in nth}
    special |= {_LAST[number] for number in numbers & _LAST.keys()}
    if numbers >= set(_FULL[field]):
        return "*"
    return ",".join(_terms(numbers - _LAST.keys(), field) + sorted(special))


def _terms(numbers: Collection[int], field: Field) -> list[str]:
    ordered = sorted(numbers)
    # A leading star changes what a day field means, so only the others are written with a step.
    if len(ordered) > 3 and field not in (Field.DAY, Field.DOW) and (step := ordered[1] - ordered[0]) > 1:
        if ordered == list(_FULL[field][::step]):
            return [f"*/{step}"]
        if ordered == list(range(ordered[0], ordered[-1] + 1, step)):
            return [f"{ordered[0]}-{ordered[-1]}/{step}"]
    terms = []
    for _, pairs in itertools.groupby(enumerate(ordered), lambda pair: pair[1] - pair[0]):
        run = [str(number) for _, number in pairs]
        terms += [f"{run[0]}-{run[-1]}"] if len(run) > 2 else run
    return terms
