"""overview.*: the daemon at a glance, cheap enough for a menu to ask after every change."""

import asyncio
import itertools
import time
from collections import Counter

from craftd.core.run import Run
from craftd.core.text import head, iso
from craftd.engine.steps.budget import spent_today
from craftd.gateways.api import Group
from craftd.gateways.api.tasks import TaskMethods
from craftd.gateways.api.views import Json, inbox_view, repo_name, usage_view

LISTED = 15
RECENT = 10
SEARCHED = 200  # of the newest runs, for those that have ended


class OverviewMethods(Group):
    async def show(self) -> Json:
        """Every task, and the first few of everything else. `counts` has the full numbers."""
        engine, runs = self.engine, sorted(self.dispatcher.runs(), key=lambda run: run.status != "running")
        pause, inbox = engine.pauses.on(None, time.time()), inbox_view(engine)
        statuses = Counter[str](run.status for run in runs)
        latest = engine.ledger.runs.latest(RECENT + min(len(runs), SEARCHED))
        ended = (run for run in latest if not run.open)
        return {
            "paused": bool(pause),
            "pausedUntil": iso(pause.until) if pause else None,
            "today": usage_view(spent_today(engine.ledger)),
            "counts": {
                **{status: statuses[status] for status in ("running", "waiting", "queued")},
                "open": len(runs),
                "inbox": len(inbox),
                "toActOn": sum(item["kind"] != "result" for item in inbox),
            },
            "open": [self._run(run) for run in runs[:LISTED]],
            "recent": [self._run(run) for run in itertools.islice(ended, RECENT)],
            "inbox": [_item(it) for it in sorted(inbox, key=_urgency)[:LISTED]],
            "tasks": await self._tasks(),
        }

    async def _tasks(self) -> list[Json]:
        briefs, brief = [], TaskMethods(self.site).brief
        for count, listing in enumerate(list(self.engine.catalog.listings()), 1):
            briefs.append(brief(listing))
            if count % 50 == 0:
                await asyncio.sleep(0)  # a thousand in one go would make a run late
        return briefs

    def _run(self, run: Run) -> Json:
        return {
            "id": run.id,
            "repo": repo_name(self.engine, run.repo),
            "task": run.spec.title if run.spec and run.task.startswith("thread:") else run.task,
            "status": run.status,
            "reason": run.reason,
            "createdAt": iso(run.created),
            "startedAt": iso(run.started),
            "finishedAt": iso(run.finished),
        }


def _urgency(item: Json) -> int:
    return {"question": 0, "result": 2}.get(item["kind"], 1)


def _item(item: Json) -> Json:
    summary = head(item["summary"] or item.get("title") or "", 200)
    task = item.get("title") if (item["task"] or "").startswith("thread:") else item["task"]
    return {"kind": item["kind"], "run": item["run"], "repo": item["repo"], "task": task, "summary": summary}
