"""Gather what the witnesses saw and what craftd says, and put both before the checks."""

import json
import re
from datetime import datetime

from tests.chaos import checks
from tests.chaos.world import OWN_EDITS, PERIODS
from tests.support.basics import git


def instant(text):
    return int(datetime.fromisoformat(text).timestamp())


def edits_on(repo, *refs):
    """The edits at the tips of these refs."""
    listing = git(repo, "grep", "-l", "^edit-", *refs, "--", "edit-*", check=False) if refs else ""
    return {line.rpartition(":")[2] for line in listing.splitlines()}


def refs(repo):
    return git(repo, "for-each-ref", "--format=%(refname)").split()


def dirty_paths(world):
    return {line[3:] for line in git(world.shop, "--no-optional-locks", "status", "--porcelain").splitlines()}


def judge_the_checkout(world, change):
    found = {name: (world.shop / name).read_text() for name in OWN_EDITS if (world.shop / name).exists()}
    kept = f"refs/craftd/kept/{change['id']}" if change else ""
    whole = git(world.shop, "diff", "--name-only", change["base"], kept, check=False) if change else ""
    return list(checks.the_checkout_is_whole(dirty_paths(world), OWN_EDITS, found, set(whole.split())))


class Account:
    """What craftd tells its user at the end."""

    def __init__(self, world):
        self.runs = world.call("run.list", limit=100_000)
        self.goals = world.call("goal.list", limit=1000)
        self.campaigns = world.call("campaign.list", limit=1000)
        self.inbox = world.inbox()

    def records(self, task):
        return [
            checks.Record(
                it["id"],
                instant(it["scheduledAt"]),
                instant(it["lastScheduledAt"]),
                it["count"],
                it["status"],
            )
            for it in self.runs
            if f"{it['repo']}/{it['task']}" == task and it["scheduledAt"]
        ]


def judge_the_history(world, account, until, discarded, taken):
    tasks = {it["id"]: f"{it['repo']}/{it['task']}" for it in account.runs}
    starts = [line.split(" ", 1) for line in world.seen("starts")]
    starts = [(run, instant(json.loads(event)["scheduledAt"])) for run, event in starts if event]
    for task, period in PERIODS.items():
        records = account.records(task)
        yield from checks.every_slot_has_one_outcome(task, period, world.scheduled_from, until, records)
        if not task.endswith("tidy"):
            own = [it for it in starts if tasks.get(it[0], task) == task]
            yield from checks.no_command_runs_twice(task, own, set(world.seen("ends")), records)
    made = dict(line.split(" ", 1) for line in world.seen("edits"))
    yield from checks.no_edit_is_lost(made, _findable(world, account, discarded), taken)
    for goal in account.goals:
        yield from _judge_a_goal(world, account, goal)
    yield from checks.no_bug_is_logged(world.seen("log"))


def _findable(world, account, discarded):
    """In the checkout, on a branch or in a worktree that craftd names, or discarded and open to undo."""
    named = set(re.findall(r"[\w/.-]*\w", json.dumps(vars(account)).replace("\\n", " ")))
    named |= {f"refs/craftd/kept/{change}" for change in discarded}
    found = {file.name for tree in world.worktrees() if str(tree) in named for file in tree.glob("edit-*")}
    for repo in filter(lambda it: it.exists(), (world.shop, world.spare)):
        found |= edits_on(repo, "HEAD", *(it for it in refs(repo) if it.removeprefix("refs/heads/") in named))
    return found


def _judge_a_goal(world, account, goal):
    name, runs = goal["name"], {it["id"] for it in account.runs if it["thread"] == goal["thread"]}
    lives = [life for payer, life in world.model.served if payer == name]
    yield from checks.no_spend_is_forgotten(
        checks.Spending(
            name,
            goal["tokenBudget"],
            goal["tokensUsed"],
            served=len(lives),
            acted_on=world.seen("acted").count(name),
            crashes=len(set(lives) - {world.model.life}),
        )
    )
    witnessed = len(runs.intersection(world.seen("turns")))
    yield from checks.no_turn_is_miscounted(name, goal["maxTurns"], goal["turns"], witnessed, len(runs))
