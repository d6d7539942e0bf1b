"""A claim counts only for the files, the objective and the conversation that it was made about."""

import json
from pathlib import Path

import pytest

from tests.support.basics import until, write

DONE = "craftd tool complete --evidence 'I ran it'"
GIVE_UP = "craftd tool blocked 'No way'"


@pytest.fixture
def repo(craftd):
    return craftd.project({"f": "ok\n"})


@pytest.mark.parametrize("ending", ["exit 1", "timeout", "cancel"])
def test_a_claim_from_a_turn_that_broke_off_is_not_accepted(craftd, goal, repo, ending):
    last = ending if ending == "exit 1" else "sleep 100"
    goal.agent(f"echo bad > f; {DONE}; touch {goal.log}/.claimed; {last}", GIVE_UP)
    goal.set("--verify", "grep -q ok f", *(["--timeout", "4s"] if ending == "timeout" else []))
    if ending == "cancel":
        until((goal.log / ".claimed").exists)
        craftd.cli("cancel", goal.show()["run"])

    assert goal.reaches("paused", "blocked", "complete")["status"] != "complete"


def test_a_protected_file_changed_in_a_broken_turn_is_caught_before_any_judge(goal, repo):
    goal.agent("echo bad > f; exit 1", "true", judge='{"ok": true, "reason": "Fine."}')

    shown = goal.finish("--protect", "f")

    assert (shown["status"], shown["verification"]) == ("blocked", "failed")


def test_a_check_that_passed_before_the_work_does_not_vouch_for_a_claim(goal, repo):
    goal.agent(DONE, GIVE_UP, judge='{"ok": false, "reason": "Nothing was done."}')

    assert goal.finish("--verify", "grep -q ok f")["status"] == "blocked"
    assert "A reviewer says: Nothing was done." in goal.prompt(2)


def test_a_claim_falls_when_the_objective_is_edited_during_its_turn(goal, repo):
    goal.agent(f"touch a; {DONE}; {goal.held}", f"touch b; {DONE}")
    sidecar = Path(goal.set("--verify", "true")["sidecar"])
    until(goal.turns)

    sidecar.write_text(sidecar.read_text().replace("Make it work.", "Do more."))
    goal.release()

    assert goal.reaches("complete")["turns"] == 2
    assert all(text in goal.prompt(2) for text in ("Do more.", "changed the goal"))


def test_a_claim_falls_when_a_question_is_answered_after_it(craftd, goal, repo):
    goal.agent(f"touch a; {DONE}; craftd tool ask 'Is that all?'", "true", GIVE_UP)
    goal.set("--verify", "true")
    until(lambda: goal.show()["waitingFor"] == "user")

    craftd.cli("answer", "no")

    assert goal.reaches("blocked", "complete")["status"] == "blocked"
    assert "no longer counts" in goal.prompt(2)


def test_a_complete_goal_does_not_vouch_for_later_work(craftd, goal, repo):
    goal.agent(f"touch a; {DONE}", "echo bad > f")
    goal.finish("--verify", "grep -q ok f")
    craftd.cli("goal", "show", "work", "--wait")

    craftd.cli("thread", "send", "work", "More.")

    assert "has changed since" in craftd.cli("goal", "show", "work", "--wait", code=1)
    assert goal.show()["verification"] is None


@pytest.fixture
def stop_hook(craftd):
    hook = {"type": "command", "command": "echo Add a changelog. >&2; exit 2"}
    write(craftd.home, {"hooks.json": json.dumps({"hooks": {"Stop": [{"hooks": [hook]}]}})})


@pytest.mark.parametrize(
    ("script", "status"), [(GIVE_UP, "blocked"), ("craftd tool wait --for 1h", "waiting")]
)
def test_a_stop_hook_lets_an_agent_wait_or_give_up(goal, repo, stop_hook, script, status):
    goal.agent(script)
    goal.set()

    goal.reaches(status)

    assert goal.turns() == 1


def test_a_stop_hook_that_never_gave_way_is_in_the_report(goal, repo, stop_hook):
    goal.agent(f"touch a; {DONE}")

    assert "still objected: Add a changelog." in goal.finish("--verify", "true")["report"]
