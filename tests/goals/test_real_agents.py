"""Goals through the real programs, on the sample project."""

import shutil
import time
from pathlib import Path

import pytest

from tests.support.agents import rig
from tests.support.basics import ROOT, git, make_repo, until
from tests.support.daemon import running
from tests.support.model import TOKENS_PER_REQUEST, refuses, runs, says, writes

FAIR = "[cents // people + (n < cents % people) for n in range(people)]"
FIX = (
    f"sed 's|\\[cents // people\\] \\* people|{FAIR}|' splitbill/shares.py > new; mv new splitbill/shares.py"
)
DONE = runs("craftd tool complete --evidence 'The tests pass.'")
AGREED = says('{"ok": true}')


@pytest.fixture
def sample(craftd, tmp_path):
    shutil.copytree(
        ROOT / "sample-project", tmp_path / "sample", ignore=shutil.ignore_patterns("__pycache__")
    )
    return craftd.add(make_repo(tmp_path / "sample", {}), manual=True)


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_goal_survives_a_kill_mid_turn_and_completes_with_the_right_total(craftd, model, sample, agent):
    craftd.use(agent, model)
    nap = f"1000.{time.time_ns()}"
    model.script(
        *(runs("craftd tool note 'split() drops the remainder.'"), says("Found it.")),
        *(runs("echo '# Shares.' >> splitbill/shares.py"), runs(f"sleep {nap}"), says("Carrying on.")),
        *(runs(FIX), DONE, says("split() now hands out the odd cents.")),
    )
    thread = craftd.json("goal", "set", "Make the tests pass.", "--verify", "python3 -m unittest")["thread"]
    until(lambda: running(nap), 60)
    if agent == "codex":  # it may start a command before it has written down what the request cost
        (rollout,) = Path.home().rglob("rollout-*.jsonl")
        until(lambda: rollout.read_text().count('"token_usage_record"') == len(model.requests))
    heard = (len(model.requests) - (agent == "codex")) * TOKENS_PER_REQUEST
    until(lambda: craftd.json("goal", "show", thread)["tokensUsed"] >= heard)

    craftd.kill()
    craftd.start()
    shown = craftd.json("goal", "show", thread, "--wait")

    assert (shown["verification"], shown["turns"], shown["notes"]) == (
        "passed",
        3,
        ["split() drops the remainder."],
    )
    assert shown["tokensUsed"] == len(model.requests) * TOKENS_PER_REQUEST
    craftd.cli("apply", thread)
    assert git(sample, "show", "--name-only", "--format=", "HEAD") == "splitbill/shares.py"


def test_the_samples_hooks_block_a_dangerous_command_and_format_an_edit(craftd, model, sample):
    craftd.claude(model)
    model.script(runs("rm -rf tests"), writes("new.py", "x = 1   \n\n\n"), runs(FIX), says("Fixed."))

    run = craftd.run("fix-tests")

    assert (run["verification"], "does not allow `rm -r`" in model.heard()) == ("passed", True)
    assert git(sample, "show", f"{run['branch']}:new.py") == "x = 1"


def test_a_goal_stops_at_its_budget_and_a_successor_starts_from_nothing(craftd, model, sample):
    craftd.claude(model)
    model.script(*(runs(f"echo {n} >> log") for n in range(20)))

    shown = craftd.json("goal", "set", "Go.", "--thread", "work", "--budget", "600", "--wait", code=1)

    assert (shown["status"], shown["tokensUsed"]) == ("budgetLimited", 3 * TOKENS_PER_REQUEST)
    assert "--budget" in craftd.cli("goal", "resume", "work", code=1)
    craftd.cli("goal", "resume", "work", "--budget", "1100")
    assert craftd.json("goal", "show", "work", "--wait", code=1)["tokensUsed"] == 5 * TOKENS_PER_REQUEST
    model.script(DONE, says("Done."), AGREED)
    successor = craftd.json("goal", "set", "Other.", "--thread", "work", "--verify", "true", "--wait")
    assert successor["tokensUsed"] == 3 * TOKENS_PER_REQUEST


def test_a_usage_limit_shows_on_the_goal_and_costs_it_no_turn(craftd, model, sample):
    craftd.use("claude", model)
    model.script(refuses("limit", int(time.time()) + 7200))
    thread = craftd.json("goal", "set", "Go.", "--verify", "true")["thread"]

    until(lambda: craftd.call("goal.show", thread=thread)["status"] == "usageLimited")
    model.script(DONE, says("Done."), AGREED)
    craftd.cli("resume")

    assert craftd.json("goal", "show", thread, "--wait")["turns"] == 1


def test_adopt_carries_on_the_users_conversation_and_leaves_it_alone(craftd, model, sample, home):
    table = craftd.claude(model)
    model.script(says("The word is heron."), DONE, says("Done."), AGREED)
    rig("claude").converse(table, sample, "Pick a word.")
    [original] = home.rglob("*.jsonl")
    before = original.read_bytes()

    craftd.cli("goal", "set", "Finish it.", "--adopt", "--verify", "true", "--wait")

    assert ("heron" in model.heard(-2), original.read_bytes()) == (True, before)
