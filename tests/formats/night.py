"""A night's work of every kind, which ends in a crash. It leaves the daemon's last answers beside it."""

import json
import os
import sys
import time

import psutil

from tests.formats.place import PLACE
from tests.support.basics import commit, until, write
from tests.support.daemon import Craftd, task, task_files
from tests.support.model import Model, runs, says

AGENT = """\
case "$prompt" in *"Review the combined"*) echo '{"ok": true}'; exit;; esac
case "$CRAFT_TASK" in
asks) test -e asked || { touch asked; craftd tool ask "Which colour?" --default blue; };;
*) echo "$CRAFT_RUN" > "work-$CRAFT_RUN";;
esac
echo Done."""
PLAN = 'title = "The feature"\nverify = "true"\n[[step]]\nid = "only"\nprompt = "Do it."\n'
TASKS = {
    "passes": task(run="echo fine"),
    "fails": task(run="echo broken; exit 3"),
    "gated": task(run="true", when="false"),
    "slow": task(run="test -e morning || sleep 600"),
    "paused": task(run="true"),
    "edits": task("Edit.", verify="true", max_pending=9),
    "asks": task("Ask."),
    "often": task(run="true", schedule="every 1s", catch_up="skip"),
}


def every_outcome(craftd):
    for name in ("passes", "fails", "gated"):
        craftd.run(name)
    craftd.call("run.cancel", run=started(craftd, "slow"))
    started(craftd, "slow")
    craftd.stop()
    time.sleep(2.5)  # long enough to miss a slot
    craftd.start()
    craftd.await_runs("often", status="missed")
    # Not `craftd.save`, which would open the ledger with today's code.
    write(craftd.repo, task_files({"often": task(run="true", schedule="2999-01-01 00:00")}))
    until(lambda: "2999" in str(craftd.task("often")["next"]))
    craftd.call("task.pause", task="paused")


def reviews(craftd):
    craftd.call("change.apply", run=craftd.run("edits")["id"])
    craftd.call("change.discard", run=craftd.run("edits")["id"], reason="Not like this")
    craftd.run("edits")


def a_goal_and_a_campaign(craftd, model):
    cwd = str(craftd.repo)
    model.script(runs("echo one > goal.txt"), says("A start."))
    options = {"agent": "api", "verify": "grep -q two goal.txt"}
    craftd.call("goal.set", objective="Count to two.", thread="count", options=options, maxTurns=1, cwd=cwd)
    until(lambda: craftd.call("goal.show", thread="count")["status"] == "budgetLimited", 120)
    campaign = craftd.call("campaign.new", plan=PLAN, cwd=cwd)["id"]
    craftd.call("campaign.approve", id=campaign)
    until(lambda: craftd.call("campaign.show", id=campaign)["status"] == "review", 120)


def a_held_task(craftd):
    craftd.agent("printf -- '---\\nrun: date\\n---\\n' > .craft/tasks/planted.md", sandbox=False)
    craftd.call("change.apply", run=craftd.run("edits")["id"])
    until(lambda: craftd.state("planted") == "held")


def open_runs(craftd):
    asking = craftd.begin("asks")["id"]
    until(lambda: craftd.show(asking)["status"] == "waiting", 120)
    started(craftd, "slow")
    craftd.begin("slow")


def started(craftd, name):
    run = craftd.begin(name)["id"]
    until(lambda: craftd.show(run)["status"] == "running")
    return run


def main(code):
    os.environ["HOME"] = str(PLACE / "home")
    craftd = Craftd(PLACE)
    craftd.env["PYTHONPATH"], craftd.quiet = code, True
    with Model() as model:
        craftd.configure(sandbox=False)
        craftd.project(**TASKS)
        try:
            a_held_task(craftd)
            craftd.agent(AGENT, sandbox=False)
            craftd.use("api", model)
            craftd.configure(agent="script")
            every_outcome(craftd)
            commit(craftd.repo)
            reviews(craftd)
            a_goal_and_a_campaign(craftd, model)
            open_runs(craftd)
            questions = [(f"{it}.list", {"limit": 1000}) for it in ("run", "goal", "campaign", "thread")]
            questions += [("task.list", {}), ("repo.list", {}), ("daemon.inbox", {})]
            questions += [("thread.show", {"thread": "count"})]
            answers = [(method, params, craftd.call(method, **params)) for method, params in questions]
            write(PLACE, {"answers.json": json.dumps(answers, indent=1)})
        finally:
            programs = psutil.Process(craftd.process.pid).children(recursive=True)
            craftd.kill()
            for program in programs:
                program.kill()


main(sys.argv[1])
