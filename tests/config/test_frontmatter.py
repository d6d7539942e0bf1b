import random
from pathlib import Path

import msgspec
import pytest

from craftd.config.keys import TABLE
from craftd.config.templates import templates
from craftd.core.schedule import Cron, Every
from craftd.core.task import Task
from tests.config.loading import entry, loaded, only, task

SAMPLE = "---\ntitle: Café\nschedule: daily\nverify: |\n  make\n  make test\n---\nOne.\n\n---\nTwo.\n"


@pytest.mark.parametrize(
    "command",
    [
        "[ -f x ] && echo y",
        '[ "$A" ]',
        '"$HOME/x" --flag',
        '"$A" "$B"',
        'echo "a #1"',
        "echo a # b",
        "! grep -q x f",
        "{ a; b; } > out",
        "echo a: b",
        "true",
        "> out.log",
    ],
)
def test_a_command_is_kept_as_typed(command):
    assert task(f"run: {command}").run == command


@pytest.mark.parametrize(
    ("front", "field", "value"),
    [
        ("run: |\n  a\n\n  # b\n    c\n  ---\ntitle: x", "run", "a\n\n# b\n  c\n---"),
        ("run: >- # folded\n  a\n  b\n# comment", "run", "a b"),
        ("run:\n  make", "run", "make"),
        ("run: 'echo ''a''' # why", "run", "echo 'a'"),
        ('run: "echo \\"a\\""', "run", 'echo "a"'),
        ("title: Fix: the build", "title", "Fix: the build"),
        ("title: Don't break #12 # why", "title", "Don't break #12"),
        ("title: [WIP]", "title", "[WIP]"),
        ("title: no", "title", "no"),
        ("description: one\n  two", "description", "one two"),
        ("model: 4.10", "model", "4.10"),
        ("base: 0123456", "base", "0123456"),
        ("budget: 300k #cheap", "budget", 300_000),
        ("Catch-Up : SKIP", "catch_up", "skip"),
        ("maxPending:2", "max_pending", 2),
        ("  enabled: No\n  title: x", "enabled", False),
        ("tz: europe/helsinki", "timezone", "Europe/Helsinki"),
        ("cron: 0 9,17 * * *", "schedule", (Cron("0 9,17 * * *"),)),
        ("schedule: */5 * * * * # often", "schedule", (Cron("*/5 * * * *"),)),
        ("schedule: [0 9,17 * * *, every 5m]", "schedule", (Cron("0 9,17 * * *"), Every(300))),
        ("schedule: [weekdays 7:00, 13:00]", "schedule", (Cron("0 7,13 * * 1-5"),)),
        ("schedule:\n- @hourly\n# no\n- 'every 5m' # yes", "schedule", (Cron("0 * * * *"), Every(300))),
        ("schedule: [hourly, 17:30]", "schedule", (Cron("0 * * * *"), Cron("30 17 * * *"))),
        ("schedule:\n- mon 9:00\n- 17:30", "schedule", (Cron("0 9 * * 1"), Cron("30 17 * * *"))),
        ("schedule: mon 7:00, 9:00, every 5m", "schedule", (Cron("0 7,9 * * 1"), Every(300))),
        ("watch: *.py, *.{js,ts}", "watch", ("*.py", "*.js", "*.ts")),
        ('watch: [**/*.py,"!gen/**"] # x', "watch", ("**/*.py", "!gen/**")),
        ('watch: "*.py", "*.js"', "watch", ("*.py", "*.js")),
        ("watch: [\n  *.py, # code\n  *.md,\n]", "watch", ("*.py", "*.md")),
        ("watch: [Mm]akefile, *.[ch]", "watch", ("[Mm]akefile", "*.[ch]")),
        ("watch: {a,b}/My Notes/*.md", "watch", ("a/My Notes/*.md", "b/My Notes/*.md")),
        ("watch: ./src/", "watch", ("/src/",)),
        ("if_changed: true", "if_changed", ("**",)),
        ("agent: claude, local", "agent", ("claude", "local")),
        ("on: Wake, EVENT:Deploy, mount:/m/USB/", "on", ("wake", "event:Deploy", "mount:/m/USB")),
        ("on:\n  - task: a:FAILED", "on", ("task:a:failed",)),
        ("env: A, B", "env", ("A", "B")),
        ('env: A, B=x,y, C="p, Q"', "env", ("A", "B=x,y", "C=p, Q")),
        ("env:\n  A: 010\n  B: 'a # b'", "env", ("A=010", "B=a # b")),
        ("env: {A: 1, B: no}", "env", ("A=1", "B=no")),
        ("env:\n  - A=x, Y\n  - B", "env", ("A=x, Y", "B")),
        ("goal: false\ndeliver: review", "prompt", "Do it."),
    ],
)
def test_values_mean_what_was_typed(front, field, value):
    assert getattr(task(front), field) == value


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SAMPLE,
        SAMPLE.replace("\n", "\r\n"),
        SAMPLE.replace("\n", " \t\n"),
        "\n" + SAMPLE,
        SAMPLE.rstrip(),
        SAMPLE.replace("title", "TITLE"),
    ],
)
def test_how_a_file_was_saved_changes_nothing(text):
    plain = loaded({"tasks/a.md": SAMPLE})
    assert plain.entries["a"].task.prompt == "One.\n\n---\nTwo."
    assert loaded({"tasks/a.md": text}) == plain


@pytest.mark.parametrize(
    ("front", "line", "words"),
    [
        ("title: a\nshedule: daily", 3, "Did you mean `schedule`?"),
        ("rnu: make", 2, "Did you mean `run`?"),
        ("command: make", 2, "Did you mean `run`?"),
        ("cron: daily\nSchedule: hourly", 3, "already given on line 2"),
        ("title: a\n<<<<<<< HEAD\nrun: a\n=======\nrun: b\n>>>>>>> x", 3, "merge conflict"),
        ("schedule = daily", 2, "key: value"),
        ("title: a\n  schedule: daily", 2, "Unindent"),
        ("watch: [a, b", 2, "never closed"),
        ('run: "make', 2, "never closed"),
        ("run:\n  a\n  b", 2, "use `|`"),
        ("run:\n  - a\n  - b", 2, "not a list"),
        ('run: ["make", "test"]', 2, "not a list"),
        ("run: |\n    a\n  b", 2, "Indent"),
        ("run:", 2, "`run` is empty"),
        ("timezone: Mars/Olympus", 2, "not a time zone"),
        ("timeout: 30", 2, "a number and a unit"),
        ("budget: 0", 2, "Zero"),
        ("retries: -1", 2, "whole number"),
        ("watch: [z-a].py", 2, "not a valid glob"),
        ("protect: a\\", 2, "not a valid glob"),
        ("watch: \u201c*.py\u201d", 2, "curly quote"),
        ("watch: ../x", 2, "outside the repo"),
        ("watch: *.py *.js", 2, "several globs"),
        ("watch: !a", 2, "nothing matches"),
        ("watch: " + "{a,b}" * 40, 2, "more than 256"),
        ("on: wakeup", 2, "Did you mean `wake`?"),
        ("on: process-start", 2, "needs a name"),
        ("on: github:push", 2, "one of pull_request, issues"),
        ("on: github:pull_requests", 2, "Did you mean `github:pull_request`?"),
        ("on: github:issues.edited", 2, "not an event that craftd knows"),
        ("on: mount:usb", 2, "full path"),
        ("env: 1A", 2, "variable's name"),
        ("prompt: hello", 2, "only for automations"),
        ("title: " + "x" * 20_000, 2, "longer than"),
        ("deliver: pr\nworkspace: project", 2, "needs `workspace: worktree`"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_located_and_explained(front, line, words):
    found = entry(front)
    assert found.task is None
    assert only(found.problems).startswith(f"tasks/a.md:{line}: error: ")
    assert words in only(found.problems)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"---\ntitle: a\nDo it.\n", "1: error: The front matter is never closed"),
        (
            b"# Title\n---\nschedule: daily\n---\nDo it.\n",
            "3: error: `schedule` is read as part of the prompt",
        ),
        (b"+++\ntitle = 'a'\n+++\n", "not TOML"),
        ("a\nCafé".encode("cp1252"), "2: error: The file is not UTF-8"),
        (SAMPLE.encode("utf-16"), "Save it as UTF-8"),
        ("Do it".encode("utf-16-le"), "Save it as UTF-8"),
        (b"", "nothing to do"),
    ],
)
def test_a_broken_file_is_explained(data, words):
    assert words in only(loaded({"tasks/a.md": data}).problems)


def test_an_unknown_key_is_a_warning_whatever_it_holds():
    found = entry("metadata:\n  a: &a [x, x]\n  b: [*a, *a]")
    assert found.task
    assert "2: warning: `metadata` is not a key" in only(found.problems)


def test_all_of_a_file_s_problems_come_at_once():
    assert [problem.line for problem in entry("budget: x\nnotify: y\ncron: z").problems] == [2, 3, 4]


@pytest.mark.parametrize("seed", range(4))
def test_any_text_gives_a_storable_task_or_an_error(seed):
    shipped = list(templates(Path(__file__).parent).values())
    rng = random.Random(seed)
    bits = [
        *"[]{},:#'\"\\|>*-/!@=~?\t\n 019L",
        "\n  ",
        "\n- ",
        "every ",
        "mon",
        " at ",
        "pm",
        " * * * *",
        "\\ud800",
    ]
    for _ in range(1000):
        noise = "".join(rng.choices(bits, k=rng.randrange(7)))
        text = rng.choice(shipped).path.read_text()
        cut, key = rng.randrange(300), rng.choice([*TABLE.keys, *["schedule"] * 10])
        files = {
            "tasks/a.md": f"---\n{key}: {noise}\n---\nx",
            "tasks/b.md": text[:cut] + noise + text[cut:],
            "automations/c.toml": f"prompt = 'x'\n{key} = {noise}",
        }
        for found in loaded(files).entries.values():
            assert (found.task is None) == any(problem.severity == "error" for problem in found.problems)
            assert msgspec.json.decode(msgspec.json.encode(found.task), type=Task | None) == found.task
