"""A small installation and a large one, with the same things to try in each."""

import contextlib
import json
import os
import sys
import time
from typing import NamedTuple

from msgspec import structs

from craftd.core.state import Notice
from tests.bench.subjects import add_history, stored_tasks
from tests.bench.witness import new_folder
from tests.support.basics import ROOT, until
from tests.support.daemon import Craftd, task


class Size(NamedTuple):
    repos: int  # each has a change and a failure in the inbox
    tasks: int
    runs: int
    threads: int
    transcript_bytes: int


SMALL = Size(1, 10, 10, 1, 1000)
LARGE = Size(200, 10_000, 100_000, 10_000, 100_000_000)

PLAN = 'title = "Plan"\n' + "".join(
    f'[[step]]\nid = "s{n}"\nrun = "touch s{n}"\nneeds = {[f"s{n // 2}"] if n else []}\n' for n in range(30)
)
AGENT = """case "$prompt" in
*"plan the spec"*|*"You orchestrate"*)
    printf '```toml\\ntitle = "T"\\n[[step]]\\nid = "a"\\nrun = "true"\\n```\\n';;
*"Review the combined"*) echo '{"ok": true}';;
*"Ask me"*) case "$prompt" in *Blue*) ;; *) craftd tool ask "Which?" --default Red;; esac;;
*"Write much"*) seq 20000 | sed 's/.*/total_& = price("item", &) * 2  # cents/' > prices.py;;
*"Edit"*) echo "$CRAFT_RUN" > "$CRAFT_RUN.txt";;
esac; echo Done."""
TASKS = {
    "edit": task("Edit.", max_pending=100, verify="true"),
    "ask": task("Ask me."),
    "much": task("Write much."),
    "slow": task(run="sleep 60"),
    "hears": task(run="echo heard", on="event:ping"),
}
WAITS = task(run="touch waiting", workspace="worktree")


class World(Craftd):
    def __init__(self):
        super().__init__(new_folder())
        self.quiet, self.calls = True, self.folder / "calls"
        self.launcher = [sys.executable, "-m", "tests.bench.timed_daemon", self.calls]
        self.env |= {"PYTHONPATH": str(ROOT), "EDITOR": "true"}


@contextlib.contextmanager
def world(size):
    with World() as craftd:
        craftd.agent(AGENT, sandbox=False)
        tasks, repos = stored_tasks(size.tasks // size.repos), []
        for name in [*(f"repo{n}" for n in range(1, size.repos)), "shop"]:
            repos.append(craftd.project(name=name, waits=WAITS, **tasks, **(TASKS if name == "shop" else {})))
            craftd.begin(f"{name}/waits")
        thread = craftd.call("thread.new", name="long", cwd=str(craftd.repo))
        craftd.first = craftd.outcome(craftd.call("thread.send", thread="long", text="Hello.")["id"])["id"]
        craftd.much = craftd.run("much")["id"]
        craftd.planned = craftd.call("campaign.new", plan=PLAN, cwd=str(craftd.repo))["id"]
        until(lambda: not craftd.call("daemon.status")["runs"], 300)
        craftd.stop()
        add_history(craftd, size.runs, [(repo, name) for repo in repos for name in tasks])
        _add_threads_and_failures(craftd, thread["id"], size.threads, repos)
        _lengthen(thread["transcript"], size.transcript_bytes)
        os.truncate(craftd.calls, 0)
        craftd.start()
        yield craftd


def _add_threads_and_failures(craftd, model, count, repos):
    with craftd.ledger() as ledger, ledger.transaction():
        thread = ledger.threads.get(model)
        for n in range(count):
            ledger.threads.put(structs.replace(thread, id=f"{n:08x}", name="", task="t0"))
        for repo in map(str, repos):
            ledger.notices.put(Notice(key=repo, kind="failure", text="Broke.", at=time.time(), repo=repo))


def _lengthen(transcript, size):
    line = json.dumps({"at": time.time(), "run": "later", "type": "said", "text": "Words. " * 130}) + "\n"
    with open(transcript, "a") as file:
        file.writelines([line] * (size // len(line)))
