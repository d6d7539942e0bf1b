"""Shell tasks, and the rules that every run shares."""

import json
import os
import sys

import pytest

from tests.support.basics import until, write
from tests.support.daemon import alive, task, task_files


def test_the_end_of_the_output_is_the_summary(craftd):
    repo = craftd.project(count=task("Only a description.", run="seq 5000; pwd >&2"))

    run = craftd.run("count")

    assert (run["status"], run["thread"], run["branch"], run["tokensUsed"]) == ("succeeded", None, None, 0)
    assert run["summary"].endswith(f"4999\n5000\n{repo}")
    assert len(run["summary"]) < 2100
    assert craftd.cli("logs", run["id"]).startswith("1\n2\n")


def test_a_failure_waits_in_the_inbox_until_a_run_succeeds(craftd):
    repo = craftd.project(probe=task(run="cat flag || exit 3"))

    assert "exited with code 3" in craftd.run("probe")["error"]
    craftd.run("probe")
    assert [(item["kind"], item["count"]) for item in craftd.inbox()] == [("failure", 2)]
    write(repo, {"flag": ""})
    craftd.run("probe")
    assert craftd.inbox() == []


def test_commands_are_not_templated_and_inputs_stay_text(craftd):
    repo = craftd.project(
        greet=task(run='echo "{{ input.who }} $CRAFT_INPUT_WHO $CRAFT_TASK"; cat "$CRAFT_EVENT"')
    )

    run = craftd.json("run", "greet", "--input", "who=$(touch owned)", "--input", "colour=red")

    said, event = run["summary"].split("\n")
    assert said == "{{ input.who }} $(touch owned) greet"
    assert json.loads(event) == {"trigger": "manual"}
    assert not (repo / "owned").exists()
    assert run["notes"] == ["Neither the prompt nor a command names the input colour."]
    assert "Did you mean who?" in craftd.cli("run", "greet", "--input", "woh=me", code=1)


def test_a_task_never_overlaps_itself_and_triggers_fold_into_one_next_run(craftd, tmp_path):
    lock, go = tmp_path / "lock", tmp_path / "go"
    craftd.project(
        solo=task(run=f"mkdir {lock} || exit 9; until test -e {go}; do sleep 0.02; done; rmdir {lock}")
    )
    first = craftd.begin("solo")
    until(lock.exists)

    followers = {craftd.begin("solo")["id"] for _ in range(5)}
    special = craftd.begin("solo", inputs={"x": "1"})
    go.touch()
    craftd.await_quiet()

    assert [run["id"] for run in craftd.runs("solo", "succeeded")] == [first["id"], *followers, special["id"]]
    assert len(followers) == 1


@pytest.mark.parametrize("kind", ["commands", "agents"])
def test_no_more_run_at_once_than_there_are_slots(craftd, tmp_path, kind):
    script = f"touch {tmp_path}/in-$CRAFT_TASK; until test -e {tmp_path}/go; do sleep 0.02; done"
    craftd.agent(script, sandbox=False)
    craftd.configure(**{f"max_{kind}": 2})
    craftd.project(**{f"t{n}": task(run=script) if kind == "commands" else task("Go.") for n in range(5)})

    for n in range(5):
        craftd.begin(f"t{n}")
    until(lambda: sum(f"{kind[:-1]} slot" in (run["reason"] or "") for run in craftd.runs()) == 3)
    until(lambda: len(list(tmp_path.glob("in-*"))) >= 2)

    assert len(list(tmp_path.glob("in-*"))) == 2
    (tmp_path / "go").touch()
    assert len(craftd.await_runs("", 5)) == 5


STUBBORN = """\
trap '' TERM
{python} -c "
import os, signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if os.fork(): os._exit(0)
os.setsid()
open('{folder}/draft', 'w').write(str(os.getpid()))
os.rename('{folder}/draft', '{folder}/grandchild')
time.sleep(100)"
until test -e {folder}/grandchild; do sleep 0.02; done
echo finished
{then}
"""


@pytest.mark.parametrize(
    ("ending", "status"),
    [("exit", "succeeded"), ("cancel", "cancelled"), ("timeout", "failed"), ("stop", "interrupted")],
)
def test_a_detached_grandchild_that_ignores_sigterm_is_ended(craftd, tmp_path, ending, status):
    script = STUBBORN.format(
        python=sys.executable, folder=tmp_path, then="" if ending == "exit" else "sleep 100"
    )
    craftd.project(stubborn=task(run=script, timeout="3s" if ending == "timeout" else "1h"))
    run = craftd.begin("stubborn")
    until((tmp_path / "grandchild").exists)

    if ending == "cancel":
        craftd.cli("cancel", "stubborn")
    elif ending == "stop":
        craftd.restart()

    assert craftd.outcome(run["id"])["status"] == status
    assert not alive(tmp_path / "grandchild")


def test_a_time_out_ends_the_work_and_is_not_retried(craftd, tmp_path):
    script = f"(sleep 5; touch {tmp_path}/late) & echo $! > {tmp_path}/pid; wait"
    craftd.project(slow=task(run=script, timeout="500ms", retries=2))

    run = craftd.run("slow")

    assert (run["status"], run["retries"]) == ("failed", 0)
    assert "timed out after 500ms" in run["error"]
    assert not alive(tmp_path / "pid")
    assert not (tmp_path / "late").exists()


def test_a_retry_starts_only_once_the_first_attempt_is_dead(craftd, tmp_path):
    script = f"""\
if test -e {tmp_path}/pid; then ps -o stat= -p $(cat {tmp_path}/pid) | grep -v Z; echo second; exit; fi
trap '' TERM; sleep 100 & echo $! > {tmp_path}/pid; exit 1
"""
    craftd.project(flaky=task(run=script, retries=1))

    run = craftd.run("flaky")

    assert (run["status"], run["retries"], run["summary"]) == ("succeeded", 1, "second")


def test_cancel_frees_a_queued_run_and_the_task(craftd):
    craftd.project(slow=task(run='test "$CRAFT_INPUT_QUICK" || sleep 100'))
    craftd.begin("slow")
    craftd.await_runs("slow", status="running")  # or the next request would fold into this one
    queued = craftd.begin("slow")

    assert craftd.json("cancel", queued["id"])["status"] == "cancelled"
    craftd.cli("cancel", "slow")

    assert craftd.run("slow", inputs={"quick": "1"})["status"] == "succeeded"
    assert "already ended" in craftd.cli("cancel", queued["id"], code=1)


def test_five_failures_in_a_row_pause_the_task_and_say_how_to_resume(craftd):
    craftd.project(broken=task(run="false", on="event:go"))
    for _ in range(5):
        assert craftd.state("broken") == "ready"
        craftd.outcome(craftd.call("daemon.emit", name="go")[0]["id"])

    assert craftd.state("broken") == "paused"
    assert "craftd resume shop/broken" in craftd.inbox("alert")[0]["summary"]
    assert craftd.call("daemon.emit", name="go")[0]["reason"] == "paused after 5 failures in a row"
    craftd.cli("resume", "broken")
    assert (craftd.state("broken"), craftd.inbox("alert")) == ("ready", [])


@pytest.mark.parametrize(
    ("notify", "command", "kinds"),
    [
        ("important", "echo news", ["result"]),
        ("important", "true", []),
        ("always", "true", ["result"]),
        ("failures", "echo news", []),
        ("failures", "false", ["failure"]),
        ("never", "false", []),
    ],
)
def test_notify_decides_what_reaches_the_inbox(craftd, notify, command, kinds):
    craftd.project(job=task(run=command, notify=notify, on="event:go"))

    craftd.outcome(craftd.call("daemon.emit", name="go")[0]["id"])

    assert [item["kind"] for item in craftd.inbox()] == kinds


def test_a_secret_reaches_only_the_task_that_names_it_and_never_a_log(craftd):
    craftd.cli("secret", "set", "DEPLOY_TOKEN", stdin="hunter2-hunter2\n")
    split = 'printf %s "$DEPLOY_TOKEN" | head -c 5; sleep 0.1; echo "$DEPLOY_TOKEN" | tail -c +6'
    craftd.project(named=task(run=split, env="DEPLOY_TOKEN"), other=task(run='echo "[$DEPLOY_TOKEN]"'))

    assert craftd.run("named")["summary"] == "[secret]"
    assert craftd.run("other")["summary"] == "[]"
    assert craftd.json("secret", "list") == ["DEPLOY_TOKEN"]
    assert os.stat(craftd.home / "secrets").st_mode & 0o077 == 0
    holders = [
        path.name for path in craftd.home.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()
    ]
    assert holders == ["secrets"]


def test_a_folder_without_git_works_in_place(craftd, tmp_path):
    craftd.agent("echo written > out.txt; echo Wrote it.")
    write(folder := tmp_path / "notes", task_files({"edit": task("Go.", verify="test -f out.txt")}))
    craftd.add(folder)

    run = craftd.run("edit")

    assert (run["status"], run["verification"], run["branch"]) == ("succeeded", "passed", None), run
    assert (folder / "out.txt").read_text() == "written\n"
