"""What a job's fields become, and what becomes of a file that is not as it should be."""

import json
import random

import pytest

from craftd.config.importers.job import Failure
from craftd.core.errors import CraftError
from craftd.core.prompt import fill, require_inputs
from craftd.core.schedule import Cron
from tests.importing.sources import claude, codex, dotcraft, openclaw, planned
from tests.support.basics import write

PIECES = [
    *("---", "+++", "run: touch x", "enabled: true", "# note", "<<<<<<< HEAD", ">>>>>>>", "|", "- a", "[a"),
    *("{{ task.name }}", "\\{{ input.x }}", "{{context}}", "{{ other }}", '"""', "'", '"', "\\", "\\n", ": "),
    *("\n", "\n", "\n", " ", "  \n", "\t", "\r", "\x1b[2J", "\x85", "\u2028", "\xa0", "é", "日本", "🙂", "x"),
]
TASK = """---
id: nightly
title: "Nightly: the review"
status: pending
agent_summary: null
created_at: 2031-01-01T10:00:00.0000000+00:00
approval_policy: fullAuto
thread_binding: {thread_id: t1}
schedule:
  kind: daily
  daily_hour: 6
  daily_minute: 030
---
Mind {{ task.title }} and C:\\new.
"""
WORKFLOW = """---
max_rounds: 3
workspace: isolated
steps:
  - "Do {{ task.id }} in {{task.workspace_path}}: {{ task.description }}"
  - Call CompleteLocalTask. {% if x %}
---
"""


def test_any_prompt_reaches_the_agent_as_it_was_and_no_text_becomes_a_key(tmp_path):
    dice = random.Random(4)
    texts = ["".join(dice.choices(PIECES, k=dice.randint(1, 9))) + "x" for _ in range(200)]
    jobs = [{"name": it, "id": it, "description": it, it: 1, "payload": {"message": it}} for it in texts]

    items = planned("openclaw", tmp_path, openclaw(*jobs))

    assert {it.path.suffix for it in items} == {".md", ".toml"}
    assert len({it.path.stem for it in items}) == len(texts)
    for text, item in zip(texts, items, strict=True):
        require_inputs(item.task.prompt, {})
        assert fill(item.task.prompt, {"task": {"name": "!"}}, {}) == text.replace("\r\n", "\n").strip()
        assert (item.task.enabled, item.task.run, item.task.workspace) == (False, "", "worktree")
        assert item.task.title.split() == text.replace("\x1b", " ").split()


def test_names_are_safe_and_take_nobody_elses(tmp_path):
    write(tmp_path / "shop", {".craft/tasks/Mine.md": "Mine.", ".craft/automations/brief.toml": "prompt='x'"})
    names = [
        "../../etc/passwd",
        "README",
        "mine",
        "Brief",
        "Brief",
        "每日简报",
        ".hidden",
        "--force",
        "x" * 999,
    ]

    items = planned("openclaw", tmp_path, openclaw(*({"name": it, "jobId": "7f3a"} for it in names)))

    assert {it.path.parent for it in items} == {tmp_path / "shop/.craft/tasks"}
    wanted = ["etc-passwd", "readme-2", "mine-2", "brief-2", "brief-3", "7f3a", "hidden", "force", "x" * 40]
    assert [it.path.stem for it in items] == wanted


def test_an_older_dotcraft_task_is_its_workflow_filled_in(tmp_path):
    files = {".craft/tasks/n/task.md": TASK, ".craft/tasks/n/workflow.md": WORKFLOW}

    (item,) = planned("dotcraft", tmp_path, files)

    task = item.task
    assert fill(task.prompt, {}, {}) == (
        "Do nightly in .: Mind {{ task.title }} and C:\\new.\n\nCall CompleteLocalTask. {% if x %}"
    )
    assert (task.title, task.schedule, task.timezone) == ("Nightly: the review", (Cron("30 6 * * *"),), "UTC")
    assert task.thread == "dotcraft-nightly-the-review"
    for lost in ("2 steps", "Liquid", "3 rounds", "CompleteLocalTask", "fullAuto", "thread_binding"):
        assert lost in " ".join(item.notes)


def test_settings_carry_over_and_the_rest_is_named_without_its_values(tmp_path):
    payload = {"kind": "agentTurn", "message": "Go.", "model": "a/b", "timeoutSeconds": 90}
    delivery = {"mode": "webhook", "to": "https://example.com/s3cret"}
    (claw,) = planned(
        "openclaw", tmp_path, openclaw({"payload": payload, "delivery": delivery, "enabled": False})
    )
    (cod,) = planned(
        "codex", tmp_path, codex(model="m", reasoning_effort="high", execution_environment="local")
    )
    (dot,) = planned(
        "dotcraft", tmp_path, dotcraft(notificationPolicy="all", executionMode="thread", run="ls")
    )

    assert (claw.task.timeout, claw.task.model, "s3cret" in claw.text) == (90, "", False)
    assert claw.notes[0] == "It was paused there."
    assert claw.notes[-1] == "These fields did not carry over: payload.model, delivery.to."
    assert (cod.task.agent, cod.task.model, cod.task.effort) == (("codex",), "m", "high")
    assert (cod.task.workspace, "`workspace: project`" in cod.notes[0]) == ("worktree", True)
    assert (dot.task.notify, dot.task.thread, dot.task.run) == ("always", "dotcraft-review", "")


def test_a_bad_job_does_not_stop_the_rest(tmp_path):
    bad = [{"payload": it} for it in ({"kind": "command"}, {}, "x", {"message": 5}, {"message": "a\0b"})]
    bad += [{"payload": {"message": " "}}]
    jobs = json.loads(*openclaw(*bad, {}).values())["jobs"]

    *failures, good = planned("openclaw", tmp_path, {"jobs.json": json.dumps({"jobs": [None, *jobs]})})

    assert [type(it) for it in failures] == [Failure] * 7
    assert failures[2] == (f"{tmp_path}/jobs.json: job 3", failures[2].error)
    assert failures[2].error.message == "It has no `payload.message`."
    assert good.task.prompt == "Go."


@pytest.mark.parametrize(
    ("tool", "name", "text", "reason"),
    [
        ("claude", "scheduled_tasks.json", "\n", "is empty"),
        ("claude", "scheduled_tasks.json", '{"tasks": []}', "lists no tasks"),
        ("claude", "scheduled_tasks.json", '{"tasks": [{"todo": 1}]}', "not Claude Code's"),
        ("claude", "scheduled_tasks.json", "[" * 100_000, "too deeply"),
        ("claude", "scheduled_tasks.json", " " * 1_000_001, "larger than"),
        ("openclaw", "jobs.json", '{"jobs": [{"prompt": "x", "schedule_display": "9am"}]}', "not OpenClaw's"),
        ("openclaw", "jobs.json", '{"jobs": [1 2]}', "not valid JSON"),
        ("openclaw", "state/openclaw.sqlite", "SQLite format 3", "keep their jobs here"),
        ("codex", "automation.toml", "[tool]\nx = 1", "not a Codex automation"),
        ("codex", "automation.toml", "prompt = ", "not valid TOML"),
        ("dotcraft", "task.md", "Notes.", "no front matter"),
        ("dotcraft", "task.md", "---\ntitle: a: b\n---\nGo.", "not valid YAML"),
        ("dotcraft", "task.md", "---\na: &a [1]\nb: *a\n---\nGo.", "alias"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_of_another_kind_says_so(tmp_path, tool, name, text, reason):
    (failure,) = planned(tool, tmp_path, {name: text})
    assert reason in failure.error.message


@pytest.mark.parametrize(
    ("tool", "files"),
    [("dotcraft", {"task.md": TASK}), ("codex", codex(prompt="a\nb")), ("claude", claude({"id": "a"}))],
)
def test_a_file_saved_on_windows_gives_the_same_task(tmp_path, tool, files):
    (clean,) = planned(tool, tmp_path, files)
    (saved,) = planned(
        tool, tmp_path, {name: "\ufeff" + it.replace("\n", "\r\n") for name, it in files.items()}
    )
    assert saved.text == clean.text


def test_openclaws_file_may_be_json5_and_a_fault_in_it_has_its_line(tmp_path):
    text = """// mine
    {jobs: [
        {name: '早报', /* daily */ payload: {message: "Read https://example.com/a",},},
    ]}"""
    (item,) = planned("openclaw", tmp_path, {"jobs.json": text})
    (failure,) = planned("openclaw", tmp_path, {"jobs.json": text.replace("',", "'")})
    assert (item.task.title, item.task.prompt) == ("早报", "Read https://example.com/a")
    assert failure.where == f"{tmp_path}/jobs.json:3"


def test_a_prompt_with_half_a_character_is_refused(tmp_path):
    files = {"task.md": TASK, "workflow.md": '---\nsteps: ["\\ud83d"]\n---'}
    (failure,) = planned("dotcraft", tmp_path, files)
    assert "half of a Unicode character" in failure.error.message


def test_a_link_in_a_clone_neither_reads_nor_writes_outside_it(tmp_path):
    write(tmp_path, {"private": "s3cret", "clone/.craft/tasks/n/task.md": TASK, "elsewhere/x": ""})
    clone = tmp_path / "clone"
    (clone / ".craft/tasks/n/workflow.md").symlink_to(tmp_path / "private")
    (clone / "shop/.craft").mkdir(parents=True)
    (clone / "shop/.craft/tasks").symlink_to(tmp_path / "elsewhere")

    (read,), (written,) = planned("dotcraft", clone, {}), planned("claude", clone, claude({}))

    assert "leads out of" in read.error.message
    assert "is a link" in written.error.message


def test_a_folder_with_nothing_in_it_says_what_was_looked_for(tmp_path):
    with pytest.raises(CraftError, match=r"no \.openclaw/cron/jobs\.json or"):
        planned("openclaw", tmp_path, {})
