"""Schedules through a real daemon and the real clock."""

import time
from datetime import datetime

from craftd.core.text import iso
from tests.support.basics import commit, git, until, write
from tests.support.daemon import task, task_files


def instants(runs):
    return [datetime.fromisoformat(run["scheduledAt"]).timestamp() for run in runs]


def test_each_slot_has_one_outcome_across_a_crash(craftd, tmp_path):
    craftd.project(
        tick=task(run=f"cat $CRAFT_EVENT >> {tmp_path}/ran; echo >> {tmp_path}/ran", schedule="every 1s")
    )
    craftd.await_runs("tick", 2)
    craftd.kill()
    back = time.time() + 3
    until(lambda: time.time() > back)
    craftd.start()
    craftd.await_runs("tick", 4)

    runs = craftd.runs("tick")

    slots = [first + n for first, run in zip(instants(runs), runs, strict=True) for n in range(run["count"])]
    assert slots == [slots[0] + n for n in range(len(slots))]
    missed = next(run for run in runs if run["status"] == "missed")
    assert (missed["count"] >= 2, missed["reason"]) == (True, "craftd was not running")
    assert runs[runs.index(missed) + 1]["late"]
    ran = (tmp_path / "ran").read_text().splitlines()
    assert len(set(ran)) == len(ran)
    assert "missed" in craftd.cli("why", "tick")


def test_slots_that_come_during_a_run_fold_into_one_and_are_on_record(craftd):
    craftd.project(slow=task(run="sleep 100", schedule="every 1s"))

    until(lambda: any(run["count"] >= 2 for run in craftd.runs("slow")))

    assert [run["status"] for run in craftd.runs("slow")] == ["running", "queued", "skipped"]


def test_a_pause_skips_slots_but_not_a_person(craftd):
    craftd.project(tick=task(run="true", schedule="every 1s"))
    craftd.cli("pause")

    until(lambda: any(run["count"] >= 2 for run in craftd.runs("tick", "skipped")))

    assert (craftd.state("tick"), craftd.task("tick")["next"]) == ("paused", None)
    assert craftd.run("tick")["status"] == "succeeded"
    assert "craftd resume" in craftd.cli("why", "tick")
    done = len(craftd.runs("tick", "succeeded"))
    craftd.cli("resume")
    assert craftd.await_runs("tick", done + 1)


def test_a_timed_pause_ends_by_itself(craftd):
    craftd.project(job=task(run="true"))

    craftd.cli("pause", "job", "--for", "2s")

    assert until(lambda: craftd.state("job") == "ready")


def test_listing_changes_nothing_and_the_run_still_happens(craftd):
    craftd.project()
    due = iso(int(time.time()) + 2)
    assert craftd.save("once", task(run="true", schedule=due))["next"] == due

    calls = 0
    while calls < 100 or not craftd.runs("once", "succeeded"):
        craftd.call(("task.list", "daemon.status", "task.upcoming")[calls % 3])
        calls += 1

    assert [run["scheduledAt"] for run in craftd.runs("once")] == [due]
    craftd.restart()
    assert (len(craftd.runs("once")), craftd.state("once")) == (1, "ready")


def test_the_next_run_is_in_the_tasks_own_zone(craftd):
    craftd.project(early=task(run="true", schedule="0 7 * * *", timezone="America/Chicago"))

    for start, hour in (("2027-07-01T00:00Z", "T12:00"), ("2027-01-10T00:00Z", "T13:00")):
        assert all(hour in instant for instant in craftd.json("check", "--from", start)["tasks"][0]["next"])
    shown = [slot["at"] for slot in craftd.json("upcoming", "-n", "3")]
    assert shown == craftd.json("check")["tasks"][0]["next"]
    assert shown[0] == craftd.task("early")["next"]
    assert "America/Chicago" in craftd.cli("upcoming")


def test_the_window_binds_slots_and_events_but_not_a_person(craftd):
    hour = time.gmtime().tm_hour
    closed = f"{(hour + 3) % 24}:00-{(hour + 4) % 24}:00"
    craftd.configure(window=closed)
    craftd.project(tick=task(run="true", schedule="every 1s"), job=task(run="true", on="event:go"))
    [waiting] = craftd.call("daemon.emit", name="go")

    assert "outside the window" in craftd.await_runs("tick", status="skipped")[0]["reason"]
    assert datetime.fromisoformat(craftd.task("tick")["next"]).hour == (hour + 3) % 24
    assert craftd.run("job")["status"] == "succeeded"
    assert "waiting for the window" in craftd.show(waiting["id"])["reason"]
    craftd.save("job", task(run="true", on="event:go", window="always"))
    assert craftd.outcome(waiting["id"])["status"] == "succeeded"


def test_other_hosts_and_disabled_tasks_have_no_triggers(craftd):
    keys = {"run": "true", "schedule": "every 1s", "on": "event:go"}
    craftd.project(
        here=task(**keys), there=task(hosts="elsewhere", **keys), off=task(enabled="false", **keys)
    )
    craftd.call("daemon.emit", name="go")

    craftd.await_runs("here", 3)

    assert {run["task"] for run in craftd.runs()} == {"here"}
    assert "it runs on elsewhere" in craftd.cli("why", "there")


def test_a_saved_renamed_deleted_or_switched_file_takes_effect(craftd):
    repo = craftd.project(one=task(run="echo main"))

    def names():
        return [it["name"] for it in craftd.call("task.list")]

    write(repo, task_files({"two": task(run="true"), "README": "Our tasks", ".two.md.swp": "x"}))
    until(lambda: names() == ["one", "two"])
    (repo / ".craft/tasks/two.md").rename(repo / ".craft/tasks/three.md")
    until(lambda: names() == ["one", "three"])
    git(repo, "clean", "-fdq")
    until(lambda: names() == ["one"])
    git(repo, "switch", "-qc", "bare")
    git(repo, "rm", "-rq", ".craft")
    commit(repo)
    until(lambda: names() == [])
    git(repo, "switch", "-qc", "other", "main")
    commit(repo, task_files({"one": task(run="echo other")}))
    until(lambda: names() == ["one"] and craftd.run("one")["summary"] == "other")
    git(repo, "switch", "-q", "main")
    until(lambda: craftd.run("one")["summary"] == "main")


def test_bad_tasks_are_listed_and_stop_no_other(craftd):
    bad = {
        "step": task(run="true", schedule="*/0 * * * *"),
        "star": task(run="true", schedule="*1-5"),
        "never": task(run="true", schedule="0 0 30 2 *"),
        "zone": task(run="true", timezone="Mars/Olympus"),
        "typo": task(run="true", shedule="daily"),
        "yaml": "---\nrun: true\nwatch: [a, b\n---\n",
        "merge": "---\nrun: true\n<<<<<<< HEAD\ntitle: a\n=======\ntitle: b\n>>>>>>> x\n---\n",
    }
    craftd.project(
        good=task(run="true", schedule="every 1s"), past=task(run="true", schedule="2020-01-01T00:00Z"), **bad
    )

    assert craftd.await_runs("good")

    problems = craftd.json("check", code=1)["problems"]
    assert {(it["file"], it["line"]) for it in problems} == {
        (f".craft/tasks/{name}.md", 3) for name in [*bad, "past"]
    }
    assert all(craftd.task(name)["reason"].startswith(f"invalid: tasks/{name}.md:3") for name in bad)
    assert "schedule" in craftd.cli("run", "typo", code=1)


def test_slots_of_a_missing_repo_are_on_record_and_it_comes_back(craftd):
    repo = craftd.project(tick=task(run="true", schedule="every 1s"))

    away = repo.rename(repo.with_name("away"))
    assert "is missing" in craftd.await_runs("tick", status="skipped")[0]["reason"]
    done = len(craftd.runs("tick", "succeeded"))
    away.rename(repo)

    assert craftd.await_runs("tick", done + 1)


def test_the_next_few_slots_are_the_start_of_a_longer_list_whatever_is_paused(craftd):
    craftd.project(**{f"t{n}": task(run="true", schedule=f"2090-01-0{n}T00:00:00Z") for n in range(1, 6)})
    craftd.call("task.pause", task="t1")
    for limit in range(6):
        shown = [it["task"] for it in craftd.call("task.upcoming", limit=limit)]
        assert shown == ["t2", "t3", "t4", "t5"][:limit]
