"""Everything that a user can do, once. `use` times each step."""

import json
import re

from tests.support.basics import commit, make_repo, until, write
from tests.support.daemon import task, task_files

STEPS = 'title = "Plan"\n[[step]]\nid = "a"\nrun = "{}"\n[[step]]\nid = "b"\nrun = "false"\nneeds = ["a"]\n'
JOB = {
    "id": "one",
    "name": "One",
    "schedule": {"kind": "cron", "expr": "0 3 * * *"},
    "payload": {"kind": "agentTurn", "message": "Go."},
}
# What the tour leaves out.
LEFT_OUT = {
    "use a daemon of their own or none": ("demo", "daemon", "service install", "service uninstall"),
    "is timed as the tray's update": ("tray",),
    "speak to one turn's own socket": ("tool",),
    "pair a chat account": ("chat pair", "chat.invite", "chat.claim", "chat.claimant", "chat.confirm"),
    "need a paired one": ("chat remove", "chat.remove"),
    "need GitHub": ("pr open", "pr feedback", "campaign pr", "pull.open", "pull.feedback"),
    "need a real agent's conversation": ("thread adopt", "thread.adopt", "thread.reopen"),
    "never returns": ("daemon.subscribe",),
}


def tour(craftd, use, lap):
    for part in (looking, pages, running, editing, reviewing, threads, goals, campaigns, restarting):
        part(craftd, use, lap)


def looking(craftd, use, lap):
    for line in (
        "status",
        "tasks",
        "upcoming",
        "repos",
        "runs",
        "runs t1",
        "why t1",
        "inbox",
        "usage",
        "check",
    ):
        use.cli(line)
    for line in ("template list", "secret list", "chat list", "thread list", "goal list", "campaign list"):
        use.cli(line)
    for line in ("completion bash", "doctor", "service status"):
        use.cli(line, may_fail=True)
    use.cli("thread show long")
    use.cli("pr list")
    use.tray()


def pages(craftd, use, lap):
    use.cli("ui --no-open")
    for path in ("/", "/tasks", "/tasks/shop/t1", "/threads", "/threads/long", "/campaigns", "/usage"):
        use.page(path)
    use.page(f"/runs/{craftd.much}")
    use.page(f"/runs/{craftd.first}", "the first of a long thread")
    use.page(f"/campaigns/{craftd.planned}")
    outline = use.page(f"/diffs/change/{craftd.much}")
    use.page(re.findall('data-load="(.*?)"', outline)[1])


def running(craftd, use, lap):
    for line in ("run t1", "emit ping", "logs hears", "pause t1", "resume t1", "pause", "resume"):
        use.cli(line)
    craftd.begin("slow")
    use.cli("cancel slow")
    asking = craftd.begin("ask")["id"]
    until(lambda: craftd.show(asking)["status"] == "waiting")
    use.cli("answer Blue")
    craftd.outcome(asking)
    craftd.call("daemon.dismiss", key=f"result {asking}")


def editing(craftd, use, lap):
    use.cli("new fresh --template fix-tests")
    use.cli(f"template save t1 saved{lap}")
    craftd.call("task.show", task="fresh", cwd=str(craftd.repo))
    use.cli("delete fresh --yes --with-thread")
    use.cli("secret set WORD", stdin="a dummy value")
    use.cli("secret remove WORD")
    write(craftd.folder, {"jobs.json": json.dumps({"version": 1, "jobs": [JOB]})})
    use.cli(f"import openclaw {craftd.folder}/jobs.json --dry-run")
    write(craftd.repo, {"vendor/craftd/pyproject.toml": ""})
    use.cli("export github-actions t2 --source ./vendor/craftd")
    craftd.cli("export", "github-actions", "t2", "--remove")
    other = make_repo(craftd.folder / f"other{lap}", task_files({"one": task(run="true")}))
    use.cli(f"add {other} --yes --manual")
    craftd.call("repo.trial", path=str(other), verify="true")
    use.cli(f"approve other{lap}/one --yes")
    use.cli(f"remove other{lap}")
    commit(craftd.repo)


def reviewing(craftd, use, lap):
    use.cli("run edit", "an agent")
    for line in ("show edit", "diff edit", "open edit", "apply edit", "undo", "discard edit"):
        use.cli(line)
    for _ in range(5):
        craftd.run("edit")
    use.cli("apply --all", "5 changes")


def threads(craftd, use, lap):
    for line in ("thread new talk", "thread send talk Hello", "thread delete talk --yes"):
        use.cli(line)
    use.cli("thread send long Hello", "a long thread")


def goals(craftd, use, lap):
    use.cli("goal set Think --thread aim --verify false --no-auto")
    for verb in ("show", "pause", "resume", "end", "clear"):
        craftd.await_quiet()
        use.cli(f"goal {verb} aim")
    use.cli("loop 1h Think --thread aim")
    craftd.await_quiet()
    craftd.call("goal.clear", thread="aim")


def campaigns(craftd, use, lap):
    def reaches(status, id):
        until(lambda: craftd.call("campaign.show", id=id)["status"] == status)
        craftd.await_quiet()

    def new():
        return craftd.call("campaign.new", plan=plan, cwd=str(craftd.repo))["id"]

    write(craftd.folder, {"plan.toml": (plan := STEPS.format(f"touch lap{lap}"))})
    id = use.cli(f"campaign new --plan {craftd.folder}/plan.toml --json")["id"]
    for line in ("refine {} Shorter --detach", "chat {} Why"):
        use.cli("campaign " + line.format(id))
        craftd.await_quiet()
    craftd.call("campaign.edit", id=id, plan=plan)
    for line in ("show {}", "edit {}", "add {} Edit --needs b", "approve {}", "pause {}", "resume {}"):
        use.cli("campaign " + line.format(id))
    for line in ("retry {}", "accept {} b"):
        until(lambda: "failed" in craftd.call("campaign.show", id=id)["counts"])
        craftd.await_quiet()
        use.cli("campaign " + line.format(id))
    reaches("review", id)
    for line in (f"diff {id}", f"merge {id}", f"reject {new()}", f"cancel {new()}"):
        use.cli(f"campaign {line}")


def restarting(craftd, use, lap):
    use.cli("start")
    use.cli("stop")
    craftd.process.wait()
    use.start()
