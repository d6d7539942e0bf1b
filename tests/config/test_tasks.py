import pytest

from craftd.config.tasks import load
from craftd.core.events import matches
from craftd.core.schedule import Cron
from tests.config.loading import NOW, entry, loaded, only, task

CONFIG = 'setup = "s"\nverify = "v"\nprotect = ["p"]\nmodel = "m"\ntimeout = "1m"\n'


@pytest.mark.parametrize(
    ("front", "place", "expected"),
    [
        ("", "git", ("worktree", 30, 2)),
        ("", "folder", ("project", 30, 2)),
        ("", "personal", ("none", 30, 2)),
        ("run: x", "git", ("project", 0.05, 0)),
        ("run: x", "personal", ("none", 0.05, 0)),
    ],
)
def test_defaults_follow_kind_and_place(front, place, expected):
    found = task(front, place=place)
    assert (found.workspace, found.debounce, found.retries) == expected


def test_a_file_with_no_front_matter_is_a_manual_task():
    found = loaded({"tasks/cafe\u0301.md": "Do it.\n"}).entries["café"]
    assert (found.task.title, found.task.prompt, found.task.schedule) == ("café", "Do it.", ())
    assert found.uses == ("tasks/cafe\u0301.md", "config.toml")


def test_a_shell_task_s_body_describes_it():
    found = task("run: x", body="Why.")
    assert (found.description, found.prompt) == ("Why.", "")


@pytest.mark.parametrize(
    ("front", "expected"),
    [
        ("", ("s", "v", True, ("p",), "m")),
        ("verify: own", ("s", "own", False, ("p",), "m")),
        ("verify:\nprotect: []", ("s", "", False, (), "m")),
        ("workspace: project", ("s", "v", True, (), "m")),
        ("workspace: none", ("", "", False, (), "m")),
        ("run: x", ("", "", False, (), "")),
        ("run: x\nworkspace: worktree", ("s", "v", True, ("p",), "")),
    ],
)
def test_repo_defaults_reach_only_the_tasks_they_suit(front, expected):
    found = task(front, config=CONFIG)
    assert (found.setup, found.verify, found.verify_inherited, found.protect, found.model) == expected
    assert found.timeout == 60


@pytest.mark.parametrize("config", ["\nverify = make", '\nschedule = "daily"', '\n[defaults]\nverify = "v"'])
def test_a_broken_config_stops_every_task_and_is_reported_once(config):
    found = loaded({"tasks/a.md": "x", "tasks/b.md": "x", "config.toml": config})
    assert [each.task for each in found.entries.values()] == [None, None]
    assert only(found.problems).startswith("config.toml:2: error")
    assert loaded({"config.toml": config}).problems == found.problems


@pytest.mark.parametrize(
    ("front", "place"),
    [
        ("workspace: worktree", "folder"),
        ("workspace: project", "personal"),
        ("watch: *.md", "personal"),
        ("on: commit", "folder"),
        ("protect: tests/", "folder"),
        ("base: main\nrun: x", "git"),
    ],
)
def test_a_key_that_cannot_work_here_is_an_error(front, place):
    assert ":2: error" in only(entry(front, place=place).problems)


@pytest.mark.parametrize(
    ("front", "body", "words"),
    [
        ("run: x\nmodel: m", "", ":3: warning: `model` is for agent tasks"),
        ("run: echo {{ task.name }}", "", ":2: warning: `{{ }}` is not filled in"),
        ("title: t", "\nSee\n{{ context }}", ":6: warning: `{{ context }}` will be empty"),
        ("title: t", "{{gate.output}}", "Add `when` or `unless`"),
        ("schedule: 2020-01-01 09:00", "x", ":2: warning: The time is in the past"),
        ("on: task:gone", "x", "no task `gone`"),
    ],
)
def test_what_will_have_no_effect_is_a_warning(front, body, words):
    found = entry(front, body)
    assert found.task
    assert words in only(found.problems)


def test_a_one_off_stays_the_same_task_once_its_time_has_passed():
    files = {"tasks/a.md": b"---\nschedule: 2031-05-04T09:00Z\n---\nx"}
    before, after = load(files, "git", NOW), load(files, "git", NOW * 2)
    assert (len(before.problems), len(after.problems)) == (0, 1)
    assert before.entries["a"].task == after.entries["a"].task


def test_one_bad_task_stops_no_other():
    fronts = [
        "cron: daily",
        "cron: */0 * * * *",
        "cron: *1-5",
        "cron: 0 0 30 2 *",
        "watch: [",
        "<<<<<<< HEAD",
    ]
    found = loaded({f"tasks/{n}.md": f"---\n{front}\n---\nx" for n, front in enumerate(fronts)})
    assert [name for name, each in found.entries.items() if each.task] == ["0"]
    assert [(problem.file, problem.line) for problem in found.problems] == [
        (f"tasks/{n}.md", 2) for n in range(1, 6)
    ]


def test_an_automation_is_the_same_task_as_its_markdown():
    toml = 'Schedule = 07:30:00\nbudget = 300_000\nenabled = false\nprompt = """\nDo it.\n"""\n[env]\nA = 1\n'
    found = loaded({"automations/a.toml": toml}).entries["a"]
    assert found.task == task("schedule: 7:30\nbudget: 300k\nenabled: false\nenv: A=1")


def test_an_automation_reuses_a_task_but_not_its_triggers():
    files = {
        "tasks/a.md": "---\non: wake\nmodel: m\nbudget: 1k\n---\nDo it.",
        "automations/b.toml": 'task = "a"\ncron = "hourly"\nbudget = "2k"',
    }
    found = loaded(files).entries["b"]
    assert (found.task.prompt, found.task.model, found.task.budget) == ("Do it.", "m", 2000)
    assert (found.task.on, found.task.schedule) == ((), (Cron("0 * * * *"),))
    assert found.uses == ("automations/b.toml", "tasks/a.md", "config.toml")
    assert loaded(files | {"tasks/a.md": "Changed."}).entries["b"].task.prompt == "Changed."
    assert loaded(files | {"tasks/a.md": "---"}).entries["b"].task is None


@pytest.mark.parametrize(
    ("toml", "words"),
    [
        ('task = "gone"', "1: error: There is no tasks/gone.md"),
        ('task = "b"', "1: error: There is no tasks/b.md"),
        ('task = "a"\nprompt = "x"', "already says what to do"),
        ('prompt = """\nbudget = 1\n"""\nbudget = "x"', "4: error: budget:"),
        ('prompt = "x"\nprompt = "y"', "2: error: This is not valid TOML"),
        ('prompt = "x"\nwatch = [["a"]]', "nested too deeply"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("a." * 40_000 + "a = 1", "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_a_broken_automation_is_explained(toml, words):
    assert words in only(loaded({"tasks/a.md": "x", "automations/b.toml": toml}).problems)


def test_a_name_defined_twice_is_an_error():
    found = loaded({"tasks/a.md": "x", "automations/a.toml": 'prompt = "y"'})
    assert found.entries["a"].task is None
    assert "also defines `a`" in only(found.problems)


def test_other_files_are_not_tasks_and_a_misplaced_one_is_pointed_out():
    names = ["tasks/README.md", "tasks/x.sh", "automations/templates/t.md", "tasks/old/a.md"]
    found = loaded(dict.fromkeys(names, "x"))
    assert found.entries == {}
    assert only(found.problems).startswith("tasks/old/a.md:1: warning")


def test_events_match_as_they_were_written(home):
    mounted, anywhere, chained = task("on: mount:~/usb/, mount, task:a").on
    assert matches(mounted, f"mount:{home}/usb")
    assert matches(anywhere, "mount:/other")
    assert not matches(mounted, f"mount:{home}/usb2")
    assert not matches(chained, "task:a:failed")
