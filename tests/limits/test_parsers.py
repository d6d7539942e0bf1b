"""Whatever the text, a parser gives a value that works or a refusal, and what was written reads back."""

import contextlib
import itertools
import json
import tomllib
from zoneinfo import ZoneInfo

import msgspec
import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from craftd.config.hooks import load_hooks
from craftd.config.keys import TABLE
from craftd.config.plan import dump_plan, parse_plan, plan_in
from craftd.config.schedules import parse_schedules
from craftd.core import prompt, schedule, toml, units
from craftd.core.errors import CraftError
from craftd.core.plan import Plan, Step
from craftd.store.sidecars import Sidecar
from tests.config.loading import NOW, loaded, task


def strung(pieces, most=10):
    """Text made of the pieces that a grammar cares about, and now and then of anything."""
    known = st.sampled_from(pieces)
    return st.lists(st.one_of(known, known, known, st.text(max_size=2)), max_size=most).map("".join)


NUMBERS = ["0", "1", "7", "12", "24", "31", "60", "1.5", ".", "9" * 15, "9" * 5000, "²", "٣", "1e9", "-1"]
UNITS = [*NUMBERS, " ", ",", "_", "ms", "s", "m", "h", "d", "w", "k", "GiB", " and "]
TIMES = [
    *NUMBERS,
    *("every ", "daily ", "weekdays ", "mon", "-fri", " at ", " on ", "9am", "17:30", "24:00", "noon", "15m"),
    *("* ", "*/5 ", "0 ", "30 2 ", "L ", "1-5", "#2", "/0", "@daily", "monthly on the ", "31st", "last day"),
    *(
        "2027-03-14",
        "T02:30",
        "9999-12-31T23:59",
        "0001-01-01T00:00",
        "+23:59",
        "Z",
        " UTC",
        " Europe/Berlin",
    ),
    *("TZ=", "../", ", ", "; ", " ", "-", "* * * * *", "0 0 ", "* * "),
]
YAML = [
    *(
        "[",
        "]",
        "{",
        "}",
        '"',
        "'",
        ",",
        ": ",
        " #",
        "\n  ",
        "\n  - ",
        "|",
        ">-",
        "|9",
        "\\",
        "&a ",
        "*a",
        "!!",
    ),
    *(
        '"\\ud800"',
        '"\\UFFFFFFFF"',
        '"\\0"',
        "\t",
        "\x85",
        "\u2028",
        "a",
        "A=1",
        "**/",
        "true",
        "task:",
        "!",
        "1h",
    ),
]
KEYS = st.sampled_from(sorted(TABLE.keys))
VALUES = strung(YAML, 6) | strung(TIMES, 4)
JSON = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.dates() | VALUES,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=3,
)


def holds_up(files):
    found = loaded(files)
    for entry in found.entries.values():
        assert entry.task or any(it.severity == "error" for it in entry.problems)
        # The ledger and the socket must be able to carry both.
        assert msgspec.json.decode(msgspec.json.encode(entry.task), type=type(entry.task)) == entry.task
        msgspec.json.encode([str(it) for it in entry.problems])


@given(st.lists(st.tuples(KEYS, VALUES), max_size=2))
def test_any_front_matter_gives_a_task_or_a_problem(pairs):
    holds_up({"tasks/a.md": "".join(["---\n", *(f"{key}: {it}\n" for key, it in pairs), "---\nGo.\n"])})


@given(st.dictionaries(KEYS, JSON, max_size=2), st.binary(max_size=20))
def test_any_automation_or_config_does_too(table, junk):
    text = tomli_w.dumps(table)
    holds_up({"automations/a.toml": f"{text}", "tasks/b.md": junk})
    holds_up({"automations/a.toml": tomli_w.dumps({"prompt": "Go."} | table), "config.toml": text})


@given(st.text(st.characters(categories=("L", "N", "P", "S"), include_characters=" "), min_size=1))
def test_a_quoted_command_reads_back(text):
    command = f"echo {text}".strip()
    for quoted in (json.dumps(command, ensure_ascii=False), "'" + command.replace("'", "''") + "'"):
        assert task(f"verify: {quoted}").verify == command


@given(strung(TIMES, 6), st.sampled_from(["UTC", "America/New_York", "Australia/Lord_Howe"]))
def test_any_schedule_is_refused_or_has_rising_slots_and_words(text, zone):
    with contextlib.suppress(CraftError):
        parsed = parse_schedules([text])
        slots = [NOW, *itertools.islice(schedule.slots(parsed, ZoneInfo(zone), NOW, NOW), 3)]
        assert slots == sorted(set(slots))
        assert all(map(schedule.describe, parsed))


@given(strung(UNITS, 5))
def test_any_amount_is_refused_or_in_range(text):
    for parse in (units.parse_duration, units.parse_tokens, units.parse_size):
        with contextlib.suppress(CraftError):
            assert 0 <= parse(text) < 2**53


@given(st.integers(0, units.MAX_DURATION * 1000), st.integers(0, 10**12))
def test_amounts_read_back(milliseconds, tokens):
    seconds = milliseconds / 1000
    assert units.parse_duration(units.format_duration(seconds, exact=True)) == seconds
    assert units.parse_tokens(f"{tokens:,}") == tokens
    assert units.parse_tokens(units.format_tokens(tokens)) == pytest.approx(tokens, rel=0.0051)


STEP_KEYS = st.sampled_from(
    ["id", "prompt", "run", "needs", "minutes", "verify", "protect", "budget", "agent"]
)


@given(st.lists(st.dictionaries(STEP_KEYS, JSON | st.sampled_from("012"), max_size=2), max_size=3))
def test_any_plan_is_refused_or_can_be_ordered_and_saved(tables):
    steps = [{"id": str(n), "prompt": "Go."} | table for n, table in enumerate(tables)]
    try:
        plan = parse_plan(tomli_w.dumps({"step": steps}))
    except CraftError:
        return
    assert len(plan.by_urgency()) == len(steps)
    assert msgspec.json.decode(msgspec.json.encode(plan), type=Plan) == plan
    assert [it.id for it in parse_plan(dump_plan(plan)).steps] == [it.id for it in plan.steps]


@given(strung(['"', "'", '"""', "\\", "\n", " ", "\r\n", "#", "a." * 40, "=", "[[step]]"]))
def test_a_plans_prompt_reads_back_but_for_spaces_at_line_ends(text):
    plan = Plan(title="A", steps=(Step(id="a", prompt=f"Go {text}"),))
    assert parse_plan(dump_plan(plan)).steps[0].prompt.split() == plan.steps[0].prompt.split()


@given(
    strung(["a", "a." * 20, '"', "'", '"""', "'''", "\\", " = ", "1", "\n", "#", "[", "]", "{", "}", ","], 14)
)
def test_the_guard_on_toml_refuses_only_deep_keys(text):
    def depth(value):
        inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        return 1 + max(map(depth, inner), default=0)

    with contextlib.suppress(tomllib.TOMLDecodeError):
        if depth(table := tomllib.loads(f"k = {text}")) < toml.MOST_DOTS:
            assert toml.loads(f"k = {text}") == table


@pytest.mark.filterwarnings("ignore:Possible:FutureWarning")
@given(strung(["(", ")", "[", "*", "a", "|", "{9999999999999}", "(?", "\\", "(" * 500]), JSON)
def test_any_hook_is_refused_or_can_be_matched(matcher, timeout):
    group = {"matcher": matcher, "hooks": [{"command": "true", "timeout": timeout}]}
    hooks, problems = load_hooks("hooks.json", json.dumps({"Stop": [group]}, default=str).encode())
    assert bool(hooks) != bool(problems)
    assert all(0 < it.timeout < 2**31 and it.covers("Bash") in (True, False) for it in hooks)


@pytest.mark.parametrize("text", ['{"Stop": [], "Stop": []}', '{"a": ' + "9" * 5000 + "}"], ids=range(2))
def test_hooks_that_json_would_drop_or_choke_on_are_an_error(text):
    assert [it.severity for it in load_hooks("hooks.json", text.encode())[1]] == ["error"]


def test_a_guard_whose_matcher_is_in_another_case_still_guards():
    [hook], _ = load_hooks(
        "hooks.json", b'{"PreToolUse": [{"matcher": "bash", "hooks": [{"command": "x"}]}]}'
    )
    assert (hook.covers("Bash"), hook.covers("Edit")) == (True, False)


@pytest.mark.parametrize(
    ("piece", "refusal"), [("a.", "nested too deeply"), ("#" * 260_000, "10 MB")], ids=range(2)
)
def test_a_costly_sidecar_is_refused(tmp_path, piece, refusal):
    (tmp_path / "threads").mkdir()
    (sidecar := Sidecar(tmp_path, "a")).path.write_text(piece * 40 + "a = 1")
    with pytest.raises(CraftError, match=refusal):
        sidecar.read()


def test_text_built_to_make_a_search_start_over_is_read_once():
    """At these sizes, a cost that grew with the square would outlast the suite's time-out."""
    assert plan_in("```toml\n" * 500_000) is None
    assert prompt.verdict_in('{"a":' * 200_000 + '{"ok": true}') == (True, "")
    assert loaded({"automations/a.toml": "run = '" + '\\"' * 450_000 + "'"}).entries["a"].task
