"""Whether the daemon levels off under long work: `python -m tests.bench.soak`."""

import argparse
import contextlib
import os

import psutil

from craftd.client import Client
from tests.bench.subjects import daemon
from tests.bench.witness import figure, resident_mib, scratch_home, table
from tests.support.basics import git, until
from tests.support.daemon import task

AGENT = """case "$prompt" in
*"Review the combined"*) echo '{"ok": true}';;
*) echo "$CRAFT_RUN" > "$CRAFT_RUN.txt"; echo Done.;;
esac"""
PLAN = 'title = "Plan"\n' + "".join(f'[[step]]\nid = "s{n}"\nprompt = "Edit."\n' for n in range(3))
HEADS = (
    "After",
    "Memory, MiB",
    "Descriptors",
    "Threads",
    "Children",
    "Ledger, MB",
    "Other state, MB",
    "Worktrees",
)


def shell_runs(craftd, count):
    with contextlib.closing(Client(craftd.home / "craftd.sock")) as client:
        for _ in range(count):
            client.call("run.start", task="prints", wait=True)


def agent_work(craftd):
    """A task that is applied, a goal of three turns that is discarded, and a campaign that is merged."""
    cwd = str(craftd.repo)
    craftd.call("change.apply", run=craftd.run("edits")["id"])
    goal = craftd.json("goal", "set", "Edit.", "--verify", "false", "--max-turns", "3")["thread"]
    campaign = craftd.call("campaign.new", plan=PLAN, cwd=cwd)["id"]
    craftd.call("campaign.approve", id=campaign)
    until(lambda: craftd.call("goal.show", thread=goal)["status"] == "budgetLimited", 120)
    until(lambda: craftd.call("campaign.show", id=campaign)["status"] == "review", 120)
    craftd.await_quiet()
    craftd.call("goal.end", thread=goal)
    craftd.call("change.discard", run=goal)
    craftd.call("campaign.merge", id=campaign)


def reading(craftd, title):
    craftd.await_quiet()
    process, ledger, other = psutil.Process(craftd.process.pid), 0, 0
    for folder, _, names in os.walk(craftd.home):
        for name in names:
            with contextlib.suppress(FileNotFoundError):  # just pruned
                size = 512 * os.lstat(f"{folder}/{name}").st_blocks / 1e6
                ledger, other = (
                    (ledger + size, other) if name.startswith("craftd.db") else (ledger, other + size)
                )
    counts = process.num_fds(), process.num_threads(), len(process.children(recursive=True))
    worktrees = len(git(craftd.repo, "worktree", "list").splitlines()) - 1
    return [title, *map(figure, (resident_mib(process.pid), *counts, ledger, other, worktrees))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=40)
    options = parser.parse_args()
    with scratch_home(), daemon(10) as craftd:
        craftd.agent(AGENT)
        craftd.save("prints", task(run="seq 500"))
        craftd.save("edits", task("Edit.", verify="true"))
        rows = [reading(craftd, "Start")]
        for part in range(1, 5):
            shell_runs(craftd, options.runs // 4)
            rows.append(reading(craftd, f"{part * (options.runs // 4):,} shell runs"))
        for part in range(1, 5):
            for _ in range(options.rounds // 4):
                agent_work(craftd)
            rows.append(reading(craftd, f"{part * (options.rounds // 4)} rounds of agent work"))
        craftd.call("change.clean")
        rows.append(reading(craftd, "`craftd clean`"))
    print(table(HEADS, rows))


if __name__ == "__main__":
    main()
