"""`craftd run --standalone`, through the command line."""

import json
import os
import signal
import subprocess
import sys

import pytest

from tests.support.basics import git, make_repo, until
from tests.support.daemon import running, task, task_files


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


def test_a_fresh_clone_runs_one_task_after_consent_and_keeps_only_its_branch(craftd):
    fired = craftd.folder / "fired"
    repo = clone(
        craftd,
        fix=task("Write {{ input.word }}", verify="grep -q blue colour"),
        other=task(on="[startup, 'task:fix']", schedule="every 1s", run=f"touch {fired}"),
    )
    craftd.agent(f"""
        if [ ! -e asked ]; then touch asked; craftd tool ask Which --option red --option blue --default blue
        else echo blue > colour; cat {craftd.home}/config.toml > seen; echo Painted; fi""")

    refusal = craftd.cli("run", "fix", "--standalone", code=1)
    assert "grep -q blue colour" in refusal and "--yes" in refusal
    run = craftd.json("run", "fix", "--standalone", "--yes", "-i", "word=it")

    assert (run["status"], run["verification"], run["summary"]) == ("succeeded", "passed", "Painted")
    assert run["notes"] == ["Nobody answered in time, so it took the default: Which"]
    assert git(repo, "show", f"{run['branch']}:colour", f"{run['branch']}:seen") == "blue"
    assert len(git(repo, "worktree", "list").splitlines()) == 1 and not git(repo, "status", "--porcelain")
    assert not fired.exists()
    assert sorted(it.name for it in craftd.home.iterdir()) == ["config.toml", "standalone"]
    assert not list(craftd.home.glob("standalone/run-*"))


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_beside_a_daemon_it_never_overlaps_and_a_signal_leaves_the_work_on_a_branch(craftd, number, code):
    repo = craftd.project(slow=task("Work", goal=number == signal.SIGTERM))
    mark = f"600.{os.getpid()}{number}"
    craftd.agent(f"echo half > work; sleep {mark}")

    with begin(craftd, "slow") as process:  # `add` was its consent
        until(lambda: running(mark))
        beside = craftd.run("slow")
        os.killpg(process.pid, number)
        run = json.load(process.stdout)

    assert (beside["status"], beside["reason"]) == ("skipped", "a standalone run of it is at work")
    assert (process.returncode, run["status"]) == (code, "cancelled")
    assert git(repo, "show", f"{run['branch']}:work") == "half"
    assert not running(mark) and not craftd.inbox()


def test_a_held_file_is_refused_even_with_yes(craftd):
    repo = craftd.project(job=task(run="true"))
    theirs = craftd.folder / "theirs"
    git(craftd.folder, "clone", "-q", repo, theirs)
    make_repo(theirs, task_files({"job": task(run="touch ran")}))
    git(repo, "pull", "-q", theirs)
    until(lambda: craftd.state("job") == "held")

    assert "craftd approve job" in craftd.cli("run", "job", "--standalone", "--yes", code=1)
    assert not (repo / "ran").exists()


def test_a_goal_takes_turns_until_it_is_done_and_does_not_wait_for_days(craftd):
    repo = clone(
        craftd,
        count=task("Count", goal="true", verify="test $(wc -l < n) -ge 2"),
        nap=task("Sleep on it", goal="true", verify="false"),
    )
    craftd.agent("""
        echo one >> n
        if [ $CRAFT_TASK = nap ]; then craftd tool wait --for 2d
        elif [ $(wc -l < n) = 2 ]; then craftd tool complete --evidence counted; fi""")

    done = craftd.json("run", "count", "--standalone", "--yes")
    assert (done["status"], done["verification"], done["goal"]["turns"]) == ("succeeded", "passed", 2)
    assert git(repo, "show", f"{done['branch']}:n") == "one\none"

    said = craftd.cli("run", "nap", "--standalone", "--yes", code=1)
    assert "longer than the task's timeout of 30m" in said and "The change is on craft/nap/" in said
