"""Each invariant holds for a sound history, and fails for each way of breaking it."""

import pytest

from tests.chaos import checks
from tests.chaos.checks import Record, Spending

RAN, MISSED = Record("a", 10, 10, 1, "succeeded"), Record("b", 12, 16, 3, "missed")
SPENT = Spending("goal", budget=1000, charged=1000, served=5, acted_on=4, crashes=1)
OWN = {"draft": "mine"}
# A check, what it accepts, and changes to that which it must refuse.
CASES = [
    (
        checks.every_slot_has_one_outcome,
        {"task": "t", "period": 2, "since": 9, "until": 17, "records": [RAN, MISSED]},
        [
            {"records": []},
            {"records": [MISSED]},
            {"until": 18},
            {"records": [RAN, MISSED, RAN._replace(id="twin")]},
            {"records": [RAN, MISSED._replace(first=14)]},
            {"records": [RAN._replace(status="running"), MISSED]},
        ],
    ),
    (
        checks.no_command_runs_twice,
        {"task": "t", "starts": [("a", 10)], "ends": {"a"}, "records": [RAN, MISSED]},
        [{"starts": [("a", 10), ("a", 10)]}, {"starts": [("a", 10), ("b", 12)]}, {"ends": set()}],
    ),
    (
        checks.no_edit_is_lost,
        {"made": {"one": "a", "two": "b"}, "findable": {"one"}, "taken": {"two"}},
        [{"findable": set()}, {"taken": set()}],
    ),
    (
        checks.no_spend_is_forgotten,
        {"it": SPENT},
        [
            {"it": SPENT._replace(charged=750, served=4)},
            {"it": SPENT._replace(crashes=0, budget=2000)},
            {"it": SPENT._replace(budget=750)},
        ],
    ),
    (
        checks.no_turn_is_miscounted,
        {"goal": "g", "limit": 3, "counted": 3, "witnessed": 3, "runs": 3},
        [{"counted": 2}, {"limit": 2}, {"runs": 2}],
    ),
    (checks.no_process_is_left, {"processes": []}, [{"processes": ["sleep 1000"]}]),
    (
        checks.the_checkout_is_whole,
        {"dirty": {"draft", "a", "b"}, "own_edits": OWN, "found": OWN, "unstaged": {"a", "b"}},
        [{"dirty": {"draft", "a"}}, {"unstaged": set()}, {"found": {}}],
    ),
    (checks.no_bug_is_logged, {"log": ["INFO fine"]}, [{"log": ["Traceback (most recent call last):"]}]),
]


@pytest.mark.parametrize(("check", "sound", "breaks"), CASES, ids=[case[0].__name__ for case in CASES])
def test_a_check_can_fail(check, sound, breaks):
    assert list(check(**sound)) == []
    assert [broken for broken in breaks if not list(check(**sound | broken))] == []
