"""Faults at one exact git call. Each was first met at random, by tests/chaos."""

import os
import resource
import subprocess
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from craftd.core.errors import CraftError
from craftd.core.run import Run, Trigger, Usage
from craftd.core.state import Started
from craftd.engine.job import Engine
from craftd.store.database import LedgerError
from craftd.store.ledger import Ledger
from craftd.system.paths import Paths
from tests.support.basics import git, need, until, write
from tests.support.daemon import alive, task
from tests.support.desktop import linux_only

KILL = "kill -9 $PPID"


@pytest.fixture
def at(craftd, tmp_path):
    """Run a script in place of the daemon's next git call that fits a pattern. `real` makes the call."""
    trap = tmp_path / "trap"
    shim = f'#!/bin/sh\nreal() {{ {need("git")} "$@"; }}\ntest ! -e {trap} || . {trap}\nreal "$@"\n'
    write(tmp_path, {"bin/git": shim})
    (tmp_path / "bin/git").chmod(0o755)
    craftd.env["PATH"] = f"{tmp_path}/bin:{os.environ['PATH']}"
    craftd.project({"old": "text"}, edit=task(run="rm old; touch new", workspace="worktree"))

    def arm(pattern, script):
        write(tmp_path, {"draft": f'case "$*" in {pattern}) rm {trap}; {script}; exit;; esac'})
        (tmp_path / "draft").rename(trap)

    return arm


def fails(craftd, method, **params):
    with pytest.raises(CraftError) as refusal:
        craftd.call(method, **params)
    return str(refusal.value)


def revive(craftd):
    craftd.process.wait()
    craftd.start()


def standing(craftd, run):
    files = sorted(it.name for it in craftd.repo.glob("[no]*"))
    return craftd.show(run)["change"], files, git(craftd.repo, "--no-optional-locks", "status", "--short")


WAITING, APPLIED = ("waiting", ["old"], ""), ("applied", ["new"], "")


def test_a_git_that_outlives_its_daemon_is_ended_and_an_undo_that_had_not_begun_is_dropped(
    craftd, at, tmp_path
):
    run = craftd.run("edit")["id"]
    craftd.call("change.apply", run=run)
    at("*craftd:?undo*", f'echo $$ > {tmp_path}/pid; {KILL}; sleep 600; real "$@"')

    fails(craftd, "change.undo")
    revive(craftd)

    assert not alive(tmp_path / "pid")
    assert standing(craftd, run) == APPLIED


def test_an_apply_that_a_lock_or_a_move_holds_up_is_finished_with_no_restart(craftd, at, tmp_path):
    run, repo = craftd.run("edit")["id"], craftd.repo
    at("*craftd:?apply*", f'real "$@"; touch {repo}/.git/index.lock; {KILL}')
    fails(craftd, "change.apply", run=run)
    revive(craftd)
    assert "index.lock" in craftd.inbox("alert")[0]["summary"]
    assert "cut short" in fails(craftd, "change.discard", run=run)

    (repo / ".git/index.lock").unlink()
    until(lambda: not craftd.inbox("alert"))
    assert standing(craftd, run) == APPLIED

    at("*craftd:?undo*", f'real "$@"; mv {repo} {tmp_path}/away')
    assert "cut short" in fails(craftd, "change.undo")
    (tmp_path / "away").rename(repo)
    until(lambda: standing(craftd, run) == WAITING)


def test_work_is_offered_though_its_repo_is_away_as_the_run_closes(craftd, at, tmp_path):
    at("*for-each-ref*refs/heads/craft/*", f'mv {craftd.repo} {tmp_path}/away; real "$@"')
    run = craftd.run("edit")
    (tmp_path / "away").rename(craftd.repo)

    craftd.call("change.apply", run=run["id"])

    assert standing(craftd, run["id"]) == APPLIED


def test_an_empty_folder_in_place_of_a_moved_repo_removes_no_task(craftd, tmp_path):
    repo = craftd.project(nightly=task(run="true", schedule="@daily"))
    craftd.kill()
    repo.rename(tmp_path / "away")
    (repo / ".git/worktrees").mkdir(parents=True)

    craftd.start()

    assert craftd.state("nightly") == "invalid"


def test_a_worktree_is_kept_when_its_branch_is_gone(craftd, at):
    at("*for-each-ref*refs/heads/craft/*", f"rm -r {craftd.repo}/.git/refs/heads/craft")

    assert Path(craftd.run("edit")["worktree"], "new").exists()


def test_a_step_goes_on_after_a_crash_while_it_was_being_handed_a_conflict(craftd, at, tmp_path):
    both = (
        f"touch {tmp_path}/in-$CRAFT_RUN; until [ $(ls {tmp_path}/in-* | wc -l) -ge 2 ]; do sleep 0.02; done"
    )
    reply = """echo '{"ok": true}'"""
    craftd.agent(
        f'case "$prompt" in *"Review the combined"*) ;; *) {both}; echo $$ > old;; esac; {reply}',
        sandbox=False,
    )
    at("*read-tree?--reset*", f'real "$@"; {KILL}')
    plan = 'title = "Clash"\n' + "".join(f'[[step]]\nid = "{it}"\nprompt = "Go."\n' for it in "ab")
    campaign = craftd.call("campaign.new", plan=plan, cwd=str(craftd.repo))["id"]
    craftd.call("campaign.approve", id=campaign)

    revive(craftd)

    until(lambda: craftd.call("campaign.show", id=campaign)["status"] in ("review", "paused"), 120)
    assert craftd.call("campaign.show", id=campaign)["counts"] == {"done": 2}


def test_a_recovered_run_leaves_alone_the_worktree_that_it_had_given_back(craftd, at):
    craftd.save("edit", task(run="true", workspace="worktree"))
    at("*branch?-D*", KILL)
    fails(craftd, "run.start", task="edit", wait=True)
    craftd.process.wait()
    with craftd.ledger() as ledger:
        [tree] = ledger.workspaces.list("pooled")
        tree.owner, tree.pinned = "another", "it has work"
        ledger.workspaces.put(tree)

    craftd.start()

    assert craftd.outcome(craftd.runs()[0]["id"])["change"] is None
    with craftd.ledger() as ledger:
        assert ledger.workspaces.get(tree.id).owner == "another"


@linux_only
def test_a_turn_that_closes_on_a_full_disk_is_offered_and_counted_once(craftd, at, tmp_path):
    craftd.agent("touch work", sandbox=False)
    limit = resource.RLIMIT_FSIZE
    at("*--show-current*", 'prlimit --pid $PPID --fsize=4096:; real "$@"')
    craftd.call("goal.set", objective="Work.", thread="it", maxTurns=1, cwd=str(craftd.repo))
    until(lambda: "ledger" in (craftd.home / "logs/craftd.log").read_text())

    psutil.Process(craftd.process.pid).rlimit(limit, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))

    until(lambda: craftd.call("goal.show", thread="it")["status"] == "budgetLimited")
    goal = craftd.call("goal.show", thread="it")
    assert (goal["turns"], git(craftd.repo, "ls-tree", "--name-only", goal["branch"], "work")) == (1, "work")


@linux_only
def test_a_file_change_on_a_full_disk_starts_its_run_once_there_is_room(craftd):
    craftd.project(build=task(run="cat $CRAFT_CHANGED", watch="*.c"))
    daemon = psutil.Process(craftd.process.pid)
    daemon.rlimit(resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
    write(craftd.repo, {"main.c": "int x;"})
    until(lambda: "build waits" in (craftd.home / "logs/craftd.log").read_text())

    daemon.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))

    assert craftd.await_runs("build")[0]["summary"] == "main.c"


def test_recovery_trusts_no_process_id_from_an_earlier_boot(craftd, tmp_path):
    leader = subprocess.Popen(["sh", "-c", f"sleep 600 & echo $! > {tmp_path}/pid"], start_new_session=True)
    leader.wait()
    with craftd.ledger() as ledger:
        ledger.processes.put(Started("old", leader.pid, 1.0, boot=psutil.boot_time() - 3600))

    craftd.start()

    assert alive(tmp_path / "pid")
    psutil.Process(int((tmp_path / "pid").read_text())).kill()


def a_run(name, slot=None):
    return Run(id=name, repo="repo", task="task", trigger=Trigger("schedule", slot), created=0)


def test_what_the_ledger_refused_is_taken_back_in_memory_and_spend_is_written_later(tmp_path):
    run = a_run("a")
    with closing(Ledger(tmp_path / "craftd.db")) as ledger:
        ledger.query("CREATE TEMP TRIGGER full BEFORE INSERT ON runs BEGIN SELECT RAISE(ABORT, 'full'); END")
        with pytest.raises(LedgerError), ledger.transaction():
            ledger.guard(run)
            run.notes.append("once")
            ledger.runs.put(run)
        with pytest.raises(LedgerError):
            ledger.runs.charge(run, Usage(input=5), 1)
        ledger.query("DROP TRIGGER full")

        ledger.runs.settle(run, 2)
        ledger.runs.settle(run, 3)

        assert (run.notes, run.usage.tokens, ledger.runs.spent_since(0).tokens) == ([], 5, 5)


def test_an_older_run_that_is_skipped_late_joins_no_later_streak(tmp_path):
    engine = Engine.open(Paths.under(tmp_path))
    with closing(engine.ledger):
        engine.ledger.runs.put(waited := a_run("waited", 1))
        engine.claims.pass_over(a_run("folded", 2), "skipped", "folded", 2)
        engine.claims.pass_over(a_run("later", 3), "skipped", "missing", 3)

        engine.claims.pass_over(waited, "skipped", "missing", 4)

        assert [(it.trigger.slot, it.count) for it in engine.ledger.runs.latest(5)] == [
            (3, 1),
            (2, 1),
            (1, 1),
        ]
