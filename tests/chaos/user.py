"""What the owner does meanwhile: sets goals, starts campaigns, reviews, and resumes what has stopped."""

import contextlib
from collections import Counter

import tomli_w

from craftd.core.errors import CraftError
from tests.support.basics import git
from tests.support.model import TOKENS_PER_REQUEST

BUDGET = 8 * TOKENS_PER_REQUEST
TURNS = 3
NEEDS = {"first": [], "left": ["first"], "right": ["first"]}
PLAN = tomli_w.dumps({"title": "The feature", "verify": "test -d pages"}) + "".join(
    f"[[step]]\n{tomli_w.dumps({'id': name, 'prompt': 'Edit.', 'needs': needs})}"
    for name, needs in NEEDS.items()
)
REVIEWS = ("apply", "apply", "apply", "apply_unstaged", "apply_all", "undo", "undo", "discard", "merge")


class User:
    def __init__(self, world, dice):
        self.world, self.dice = world, dice
        self.goals = 0
        self.discarded = set()  # asked for, whether or not an answer came
        self.unstaged = None  # the change last applied with no commit
        self.done = Counter()

    def keep_busy(self):
        with contextlib.suppress(CraftError):
            goals, campaigns = self.unfinished()
            self.resume(goals, campaigns)
            if not goals:
                self._set_goal()
            if not campaigns:
                self._call("campaign.new", plan=PLAN, options={"allow": str(self.world.witness)})

    def unfinished(self):
        goals, campaigns = (self.world.call(f"{kind}.list", limit=0) for kind in ("goal", "campaign"))
        return (
            [it for it in goals if it["status"] != "budgetLimited"],
            [it for it in campaigns if it["status"] != "review"],
        )

    def resume(self, goals, campaigns):
        """Only what craftd says has stopped. What claims to be going must go on by itself."""
        call = self.world.call
        for task in call("task.list"):
            if task["state"] == "paused":
                call("task.resume", task=f"{task['repo']}/{task['name']}")
        for goal in goals:
            if goal["status"] in ("paused", "blocked") or "disk space" in (goal["reason"] or ""):
                call("goal.resume", thread=goal["thread"])
        for campaign in campaigns:
            if campaign["status"] == "planned":
                call("campaign.approve", id=campaign["id"])
            elif campaign["status"] == "paused":
                failed = any(step["status"] == "failed" for step in campaign["steps"])
                call("campaign.retry" if failed else "campaign.resume", id=campaign["id"])

    def review(self, verb):
        with contextlib.suppress(CraftError):
            waiting = [it for it in self.world.inbox("change") if it["repo"] == "shop"]
            if waiting or verb == "undo":
                getattr(self, f"_{verb}")(waiting and self.dice.choice(waiting[:3]))
                self.done[verb] += 1

    def commit_unstaged(self, paths):
        git(self.world.shop, "add", "--", *paths)
        git(self.world.shop, "commit", "-q", "-m", "Take the change")

    def _apply(self, change):
        self._call("change.apply", run=change["id"])

    def _apply_unstaged(self, change):
        self.unstaged = change
        self._call("change.apply", run=change["id"], commit=False)

    def _apply_all(self, _):
        self._call("change.apply_all", only=" ".join(it["id"] for it in self.world.inbox("change")[:3]))

    def _undo(self, _):
        self._call("change.undo")

    def _discard(self, change):
        self.discarded.add(change["id"])
        self._call("change.discard", run=change["id"])

    def _merge(self, change):
        ready = [it for it in self.world.call("campaign.list", limit=0) if it["status"] == "review"]
        self.world.call("campaign.merge", id=ready[-1]["id"]) if ready else self._apply(change)

    def _set_goal(self):
        """Neither kind is ever done: one must stop at its tokens, and the other at its turns."""
        self.goals += 1
        options = {"allow": str(self.world.witness), "verify": "false"}
        if self.goals % 2:
            name = f"spender-{self.goals}"
            self._call(
                "goal.set", objective=name, thread=name, options=options | {"agent": "api"}, budget=BUDGET
            )
        else:
            self._call(
                "goal.set", objective="Edit.", thread=f"turner-{self.goals}", options=options, maxTurns=TURNS
            )

    def _call(self, method, **params):
        return self.world.call(method, cwd=str(self.world.shop), **params)
