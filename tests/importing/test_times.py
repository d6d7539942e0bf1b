"""An imported schedule gives the times that its source gives, as worked out by other means."""

import itertools
import random
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from dateutil.rrule import rrulestr

from craftd.core.schedule import Cron, slots
from tests.importing.sources import HELSINKI, NOW, claude, codex, dotcraft, openclaw, planned

ZONES = ["UTC", "Europe/Helsinki", "America/New_York", "Australia/Lord_Howe", "Asia/Kolkata"]
DAYS = ["MO", "TU", "WE", "TH", "FR", "SA", "SU"]
CHANGES = [
    datetime(2031, *day, tzinfo=UTC).timestamp() for day in ((3, 8), (3, 29), (4, 4), (10, 25), (11, 1))
]


def instants(item, after, machine):
    zone = ZoneInfo(item.task.timezone) if item.task.timezone else machine
    return slots(item.task.schedule, zone, 12345, after)


def upcoming(item, after=NOW, count=40):
    return list(itertools.islice(instants(item, after, HELSINKI), count))


def happenings(reading, zone):
    """Each instant at which the clock shows this: none in a gap, two in a repeated hour."""
    both = {reading.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1)}
    return sorted(it for it in both if datetime.fromtimestamp(it, zone).replace(tzinfo=None) == reading)


def firings(reading, zone, every_hour):
    """Tools differ on a time that the clock skips or repeats. This is the rule that craftd documents."""
    if every_hour:
        return happenings(reading, zone)
    later = (happenings(reading + timedelta(minutes=it), zone) for it in itertools.count())
    return next(filter(None, later))[:1]


def agree(item, readings, zone, after, count=40, machine=HELSINKI):
    every_hour = any(isinstance(it, Cron) and it.expression.split()[1] == "*" for it in item.task.schedule)
    theirs = (it for reading in readings for it in firings(reading, zone, every_hour) if it > after)
    # A repeated hour comes out of order, so more are taken than are compared.
    wanted = sorted(set(itertools.islice(theirs, count + 15)))[:count]
    assert list(itertools.islice(instants(item, after, machine), count)) == wanted, item.text
    return len(wanted)


def some(dice, items, most=3):
    return ",".join(map(str, dice.sample(list(items), dice.randint(1, most))))


def random_rule(dice):
    hours, minutes, days = some(dice, range(24)), some(dice, range(60), 2), some(dice, DAYS, 7)
    clock = [f"BYHOUR={hours}", f"BYMINUTE={minutes}"]
    dates = [
        f"BYMONTHDAY={some(dice, [-1, 1, 15, 28])}",
        f"BYDAY={dice.choice([1, 3, -1])}{dice.choice(DAYS)}",
    ]
    frequency, intervals, parts = dice.choice(
        [
            ("WEEKLY", [1, 2, 3], [f"BYDAY={days}", f"WKST={dice.choice(DAYS)}", *clock]),
            ("WEEKLY", [1, 2], [f"BYDAY={days}", *clock, "COUNT=9"]),
            ("DAILY", [1, 2, 3, 10], [f"BYDAY={days}", *clock]),
            ("DAILY", [1, 3], [clock[0], "UNTIL=20310401T120000"]),
            ("HOURLY", [1, 2, 3, 4, 6, 8, 12, 24, 48], [f"BYDAY={days}", clock[1]]),
            ("HOURLY", [1], clock),
            ("MINUTELY", [5, 15, 30, 60, 120], [f"BYDAY={days}"]),
            ("MONTHLY", [1, 2, 3, 6], [dice.choice(dates), *clock]),
            ("MONTHLY", [1], [dice.choice(["BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1", "BYDAY=TU;BYSETPOS=2"])]),
            ("YEARLY", [1], [f"BYMONTH={some(dice, range(1, 13))};{dice.choice(dates)}", *clock]),
        ]
    )
    kept = [it for it in parts if dice.random() < 0.8]
    return ";".join([f"FREQ={frequency}", f"INTERVAL={dice.choice(intervals)}", *kept])


def test_a_recurrence_rule_gives_the_times_that_dateutil_does(tmp_path):
    dice, compared = random.Random(1), 0
    for _ in range(120):
        rule, zone = random_rule(dice), ZoneInfo(dice.choice(ZONES))
        after = NOW if "COUNT" in rule or "UNTIL" in rule else dice.choice(CHANGES)
        start = datetime.fromtimestamp(after + dice.randint(-9, 3) * 86400).replace(
            hour=dice.randint(5, 23), minute=dice.randrange(60)
        )
        if dice.random() < 0.5:
            machine, fields = HELSINKI, {"rrule": f"DTSTART;TZID={zone}:{start:%Y%m%dT%H%M%S}\nRRULE:{rule}"}
        else:
            made = int(start.replace(tzinfo=zone).timestamp() * 1000) + 17_250
            machine, fields = zone, {"rrule": dice.choice(["", "RRULE:"]) + rule, "created_at": made}
        (item,) = planned("codex", tmp_path, codex(**fields), machine, after)
        compared += agree(item, rrulestr(rule, dtstart=start), zone, after, machine=machine)
    assert compared > 3000


@pytest.mark.parametrize(
    "rule", ["HOURLY;INTERVAL=5;BYMINUTE=5,40", "HOURLY;INTERVAL=7;BYDAY=MO,SA", "MINUTELY;INTERVAL=45"]
)
def test_a_rule_that_does_not_fit_the_day_counts_real_time_and_says_so(tmp_path, rule):
    text = f"DTSTART:20310227T101500Z\nRRULE:FREQ={rule}"
    (item,) = planned("codex", tmp_path, codex(rrule=text))
    assert upcoming(item) == [
        it.timestamp() for it in rrulestr(text).xafter(datetime.fromtimestamp(NOW, UTC), 40)
    ]
    assert any("real time" in note for note in item.notes)


@pytest.mark.parametrize("zone", ZONES[1:4])
@pytest.mark.parametrize(
    "rule", ["DAILY;BYHOUR=1,2,3;BYMINUTE=15,45", "HOURLY;BYMINUTE=45", "HOURLY;INTERVAL=2"]
)
def test_a_time_that_the_clock_skips_or_repeats_follows_craftds_rule(tmp_path, rule, zone):
    for after in (*CHANGES, datetime(2031, 10, 4, tzinfo=UTC).timestamp()):
        start = datetime.fromtimestamp(after - 86400, UTC).replace(tzinfo=None)
        (item,) = planned(
            "codex", tmp_path, codex(rrule=f"DTSTART;TZID={zone}:{start:%Y%m%dT%H%M%S}\nFREQ={rule}")
        )
        assert agree(item, rrulestr(f"FREQ={rule}", dtstart=start), ZoneInfo(zone), after) == 40


def random_field(dice, low, high):
    first, last = sorted(dice.sample(range(low, high + 1), 2))
    step, values = dice.randint(1, 3), dice.sample(range(low, high + 1), 2)
    return dice.choice(
        [
            ("*", range(low, high + 1)),
            (f"*/{step}", range(low, high + 1, step)),
            (f"{low}-{high}", range(low, high + 1)),
            (f"{first}-{last}/{step}", range(first, last + 1, step)),
            (f"{values[0]},{values[1]}", sorted(values)),
        ]
    )


def cron_readings(fields, is_open, after):
    """Either day field may match, unless one of them is open."""
    _, hours, days, _, weekdays = (values for _, values in fields)
    needed = all if is_open(*fields[2], 31) or is_open(*fields[4], 7) else any
    for day in (date.fromtimestamp(after) + timedelta(it) for it in itertools.count(-2)):
        if needed([day.day in days, day.isoweekday() % 7 in weekdays]):
            yield from (datetime.combine(day, time(hour, fields[0][1])) for hour in hours)


@pytest.mark.parametrize("tool", ["claude", "openclaw"])
def test_a_cron_keeps_its_own_tools_rule_for_the_two_day_fields(tmp_path, tool):
    dice = random.Random(2)
    for _ in range(60):
        minute, zone, after = dice.randrange(60), ZoneInfo(dice.choice(ZONES)), dice.choice(CHANGES)
        hour = dice.choice([random_field(dice, 0, 23), ("9", [9]), ("9", [9])])
        fields = [(str(minute), minute), hour, random_field(dice, 1, 31), ("*", ()), random_field(dice, 0, 6)]
        cron = " ".join(text for text, _ in fields)
        if tool == "claude":
            machine, files = zone, claude({"cron": cron})
            readings = cron_readings(fields, lambda text, values, full: len(values) == full, after)
        else:
            expression = dice.choice(["", "0 "]) + cron
            machine, files = HELSINKI, openclaw({"schedule": {"expr": expression, "tz": zone.key}})
            readings = cron_readings(fields, lambda text, values, full: text == "*", after)
        (item,) = planned(tool, tmp_path, files, machine)
        assert agree(item, readings, zone, after, machine=machine) == 40


def test_an_interval_keeps_its_anchor_whenever_it_is_enabled(tmp_path):
    dice = random.Random(3)
    for _ in range(30):
        period = dice.choice([90, 1800, 5 * 3600, 86400, 14 * 86400])
        anchor, after = dice.choice([0, int(NOW) + dice.randint(-(10**7), 10**7)]), dice.choice(CHANGES)
        every = {"kind": "every", "everyMs": period * 1000}
        tool, files = dice.choice(
            [
                (
                    "openclaw",
                    openclaw({"schedule": every | {"anchorMs": anchor * 1000}, "createdAtMs": 5000}),
                ),
                ("openclaw", openclaw({"schedule": every, "createdAtMs": anchor * 1000})),
                (
                    "dotcraft",
                    dotcraft(schedule=every, nextRunAt=datetime.fromtimestamp(anchor, UTC).isoformat()),
                ),
            ]
        )
        (item,) = planned(tool, tmp_path, files)
        first = anchor if anchor > after else after + period - (after - anchor) % period
        assert upcoming(item, after) == [first + period * step for step in range(40)], item.text


@pytest.mark.parametrize(
    ("schedule", "zone", "rule"),
    [
        ({"kind": "daily", "timeZone": "Pacific Standard Time"}, "America/Los_Angeles", "DAILY"),
        ({"kind": "weekdays", "timeZone": "Asia/Shanghai"}, "Asia/Shanghai", "DAILY;BYDAY=MO,TU,WE,TH,FR"),
        (
            {"kind": "weekly", "days": [7, 1], "timeZone": "Europe/Paris"},
            "Europe/Paris",
            "WEEKLY;BYDAY=SU,MO",
        ),
        ({"kind": "daily"}, "UTC", "DAILY"),
    ],
)
def test_dotcrafts_calendar(tmp_path, schedule, zone, rule):
    (item,) = planned("dotcraft", tmp_path, dotcraft(schedule=schedule | {"hour": 0, "minute": 5}))
    assert (
        agree(item, rrulestr(f"FREQ={rule}", dtstart=datetime(2031, 1, 1, 0, 5)), ZoneInfo(zone), NOW) == 40
    )


@pytest.mark.parametrize(
    ("tool", "files"),
    [
        ("claude", claude({"cron": "30 12 4 5 *", "recurring": False, "createdAt": NOW * 1000})),
        ("openclaw", openclaw({"schedule": {"kind": "at", "at": "2031-05-04T09:30:00"}})),
        ("openclaw", openclaw({"schedule": {"atMs": 1935653400000}})),
        ("openclaw", openclaw({"schedule": {"at": 1935653400}})),
        ("dotcraft", dotcraft(schedule={"kind": "at", "at": "2031-05-04T17:30:00.0000000+08:00"})),
        ("codex", codex(rrule="DTSTART:20310504T093000Z\nRRULE:FREQ=DAILY;COUNT=1")),
    ],
)
def test_a_one_off_happens_once_and_a_past_one_never(tmp_path, tool, files):
    (item,) = planned(tool, tmp_path, files)
    assert upcoming(item) == [datetime(2031, 5, 4, 9, 30, tzinfo=UTC).timestamp()]
    (late,) = planned(tool, tmp_path, files, now=NOW + 100 * 86400)
    assert (late.task.schedule, "Its time has passed, so it has no schedule." in late.notes) == ((), True)


@pytest.mark.parametrize(
    ("tool", "files", "reason"),
    [
        ("codex", codex(rrule="FREQ=MONTHLY;BYDAY=FR;BYMONTHDAY=13"), "BYMONTHDAY=13"),
        ("codex", codex(rrule="FREQ=MONTHLY;INTERVAL=5"), "INTERVAL=5"),
        ("codex", codex(rrule="FREQ=YEARLY;BYWEEKNO=20"), "BYWEEKNO"),
        ("codex", codex(rrule="FREQ=HOURLY;INTERVAL=5;BYHOUR=9,10"), "BYHOUR"),
        ("codex", codex(rrule="FREQ=DAILY;UNTIL=20390101"), "UNTIL"),
        ("codex", codex(rrule="FREQ=DAILY;INTERVAL=0"), "INTERVAL=0"),
        ("codex", codex(rrule="RRULE:FREQ=DAILY\nEXDATE:20310505T090000Z"), "EXDATE"),
        ("codex", codex(rrule="RRULE:FREQ=DAILY\nRRULE:FREQ=WEEKLY"), "one rule"),
        ("claude", claude({"cron": "0 9 30 2 *"}), "never fires"),
        ("openclaw", openclaw({"schedule": {"expr": "*/10 * * * * *"}}), "6 fields"),
        ("openclaw", openclaw({"schedule": {"expr": "0 9 1 * +MON"}}), "both"),
        ("openclaw", openclaw({"schedule": {"expr": "0 9 * * *", "tz": "Mars/Olympus"}}), "time zone"),
        ("openclaw", openclaw({"schedule": {"kind": "every", "everyMs": 10}}), "too often"),
        ("openclaw", openclaw({"schedule": {"kind": "at", "atMs": 1e300}}), "not a time"),
        ("dotcraft", dotcraft(schedule={"kind": "weekly", "days": [0], "hour": 9, "minute": 0}), "Monday"),
    ],
)
def test_a_schedule_that_cannot_be_said_is_left_out_and_named(tmp_path, tool, files, reason):
    (item,) = planned(tool, tmp_path, files)
    assert item.task.schedule == ()
    assert "did not carry over" in item.notes[0]
    assert reason in item.notes[0]
