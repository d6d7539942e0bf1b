"""Starting, stopping, and what survives a crash."""

import os
import sqlite3
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from craftd.core.state import Started
from craftd.core.text import iso
from tests.support.basics import git, make_repo, until, write
from tests.support.daemon import alive, running, task, task_files


def test_a_second_daemon_refuses_to_start(craftd):
    craftd.start()

    assert "already running" in craftd.cli("daemon", code=1)
    assert craftd.call("daemon.status")["pid"] == craftd.process.pid


def test_the_socket_and_its_folder_are_private(craftd):
    craftd.start()

    assert stat.S_IMODE(craftd.home.stat().st_mode) == 0o700
    for name in ("craftd.sock", "craftd.db"):
        assert stat.S_IMODE((craftd.home / name).stat().st_mode) == 0o600


def test_start_status_and_stop(craftd):
    assert craftd.json("status", code=1) == {"running": False}

    with ThreadPoolExecutor() as pool:
        pids = {status["pid"] for status in pool.map(lambda _: craftd.json("start"), range(3))}

    assert pids == {craftd.json("status")["pid"]}
    craftd.cli("stop")
    assert "not running" in craftd.cli("runs", code=1)
    assert not (craftd.home / "craftd.sock").exists()


def test_the_usual_folders_are_used_without_craftd_home(craftd, home):
    craftd.env = {"XDG_RUNTIME_DIR": str(home / "run")}
    (home / "run").mkdir()
    craftd.cli("start")
    try:
        assert (home / "run/craftd/craftd.sock").is_socket()
        assert len(list(home.rglob("craftd.db"))) == 1
        craftd.env = {}  # as under cron
        assert craftd.json("status")["running"]
    finally:
        craftd.cli("stop")


def test_a_very_long_home_path_works(craftd):
    craftd.home = craftd.home / ("deep" * 30)
    craftd.env["CRAFTD_HOME"] = str(craftd.home)

    assert craftd.json("start")["running"]


def test_a_repo_added_just_before_a_crash_is_still_there(craftd):
    craftd.project(hello=task(run="echo hello"))
    craftd.kill()
    craftd.start()

    assert craftd.run("hello")["summary"] == "hello"


def test_a_removed_repo_stops_running(craftd, tmp_path):
    repo = craftd.project(slow=task(run=f"echo $$ > {tmp_path}/pid; exec sleep 100", schedule="every 1s"))
    until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())

    craftd.cli("remove")

    assert not alive(tmp_path / "pid")
    assert craftd.json("repos") == craftd.json("tasks") == []
    assert craftd.call("daemon.status")["next"] is None
    assert (repo / ".craft/tasks/slow.md").exists()


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_a_shell_run_is_interrupted_and_never_replayed(craftd, tmp_path, ending):
    script = (
        f"echo x >> {tmp_path}/starts; echo half > work.txt; echo $$ > {tmp_path}/pid; exec env -i sleep 100"
    )
    repo = craftd.project(slow=task(run=script, workspace="worktree"))
    run = craftd.begin("slow")
    until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())
    with craftd.ledger() as ledger:  # having dropped its mark, it can be found only by its record
        until(ledger.processes.list)

    getattr(craftd, ending)()
    craftd.start()

    assert not alive(tmp_path / "pid")
    run = craftd.outcome(run["id"])
    assert run["status"] == "interrupted"
    assert git(repo, "show", f"{run['branch']}:work.txt") == "half"
    assert (tmp_path / "starts").read_text() == "x\n"
    craftd.save("slow", task(run="true", schedule="every 1s"))
    assert craftd.await_runs("slow"), "the task is free again"


def test_recovery_spares_a_stranger_that_has_the_recorded_pid(craftd):
    craftd.start()
    craftd.stop()
    with subprocess.Popen(["sleep", "100"], start_new_session=True) as stranger:
        with craftd.ledger() as ledger:
            ledger.processes.put(Started("old", stranger.pid, 1.0))
        craftd.start()
        survived = stranger.poll() is None
        stranger.kill()
    assert survived


def test_an_agent_run_resumes_twice_and_is_interrupted_the_third_time(craftd):
    nap = f"100.{time.time_ns()}"
    craftd.agent(f"echo turn >> turns.txt; sleep {nap}")
    repo = craftd.project(long=task("Work."))
    run = craftd.begin("long")

    for ending in (craftd.kill, craftd.stop, craftd.kill):
        until(lambda: running(nap))
        ending()
        until(lambda: not running(nap))
        craftd.start()

    run = craftd.outcome(run["id"])
    assert run["status"] == "interrupted"
    assert git(repo, "show", f"{run['branch']}:turns.txt").split() == ["turn"] * 3


def test_a_queued_run_survives_a_restart(craftd, tmp_path):
    craftd.configure(max_commands=1)
    craftd.project(first=task(run="sleep 100"), second=task(run="echo served"))
    craftd.begin("first")
    queued = craftd.begin("second")
    until(lambda: craftd.show(queued["id"])["reason"] == "waiting for a command slot")

    craftd.restart()

    assert craftd.outcome(queued["id"])["summary"] == "served"


def test_a_run_may_not_stop_its_own_daemon(craftd):
    craftd.project(rogue=task(run=f"{sys.executable} -m craftd stop"))

    run = craftd.run("rogue")

    assert run["status"] == "failed"
    assert "may not stop the daemon" in run["error"]


def test_a_one_shot_task_that_kills_the_daemon_is_not_run_again(craftd, tmp_path):
    craftd.project()
    craftd.save(
        "once", task(run=f"echo x >> {tmp_path}/starts; kill -9 $PPID", schedule=iso(int(time.time()) + 2))
    )
    craftd.process.wait(30)

    craftd.start()

    assert [run["status"] for run in craftd.await_runs("once", status="interrupted")] == ["interrupted"]
    assert len(craftd.runs("once")) == 1
    assert (tmp_path / "starts").read_text() == "x\n"


@pytest.mark.parametrize("keep", [0, 100, 20_000])
def test_a_truncated_ledger_is_reported_and_left_alone(craftd, keep):
    craftd.project(hello=task(run="true"))
    craftd.stop()
    database = craftd.home / "craftd.db"
    os.truncate(database, keep)
    damaged = database.read_bytes()

    said = craftd.cli("start", code=1)

    assert str(database) in said
    assert database.read_bytes() == damaged


def test_a_newer_ledger_is_refused(craftd):
    craftd.start()
    craftd.stop()
    with closing(sqlite3.connect(craftd.home / "craftd.db")) as connection:
        connection.execute("PRAGMA user_version = 999")

    assert "newer craftd" in craftd.cli("start", code=1)


def test_fifty_parallel_edits_during_runs_are_all_kept_and_no_file_is_rewritten(craftd):
    repo = craftd.project(busy=task(run="true", schedule="every 1s"))
    tasks = {f"t{n}": task(run=f"echo {n}") for n in range(50)}

    def edit(name):
        write(repo, task_files({name: tasks[name]}))
        craftd.begin("busy")
        until(lambda: craftd.state(name) == "ready")
        craftd.call("task.pause", task=name)

    with ThreadPoolExecutor(10) as pool:
        list(pool.map(edit, tasks))
    craftd.kill()
    craftd.start()

    assert {it["name"] for it in craftd.call("task.list") if it["state"] == "paused"} == set(tasks)
    assert all((repo / path).read_text() == text for path, text in task_files(tasks).items())


def test_a_broken_config_stops_a_start_but_not_a_running_daemon(craftd):
    craftd.project(hello=task(run="echo hello"))
    (craftd.home / "config.toml").write_text("max_agent = 2\n")

    assert craftd.run("hello")["status"] == "succeeded"
    assert "max_agents" in craftd.cli("status")
    craftd.stop()
    assert "config.toml:1" in craftd.cli("start", code=1)


def test_git_variables_of_the_starter_do_not_reach_git_or_tasks(craftd, tmp_path):
    craftd.env["GIT_DIR"] = str(make_repo(tmp_path / "other", {"x": "x"}) / ".git")
    craftd.project(look=task(run="git ls-files README.md", workspace="worktree"))

    assert craftd.run("look")["summary"] == "README.md"


def test_the_log_rotates(craftd):
    log = craftd.home / "logs" / "craftd.log"
    write(craftd.home, {"logs/craftd.log": "x" * 5_000_000})

    craftd.start()

    assert log.with_name("craftd.log.1").stat().st_size == 5_000_000
    assert "started" in craftd.cli("logs")
