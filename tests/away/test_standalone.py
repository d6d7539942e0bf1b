"""`craftd run --standalone`, through the command line."""

import json
import os
import signal
import subprocess
import sys
import time

from tests.support.basics import commit, git, make_repo, until
from tests.support.daemon import running, task, task_files
from tests.support.model import refuses, runs


def clone(craftd, **tasks):
    """A fresh clone that craftd has never seen."""
    origin = make_repo(craftd.folder / "origin", {"README.md": "A shop\n", **task_files(tasks)})
    git(craftd.folder, "clone", "-q", origin, "clone")
    craftd.repo = craftd.folder / "clone"
    return craftd.repo


def begin(craftd, name):
    return subprocess.Popen(
        [sys.executable, "-m", "craftd", "run", name, "--standalone", "--json"],
        env=os.environ | craftd.env,
        cwd=craftd.repo,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def test_a_fresh_clone_takes_a_goal_to_its_end_after_consent_and_keeps_only_its_branch(craftd):
    fired = craftd.folder / "fired"
    repo = clone(
        craftd,
        fix=task("Write {{ input.word }}", verify="grep -q blue colour", goal="true"),
        other=task(on="[startup, 'task:fix']", schedule="every 1s", run=f"touch {fired}"),
    )
    craftd.agent(f"""
        if [ ! -e asked ]; then touch asked; craftd tool ask Which --option red --option blue --default blue
        elif [ ! -e colour ]; then echo "$prompt" | grep -om1 blue | sed 1q > colour
            cat {craftd.home}/config.toml > seen
        else craftd tool complete --evidence painted > /dev/null; echo Painted; fi""")

    refusal = craftd.cli("run", "fix", "--standalone", code=1)
    assert "grep -q blue colour" in refusal and "--yes" in refusal
    run = craftd.json("run", "fix", "--standalone", "--yes", "-i", "word=it")

    assert (run["status"], run["verification"], run["summary"]) == ("succeeded", "passed", "Painted")
    assert run["goal"]["turns"] == 2
    assert git(repo, "show", f"{run['branch']}:colour", f"{run['branch']}:seen") == "blue"
    assert len(git(repo, "worktree", "list").splitlines()) == 1 and not git(repo, "status", "--porcelain")
    assert not fired.exists()
    assert {it.stem for it in craftd.home.iterdir()} == {"config", "craftd", "standalone"}
    assert not list(craftd.home.glob("standalone/run-*"))


def test_beside_a_daemon_it_keeps_to_its_consent_never_overlaps_and_loses_nothing_to_a_signal(craftd):
    repo = craftd.project(plain=task("Work"), goal=task("Work", goal="true"), job=task(run="true"))
    mark = f"600.{os.getpid()}"
    craftd.agent(f"echo half > work; sleep {mark}")

    for name, number in (("plain", signal.SIGINT), ("goal", signal.SIGTERM)):
        with begin(craftd, name) as process:  # `add` was its consent
            until(lambda: list(craftd.home.glob("standalone/*/worktrees/*/*/work")) and running(mark))
            beside = craftd.run(name)
            os.killpg(process.pid, number)
            run = json.load(process.stdout)
        assert (beside["status"], beside["reason"]) == ("skipped", "a standalone run of it is at work")
        assert (process.returncode, run["status"]) == (128 + number, "cancelled")
        assert git(repo, "show", f"{run['branch']}:work") == "half"
        assert not running(mark) and not craftd.inbox()

    git(craftd.folder, "clone", "-q", repo, "theirs")
    commit(craftd.folder / "theirs", task_files({"job": task(run="touch ran")}))
    git(repo, "pull", "-q", craftd.folder / "theirs")
    until(lambda: craftd.state("job") == "held")
    assert "craftd approve job" in craftd.cli("run", "job", "--standalone", "--yes", code=1)
    assert not (repo / "ran").exists()


def test_a_usage_limit_fails_the_run_which_keeps_its_work_and_counts_towards_the_day(craftd, model):
    repo = clone(craftd, job=task("Work"))
    craftd.use("api", model)
    model.script(runs("echo half > work"), refuses("limit", int(time.time()) + 7200))

    run = craftd.json("run", "job", "--standalone", "--yes", code=1)

    assert run["status"] == "failed" and "usage limit" in run["error"]
    assert git(repo, "show", f"{run['branch']}:work") == "half"

    model.script(runs("true"))
    spent = craftd.json("run", "job", "--standalone", "--yes", "--budget", "1", code=1)
    assert "raise the task's `budget`" in spent["error"] and "thread send" not in spent["error"]

    craftd.configure(daily_budget=run["tokensUsed"] + spent["tokensUsed"])
    again = craftd.json("run", "job", "--standalone", "--yes")
    assert (again["status"], again["tokensUsed"]) == ("skipped", 0) and "today's budget" in again["reason"]


def test_a_goal_does_not_wait_for_days_and_damage_to_the_ledger_is_told(craftd):
    clone(craftd, nap=task("Sleep on it", goal="true", verify="false"))
    craftd.agent("echo one > n; craftd tool wait --for 2d")
    (craftd.home / "craftd.db-wal").write_text("left by a ledger that was moved aside")

    said = craftd.cli("run", "nap", "--standalone", "--yes", code=1)
    assert "craftd.db was gone" in said
    assert "longer than the task's timeout of 30m" in said and "The change is on craft/nap/" in said
