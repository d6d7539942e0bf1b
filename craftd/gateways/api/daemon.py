"""daemon.*: the whole daemon's state, its inbox, and events from outside."""

import asyncio
import math
import os
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

from craftd import __version__
from craftd.config.events import parse_event
from craftd.core.errors import CraftError
from craftd.core.run import Usage
from craftd.core.task import TaskId
from craftd.core.text import iso
from craftd.engine.job import Engine
from craftd.engine.steps.budget import spent_today
from craftd.gateways.api import Group
from craftd.gateways.api.deliveries import deliveries_view
from craftd.gateways.api.unheard import unheard
from craftd.gateways.api.views import Json, inbox_size, inbox_view, repo_name, run_view, usage_view
from craftd.gateways.site import Site
from craftd.rpc.server import Peer
from craftd.system.clock import Alarm, next_midnight


class DaemonMethods(Group):
    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.started = time.time()

    async def status(self) -> Json:
        engine = self.engine
        pause, shelves = engine.pauses.on(None, time.time()), engine.catalog.shelves.values()
        return {
            "running": True,
            "version": __version__,
            "pid": os.getpid(),
            "startedAt": iso(self.started),
            "repos": len(shelves) - 1,
            "tasks": sum(len(shelf.listings) for shelf in shelves),
            "invalid": sum(bool(listing.invalid) for listing in engine.catalog.listings()),
            "paused": bool(pause),
            "pausedUntil": iso(pause.until) if pause else None,
            "next": iso(self.site.timetable.next_due()),
            "runs": [run_view(engine, run) for run in self.dispatcher.runs()],
            "inbox": inbox_size(engine),
            "today": usage_view(spent_today(engine.ledger)),
            "dailyBudget": engine.profile.settings.daily_budget,
            "agents": [
                {"name": hold.agent, "why": hold.why, "until": iso(hold.until), "untilEpoch": hold.until}
                for hold in engine.holds.active().values()
            ],
            "notifications": deliveries_view(engine.inbox.outbox),
            "connections": [
                {"name": it.name, "state": it.state, "detail": it.detail or None, "since": iso(it.since)}
                for it in self.site.connections.links.values()
            ],
            "unheard": [
                {"task": f"{it.repo.name}/{it.id.name}", "reason": reason}
                for it in [it for it in engine.catalog.listings() if it.task and it.task.on]
                for reason in await unheard(engine, it)
            ],
            "probes": self.site.events.probes.active(),
            "problems": engine.profile.problems,
        }

    async def stop(self, caller: str = "") -> Json:
        if self.dispatcher.job(caller):
            raise CraftError("A run may not stop the daemon that runs it.")
        self.site.stop()
        return {"running": False}

    async def inbox(self, clear: bool = False) -> list[Json]:
        """Clearing drops what only needed reading. Changes and held files stay until they are acted on."""
        await self.engine.catalog.settled()
        items = inbox_view(self.engine)
        for notice in self.engine.inbox.notices() if clear else ():
            if notice.kind not in ("held", "question"):
                self.engine.inbox.withdraw(notice.key)
        if clear:
            self.engine.inbox.outbox.clear()
        return items

    async def dismiss(self, key: str) -> None:
        """Drop one item that only needed reading."""
        if (notice := self.engine.ledger.notices.get(key)) and notice.kind in ("held", "question"):
            raise CraftError("That stays in the inbox until it is acted on.")
        self.engine.inbox.withdraw(key)

    async def usage(self, days: int = 30) -> Json:
        """By day, repo and task, with what each applied change cost, counting the runs that led to none."""
        engine, since = self.engine, time.time() - min(days, 36_500) * 86_400
        by_task = engine.ledger.runs.spend_by_task(since)
        applied = Counter(it.task_id for it in engine.ledger.changes.list("applied") if it.created >= since)

        def grouped(label: Callable[[TaskId], str]) -> list[Json]:
            totals, counts = defaultdict[str, Usage](Usage), Counter[str]()
            for task, usage in by_task:
                name = label(task)
                totals[name] += usage
                counts[name] += applied[task]
            return [_spend_view(name, usage, counts[name]) for name, usage in totals.items()]

        return {
            "days": [_spend_view(day, usage, 0) for day, usage in engine.ledger.runs.spend_by_day(since)],
            "repos": grouped(lambda task: repo_name(engine, task.repo)),
            "tasks": grouped(lambda task: f"{repo_name(engine, task.repo)}/{task.name}"),
        }

    async def emit(self, name: str, data: Any = None, caller: str = "") -> list[Json]:
        await self.engine.catalog.settled()
        event = parse_event(f"event:{name.removeprefix('event:')}")
        fields = data if isinstance(data, dict) else {} if data is None else {"value": data}
        runs = self.site.events.fire(event, fields, chain=self.dispatcher.chain_through(caller))
        return [run_view(self.engine, run) for run in runs]

    async def subscribe(self, peer: Peer) -> None:
        """Send `changed` notifications until the client leaves. A slow reader gets them merged."""
        engine, news, woken = self.engine, dict[tuple[str, str | None], None](), asyncio.Event()

        def note(topic: str, name: str | None = None) -> None:
            news[topic, name] = None
            woken.set()

        alarm = Alarm(lambda: note("clock"))
        disconnects = [
            alarm.close,
            engine.ledger.runs.saved.connect(lambda run: note("run", run.id)),
            engine.catalog.changed.connect(lambda _: note("tasks")),
            engine.pauses.changed.connect(lambda: note("tasks")),
            engine.board.changed.connect(lambda goal: note("goals", goal.thread)),
            engine.office.changed.connect(lambda campaign: note("campaigns", campaign.id)),
            engine.inbox.changed.connect(lambda: note("inbox")),
        ]
        try:
            await peer.notify("subscribed", {})
            alarm.set(_next_silent_change(engine))
            while await peer.stays_for(woken):
                alarm.set(_next_silent_change(engine))
                while news:
                    topic, name = next(iter(news))
                    del news[topic, name]
                    await peer.notify("changed", {"topic": topic, "id": name})
        finally:
            for disconnect in disconnects:
                disconnect()


def _spend_view(name: str, usage: Usage, applied: int) -> Json:
    each = usage.tokens // applied if applied else None
    return {"name": name, **usage_view(usage), "applied": applied, "tokensPerApplied": each}


def _next_silent_change(engine: Engine) -> float:
    """A timed pause ends, and today's spend starts again, without anything being written."""
    return min(next_midnight(), engine.pauses.next_end(time.time()) or math.inf)
