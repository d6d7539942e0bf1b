from datetime import datetime

import pytest

from craftd.config.clock import parse_window
from craftd.config.schedules import parse_schedules
from craftd.core.errors import CraftError
from craftd.core.schedule import Cron, Every, Once, Stride, describe

SPELLINGS = {
    (): ["manual"],
    (Cron("0 * * * *"),): ["hourly", "@hourly", "00 0-23 * * *", "0 */1 ? * *"],
    (Cron("0 0 * * *"),): ["daily", "@daily", "@midnight", "every day", "daily at 12am", "0 0 1 * 0-6"],
    (Cron("0 0 * * 0"),): ["weekly", "@weekly"],
    (Cron("0 0 1 * *"),): ["monthly", "@monthly"],
    (Cron("0 0 1 1 *"),): ["@yearly", "@annually", "0 0 1 jan *"],
    (Cron("0 3 * * 0"),): ["0 3 * * 0", "0 3 * * 7", "0 3 * * SUN", "00 03 * * 0,7", "sundays at 3"],
    (Cron("*/2 * * * *"),): ["0/2 * * * *", "*/2  *\t* * *"],
    (Cron("4-59/5 * * * *"),): ["4-59/5 * * * *", "4/5 * * * *"],
    (Cron("0 0 * * 1"),): ["weekly on monday", "every monday"],
    (Cron("0 9 * * 1"),): ["Every Monday 9:00 AM", "weekly on mon at 9 a.m.", "9am on mondays"],
    (Cron("0 9 * * 1-5"),): ["weekdays at 9am", "every weekday at 09:00", "mon-fri 9:00", "0 9 * * MON-FRI"],
    (Cron("0 12 * * 0,5,6"),): ["0 12 * * fri-sun", "fri to sun at noon", "fri, sat and sun at 12pm"],
    (Cron("0 9 * * 2,4"),): ["tues & thurs at 9", "every tuesday and thursday at 9am"],
    (Cron("0 7,13 * * *"),): [
        "daily 7:00, 13:00",
        "0 7,13 * * *",
        "0 7, 13 * * *",
        "every day at 7am and 1pm",
    ],
    (Cron("0 7 * * *"), Cron("30 13 * * *")): ["daily 7:00, 13:30", "30 13 * * *, 0 7 * * *"],
    (Cron("0 17 * * 5"), Cron("0 9 * * 1")): ["mon 9am, fri 5pm", "mon 9am; fri 5pm"],
    (Cron("30 17 * * *"),): ["17:30", "at 5:30pm", "17:30:00"],
    (Cron("0 3 * * *", "UTC"),): ["Daily at 3am UTC", "CRON_TZ=UTC 0 3 * * *", "0 3 * * * (GMT)"],
    (Cron("0 3 * * *", "America/New_York"),): ["daily at 3am America/New_York"],
    (Cron("0 9 15 * *"),): ["monthly on the 15th at 9am", "monthly on 15 at 9:00"],
    (Cron("0 0 15 * *"),): ["monthly on the 15", "monthly on 15"],
    (Cron("0 18 L * *"),): ["monthly on the last day at 18:00", "0 18 L * *"],
    (Cron("0 9 * * 1#2"),): ["0 9 * * mon#2"],
    (Cron("0 0 */2 * 1"),): ["0 0 */2 * mon"],
    (Cron("0 0 29 2 *"),): ["0 0 29 feb *"],
    (Every(1800),): ["@every 30m", "every 30 minutes", "every 0.5h"],
    (Every(14400),): ["every 4 hours", "every 4h UTC", "every 4h on mon-sun"],
    (Every(14400, (), "UTC", datetime(2031, 5, 5, 9, 30)),): [
        "every 4h from 2031-05-05 09:30 UTC",
        "every 4h UTC from 2031-05-05 09:30",
        "every 4 hours, starting 2031-05-05T12:30+03:00",
    ],
    (Cron("0 9 * * 1", "", datetime(2031, 5, 5), Stride(2, "week")),): [
        "every other week on monday at 9am from 2031-05-05",
        "every 2 weeks at 09:00 starting on 2031-05-05",
    ],
    (Cron("0 9 * * *", "", datetime(2031, 5, 5)),): ["daily at 9am from 2031-05-05"],
    (Every(1),): ["every 1s", "every second"],
    (Every(7200, (0, 1, 2, 3, 4)),): ["every 2h on weekdays"],
    (Once(datetime(2031, 5, 4, 9)),): [
        "2031-05-04T09:00",
        "2031-05-04 09:00:00",
        "once on 2031-05-04 at 9am",
    ],
    (Once(datetime(2031, 5, 4, 9), "UTC"),): [
        "2031-05-04T09:00Z",
        "2031-05-04T12:00+03:00",
        "2031-05-04 9:00 UTC",
    ],
}


@pytest.mark.parametrize(("text", "meaning"), [(text, key) for key in SPELLINGS for text in SPELLINGS[key]])
def test_every_spelling_in_any_case_gives_one_value(text, meaning):
    for cased in (text, text.upper(), text.lower(), text.title()):
        assert parse_schedules([cased]) == meaning
    assert all(map(describe, meaning))


def test_the_order_of_a_list_and_its_repeats_mean_nothing():
    assert parse_schedules(["hourly", "every 5m", "@hourly"]) == parse_schedules(["every 5m", "hourly"])


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("*/0 * * * *", "bad minute"),
        ("0 9 * * *1-5", "bad day-of-week"),
        ("*1-5", "not a schedule"),
        ("0 0 30 2 *", "never fires"),
        ("0 0 */31 2 1#5", "never fires"),
        ("0 9 * *", "4 fields"),
        ("0 0 9 * * *", "6 fields"),
        ("@reboot", "on: startup"),
        ("every 0s", "too often"),
        ("every 15", "not a duration"),
        ("15", "a time or an interval"),
        ("every 2h at 9am", "no time of day"),
        ("every 2 days at 9am", "which days or weeks"),
        ("every 7 days on mon at 9am from 2031-05-06", "falls on no day"),
        ("every 7 days at 9am mondays from 2031-05-06", "falls on no day"),
        ("every 2 days at 9am monthly from 2031-05-06", "falls on no day"),
        ("every 0 weeks on mon from 2031-05-05", "out of range"),
        ("2031-05-06 09:00 from 2031-05-05", "cannot have a start"),
        ("daily at 9am from 2031-05-05T00:00+02:00", "offset"),
        ("every 7d on monday", "may never fall"),
        ("every 2h on holidays", "does not name days"),
        ("daily at 25:00", "not a time of day"),
        ("daily at 13pm", "not a time of day"),
        ("daily at 1, 5pm", "am or pm"),
        ("mon, wed 9am, fri 5pm", "not a schedule"),
        ("daily at 9am Mars/Olympus", "not a time zone"),
        ("daily at 9am EST", "IANA"),
        ("daily at 9am PST", "IANA"),
        ("2031-02-30 09:00", "not a date"),
        ("daily " * 200, "longer than"),
    ],
)
def test_a_bad_schedule_says_why(text, reason):
    with pytest.raises(CraftError, match=reason):
        parse_schedules([text])


@pytest.mark.parametrize("text", ["22:00-07:00", "10PM to 7AM", "22 - 7", "22:00\u201307:00"])
def test_windows(text):
    assert str(parse_window(text)) == "22:00-07:00"


@pytest.mark.parametrize("text", ["night", "9:00-9:00", "1-5pm", "22:00-25:00"])
def test_an_unclear_window_is_refused(text):
    with pytest.raises(CraftError):
        parse_window(text)
