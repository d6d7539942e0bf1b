"""Old history goes, and unreviewed work never does."""

import asyncio
import os
import time

from craftd.core.run import Run, Trigger, Usage
from craftd.core.task import TaskId
from craftd.engine import housekeeping, retention
from craftd.engine.job import Engine
from craftd.store.output import log_path
from craftd.system.paths import Paths
from tests.support.basics import git, until, write
from tests.support.daemon import task

AGENT = """echo seen > "$CRAFT_EVIDENCE/proof"; echo "$CRAFT_RUN" > "$CRAFT_TASK.txt"; echo Done."""
PLAN = 'title = "Plan"\n[[step]]\nid = "one"\nrun = "touch one"\n'


def clean_after(craftd, days):
    async def clean():
        engine = Engine.open(Paths.under(craftd.home))
        await engine.catalog.open()
        await engine.catalog.scan(str(craftd.repo))
        await housekeeping.clean(engine, time.time() + days * retention.DAY)
        engine.ledger.close()

    craftd.stop()
    asyncio.run(clean())
    craftd.start()


def add_runs(craftd, name, statuses):
    with craftd.ledger() as ledger, ledger.transaction():
        for n, status in enumerate(statuses):
            run = Run(id=f"{name}{n}", repo=str(craftd.repo), task=name, trigger=Trigger("watch"), created=0)
            run.status, run.created = status, time.time()
            ledger.runs.put(run)


def test_age_takes_what_was_reviewed_and_leaves_what_waits(craftd):
    craftd.agent(AGENT, sandbox=False)
    repo = craftd.project(waits=task("Go."), taken=task("Go."), fails=task(run="echo broken; false"))
    cwd, home = str(repo), craftd.home
    waits, failed, taken = craftd.run("waits"), craftd.run("fails"), craftd.run("taken")
    craftd.call("change.apply", run=taken["id"])
    latest = craftd.run("taken")
    craftd.call("change.discard", run=latest["id"])
    mine = craftd.call("thread.new", name="mine", cwd=cwd)["id"]
    said = craftd.outcome(craftd.call("thread.send", thread=mine, text="Go.")["id"])
    craftd.call("change.discard", run=said["id"])
    ended, paused = (craftd.call("goal.set", objective="Go.", auto=False, cwd=cwd)["thread"] for _ in "ab")
    craftd.await_quiet()
    craftd.call("goal.end", thread=ended)
    craftd.call("change.discard", run=ended)
    rejected, planned = (craftd.call("campaign.new", plan=PLAN, cwd=cwd)["id"] for _ in "ab")
    craftd.call("campaign.reject", id=rejected)
    write(home, {"caches/shop/work/package": "", "scratch/report/result.md": "Unread"})
    with craftd.ledger() as ledger:
        payer = ledger.runs.latest(1, TaskId(cwd, f"thread:{paused}"))[0]
        for run in (payer, ledger.runs.get(taken["id"])):
            ledger.runs.charge(run, Usage(input=7), time.time())
    everything = {it["id"] for it in craftd.runs()}

    clean_after(craftd, 29)
    assert {it["id"] for it in craftd.runs()} == everything
    assert (home / "evidence" / taken["id"]).exists() and (home / "caches/shop/work").exists()

    clean_after(craftd, 400)
    assert {it["id"] for it in craftd.runs()} == {waits["id"], failed["id"], latest["id"], payer.id}
    threads = {waits["thread"], latest["thread"], mine, paused}
    assert {it["id"] for it in craftd.call("thread.list")} == threads
    assert {it.name.split(".")[0] for it in (home / "threads").iterdir()} == threads
    assert {it.name for it in (home / "evidence").iterdir()} == {waits["id"], latest["id"], payer.id}
    assert [it["thread"] for it in craftd.call("goal.list")] == [paused]
    assert [it["id"] for it in craftd.call("campaign.list")] == os.listdir(home / "campaigns") == [planned]
    assert not (home / "caches/shop/work").exists() and (home / "scratch/report/result.md").exists()
    assert not git(repo, "for-each-ref", "refs/craftd")
    assert "broken" in log_path(home, failed["id"]).read_text()
    with craftd.ledger() as ledger:
        assert ledger.runs.spent_since(0).tokens == ledger.runs.spent_on(payer.goal).tokens == 7
        assert not ledger.changes.list("applied") + ledger.changes.list("discarded") + ledger.actions.list()
    craftd.call("change.apply", run=waits["id"])
    assert (repo / "waits.txt").exists()


def test_a_busy_task_is_pruned_as_it_goes_and_its_failures_are_counted_apart(craftd):
    size, log = int(0.4 * retention.LOG_BYTES), log_path(craftd.home, "$CRAFT_RUN")
    sparse = f"sleep 0.02; dd if=/dev/null of={log} bs=1 seek={size} 2>/dev/null"
    log.parent.mkdir(parents=True)
    craftd.project(busy=task(run=sparse, notify="never"), loud=task(run=f"{sparse}; false"))
    unread = craftd.run("loud")["id"]
    add_runs(craftd, "busy", ["failed", *["succeeded"] * (retention.RUNS_A_TASK + 120)])
    ids = [craftd.run("busy")["id"] for _ in range(3)]

    logs = [log_path(craftd.home, it) for it in (unread, *ids)]
    until(lambda: not logs[1].exists())
    assert [it.exists() for it in logs] == [True, False, True, True]
    kept = until(lambda: len(runs := craftd.runs("busy")) == retention.RUNS_A_TASK + 1 and runs)
    assert [it["id"] for it in (*kept[:2], *kept[-3:])] == ["busy0", "busy124", *ids]


def test_finished_campaigns_leave_few_worktrees_but_never_work_that_was_put_in_one(craftd):
    repo = craftd.project(keeps=task(run="true", workspace="worktree"))
    craftd.configure(sandbox=False)
    craftd.run("keeps")
    [of_a_task] = craftd.worktrees()
    for n in range(housekeeping.SPARE_WORKTREES + 1):
        id = craftd.call("campaign.new", plan=PLAN, cwd=str(repo))["id"]
        craftd.call("campaign.approve", id=id)
        until(lambda: craftd.call("campaign.show", id=id)["status"] == "review")  # noqa: B023
        craftd.call("campaign.reject", id=id)
        if not n:
            [first] = (it for it in craftd.worktrees() if it != of_a_task and "verify" not in it.name)
            write(first, {"mine.txt": "Put here by hand"})
    until(lambda: len(craftd.worktrees()) == housekeeping.SPARE_WORKTREES + 1 and not first.exists())
    assert of_a_task.exists()
    [saved] = git(repo, "branch", "--list", "*saved*").split()
    assert git(repo, "show", f"{saved}:mine.txt") == "Put here by hand"
