"""history.*: what has happened, in portions that stay small however long the ledger grows."""

import asyncio
import contextlib
import itertools
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

from craftd.core.run import Run
from craftd.core.text import first_line, head, iso
from craftd.gateways.api import Group
from craftd.gateways.api.names import find_run
from craftd.gateways.api.tasks import TaskMethods
from craftd.gateways.api.views import Json, repo_name, usage_view
from craftd.store.output import log_path
from craftd.store.transcripts import Transcript
from craftd.system.clock import midnight

LOG_END = 40_000  # bytes


class HistoryMethods(Group):
    async def since(self, at: float) -> Json:
        """How the runs claimed since an instant stand, and what has been spent."""
        runs = self.engine.ledger.runs
        return {"statuses": runs.tally_since(at), "usage": usage_view(runs.spent_since(at))}

    async def tasks(self, search: str = "", offset: int = 0, limit: int = 25, runs: int = 12) -> Json:
        """Some of the tasks, each with its latest runs. Those that cannot run come first."""
        await self.engine.catalog.settled()
        found = [
            it
            for it in self.engine.catalog.listings()
            if search.casefold()
            in f"{it.repo.name}/{it.id.name} {(it.task and it.task.title) or ''}".casefold()
        ]
        found.sort(key=lambda it: (not (it.held or it.invalid), it.repo.name, it.id.name))
        latest = self.engine.ledger.runs.latest
        return {
            "total": len(found),
            "tasks": [
                TaskMethods(self.site).view(it)
                | {"runs": [_mark(run) for run in latest(max(runs, 0), it.id)]}
                for it in found[offset : offset + limit]
            ],
        }

    async def activity(self, run: str, limit: int = 300, cwd: str = "/") -> Json:
        """The end of a run's log, and of its part of the transcript."""
        found, state = await find_run(self.engine, run, cwd), self.engine.paths.state
        entries = await asyncio.to_thread(_entries, state, found, max(limit, 1))
        return {"entries": entries, "log": _end_of(log_path(state, found.id))}

    async def spend(self, days: int = 30, limit: int = 50) -> Json:
        """Each of the last calendar days, today included, and the tasks that spent most in them."""
        ledger, days = self.engine.ledger, min(max(days, 1), 366)
        dates = [date.today() + timedelta(n) for n in range(1 - days, 2)]
        edges = [midnight(day) for day in dates]
        by_task = sorted(ledger.runs.spend_by_task(edges[0]), key=lambda it: -it[1].tokens)
        applied = Counter(it.task_id for it in ledger.changes.list("applied") if it.created >= edges[0])
        return {
            "days": [
                {"name": day.isoformat(), **usage_view(ledger.runs.spent_between(*span))}
                for day, span in zip(dates, itertools.pairwise(edges), strict=False)
            ],
            "tasks": [
                {
                    "repo": repo_name(self.engine, task.repo),
                    "task": task.name,
                    "title": next(
                        (it.spec.title for it in ledger.runs.latest(1, task) if it.spec), task.name
                    ),
                    "applied": applied[task],
                    **usage_view(usage),
                }
                for task, usage in by_task[:limit]
            ],
            "taskCount": len(by_task),
            "applied": applied.total(),
        }


def _mark(run: Run) -> Json:
    return {
        "id": run.id,
        "status": run.status,
        "at": iso(run.trigger.slot or run.created),
        "reason": head(first_line(run.error or run.reason), 200) or None,
    }


def _entries(state: Path, run: Run, limit: int) -> list[Json]:
    return Transcript(state, run.thread).of_run(run.id, run.created, limit) if run.thread else []


def _end_of(log: Path) -> str:
    with contextlib.suppress(FileNotFoundError), log.open("rb") as file:
        cut = file.seek(max(log.stat().st_size - LOG_END, 0))
        return ("[...]\n" if cut else "") + file.read(LOG_END).decode(errors="replace")
    return ""
