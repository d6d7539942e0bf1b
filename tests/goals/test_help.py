"""Helpers, and requests to other threads."""

import time

import pytest

from tests.support.basics import git, until
from tests.support.daemon import running

DONE = "craftd tool complete --evidence Done"
MERGE = "for it in $(craftd tool helper list | cut -d' ' -f1); do craftd tool helper merge $it; done"


@pytest.fixture
def team(craftd):
    """Each agent runs the command in its prompt: a helper's own, or the goal's for this turn."""
    craftd.project({"shared": "start\n"})
    craftd.configure(max_agents=1)

    def begin(*turns, thread="work", other="echo The answer is 42."):
        cases = "\n".join(f"{50 - n}) {script};;" for n, script in enumerate(turns))
        craftd.agent(
            f"""\
case "$CRAFT_INSTRUCTIONS" in *judging*) echo '{{"ok": true}}'; exit;; esac
case "$CRAFT_TRIGGER" in
helper) eval "$(echo "$prompt" | tail -1)";;
request) {other};;
*) case "$(echo "$prompt" | sed -n 's/.* and \\([0-9]*\\) turns left.*/\\1/p' | tail -1)" in {cases} esac;;
esac"""
        )
        craftd.cli("goal", "set", "Build it.", "--thread", thread, "--verify", "true")

    return begin


def start(script):
    return f"craftd tool helper start '{script}'"


def test_helpers_work_from_the_parents_files_and_are_merged_conflicts_and_all(craftd, goal, team):
    one, two = (
        start(f"cat seed >> shared; echo {word} >> shared; echo Added {word}.") for word in ("one", "two")
    )
    resolve = "grep -v '^[<=>]' shared > new; mv new shared"
    team(
        f"echo seed > seed; {one}; {two}; craftd tool helper wait",
        f'echo "$prompt" > told; {MERGE}; {resolve}; {DONE}',
    )

    shown = goal.reaches("complete", "blocked")

    assert (shown["status"], shown["turns"]) == ("complete", 2), "with one slot, so the parent held none"
    assert git(craftd.repo, "show", f"{shown['branch']}:shared").split() == ["start", "seed", "one", "two"]
    assert "Added two." in git(craftd.repo, "show", f"{shown['branch']}:told")
    assert [helper["latest"] for helper in shown["helpers"]] == ["Added one.", "Added two."]
    assert [item["id"] for item in craftd.inbox("change")] == [shown["change"]]


def test_helpers_are_bounded_in_number_and_depth_and_stop_with_their_goal(craftd, goal, team):
    nap = f"100.{time.time_ns()}"
    helper = start(f"craftd tool helper start deeper 2> refused; sleep {nap}")
    team(f"for n in 1 2 3 4 5; do {helper}; done; craftd tool helper wait")
    until(lambda: running(nap))
    assert len(goal.show()["helpers"]) == 4

    craftd.cli("goal", "end", "work")
    craftd.await_quiet()

    assert running(nap) == []
    assert "Only a goal's own agent" in craftd.cli("diff")


def test_awaited_help_that_stops_blocks_the_goal(goal, team):
    team(f"{start('exit 3')}; craftd tool helper wait", DONE)

    assert "the help that it waited for" in goal.reaches("blocked", "complete")["reason"]


def test_a_request_wakes_an_idle_thread_and_its_answer_returns(craftd, goal, team):
    craftd.cli("thread", "new", "expert")
    team("craftd tool request expert 'Which number?'", f'echo "$prompt" > told; {DONE}')

    shown = goal.reaches("complete", "blocked")

    assert "The answer is 42." in git(craftd.repo, "show", f"{shown['branch']}:told")


def test_two_threads_that_wait_on_each_other_block_for_the_user(craftd, goal, team):
    other = "craftd tool request work 'And you?'"
    team("craftd tool wait --for 1h", thread="peer")
    until(lambda: craftd.call("goal.show", thread="peer")["status"] == "waiting")

    team("craftd tool request peer 'Ready?'", "craftd tool wait --for 1h", other=other)

    until(lambda: "waiting on each other" in (craftd.call("goal.show", thread="peer")["reason"] or ""))


def test_helpers_spend_the_parents_budget(craftd, goal):
    craftd.project()
    result = '{"type": "result", "subtype": "success", "modelUsage": {"m": {"inputTokens": 400}}}'
    lead = f"{start('a')}; {start('b')}; craftd tool helper wait"
    script = f"test $CRAFT_TRIGGER = helper || {{ {lead}; }}; echo '{result}'"
    craftd.agent("")
    craftd.configure(agents={"script": {"driver": "claude", "command": ["sh", "-c", script, "claude"]}})

    shown = goal.finish("--budget", "1000", "--verify", "true")

    assert (shown["status"], shown["tokensUsed"], shown["turns"]) == ("budgetLimited", 1200, 1)


def test_a_claim_that_would_drop_a_helpers_work_is_refused_once(craftd, goal, team):
    team(f"{start('touch made')}; craftd tool helper wait", f"{DONE} || {{ {MERGE}; {DONE}; }}")

    shown = craftd.json("goal", "show", "work", "--wait")

    assert git(craftd.repo, "ls-tree", "--name-only", shown["branch"], "made") == "made"
