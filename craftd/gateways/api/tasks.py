"""task.*: what would run, when, and why."""

import bisect
import heapq
import itertools
import time
from collections.abc import Iterable, Iterator

from craftd.core.errors import CraftError
from craftd.core.run import Trigger
from craftd.core.schedule import describe
from craftd.core.slots import upcoming
from craftd.core.state import Pause
from craftd.core.text import iso
from craftd.core.wording import triggers_of
from craftd.engine.steps.record import resume
from craftd.engine.tasks.shelf import Listing
from craftd.gateways.api import Group
from craftd.gateways.api.names import find_task
from craftd.gateways.api.threads import delete_thread
from craftd.gateways.api.unheard import unheard
from craftd.gateways.api.views import Json, run_view
from craftd.system.clock import zone_named


class TaskMethods(Group):
    async def show(self, task: str, cwd: str = "/") -> Json:
        return await self._checked_view(await find_task(self.engine.catalog, task, cwd))

    async def upcoming(self, task: str = "", limit: int = 10, cwd: str = "/") -> list[Json]:
        await self.engine.catalog.settled()
        listings = (
            [await find_task(self.engine.catalog, task, cwd)] if task else self.engine.catalog.listings()
        )
        limit = min(max(limit, 0), 10_000)
        lines = (zip(self._slots(it), itertools.repeat(it)) for it in self._contenders(listings, limit))
        soonest = itertools.islice(heapq.merge(*lines, key=lambda pair: pair[0]), limit)
        return [
            {
                "at": iso(instant),
                "task": listing.id.name,
                "repo": listing.repo.name,
                "schedule": "; ".join(map(describe, listing.task.schedule)),
                "timezone": str(zone_named(listing.task.timezone)),
            }
            for instant, listing in soonest
            if listing.task
        ]

    async def why(self, task: str, cwd: str = "/") -> Json:
        listing = await find_task(self.engine.catalog, task, cwd)
        window = listing.task and self.engine.claims.window(listing.task)
        pause = self.engine.pauses.on(listing.id, time.time())
        export = self.engine.catalog.shelves[listing.id.repo].exports.get(listing.id.name)
        return await self._checked_view(listing) | {
            "export": export
            and {"file": export.file, "away": export.away, "trouble": export.trouble or None},
            "pause": {"all": pause.task is None, "until": iso(pause.until)} if pause else None,
            "window": str(window) if window else None,
            "runs": [run_view(self.engine, run) for run in self.engine.ledger.runs.latest(8, listing.id)],
        }

    async def pause(self, task: str = "", seconds: float | None = None, cwd: str = "/") -> Json:
        listing = await find_task(self.engine.catalog, task, cwd) if task else None
        until = None if seconds is None else time.time() + seconds
        self.engine.pauses.pause(
            Pause(listing.id if listing else None, "paused" if task else "all tasks are paused", until)
        )
        return {"task": listing and listing.id.name, "paused": True, "until": iso(until)}

    async def resume(self, task: str = "", cwd: str = "/") -> Json:
        listing = await find_task(self.engine.catalog, task, cwd) if task else None
        resume(self.engine, listing.id if listing else None)
        bound = [listing] if listing else self.engine.catalog.listings()
        still = [it for it in bound if self.engine.pauses.on(it.id, time.time())]
        return {
            "task": listing and listing.id.name,
            "paused": False,
            "stillPaused": [self.view(it) for it in still],
        }

    async def delete(self, task: str, with_thread: bool = False, cwd: str = "/") -> Json:
        engine = self.engine
        listing = await find_task(engine.catalog, task, cwd)
        if any(run.task_id == listing.id for run in self.dispatcher.runs()):
            raise CraftError(f"{task} is running.", f"Wait for it, or `craftd cancel {task}`.")
        view = self.view(listing)
        bound = listing.task.thread if listing.task else ""
        threads = []
        if with_thread:
            threads = [it for it in engine.ledger.threads.list() if (it.repo, it.task) == listing.id]
            threads += filter(None, [engine.threads.named(listing.id.repo, bound)])
        for thread in threads:
            await delete_thread(engine, thread)
        (listing.repo.craft / listing.file).unlink()
        resume(engine, listing.id)
        await engine.catalog.scan(listing.id.repo)
        return view | {"threadsDeleted": len(threads)}

    async def list(self) -> list[Json]:
        await self.engine.catalog.settled()
        await self.site.files.ready()
        return [await self._checked_view(listing) for listing in [*self.engine.catalog.listings()]]

    def brief(self, listing: Listing) -> Json:
        return {
            "name": listing.id.name,
            "repo": listing.repo.name,
            "state": self._state(listing),
            "next": iso(next(self._slots(listing), None)),
        }

    def view(self, listing: Listing) -> Json:
        task = listing.task
        return self.brief(listing) | {
            "title": task.title if task else listing.id.name,
            "file": f"{listing.repo.craft}/{listing.file}",
            "kind": task and ("agent" if task.is_agent else "shell"),
            "reason": self._objection(listing) or None,
            "thread": task.thread or None if task else None,
            "manual": bool(listing.manual),
            "triggers": triggers_of(task) if task else [],
        }

    def _state(self, listing: Listing) -> str:
        if listing.held:
            return "held"
        if listing.invalid:
            return "invalid"
        disabled = listing.task and not listing.task.enabled
        return "paused" if disabled or self.engine.pauses.on(listing.id, time.time()) else "ready"

    async def _checked_view(self, listing: Listing) -> Json:
        return self.view(listing) | {"unheard": await unheard(self.engine, listing)}

    def _objection(self, listing: Listing, at: float | None = None) -> str:
        return self.engine.claims.objection(listing, Trigger("schedule"), at or time.time())

    def _contenders(self, listings: Iterable[Listing], limit: int) -> Iterator[Listing]:
        """Those that can have one of the next slots. A pause or a window only puts a task's cursor off."""
        cursors = ((self.site.timetable.cursor(it.id), it) for it in listings)
        dues = [(cursor.next, it) for cursor, it in cursors if cursor and cursor.next is not None]
        firsts: list[float] = []
        for due, listing in sorted(dues, key=lambda pair: pair[0]):
            if bisect.bisect_right(firsts, due) >= limit:
                return
            if (first := next(self._slots(listing), None)) is not None:
                bisect.insort(firsts, first)
                yield listing

    def _slots(self, listing: Listing) -> Iterator[float]:
        cursor, task = self.site.timetable.cursor(listing.id), listing.task
        pause = self.engine.pauses.on(listing.id, time.time())
        resumes = pause.until if pause and pause.until else None
        if not cursor or cursor.next is None or not task or self._objection(listing, resumes):
            return
        window, after = self.engine.claims.window(task), resumes or cursor.seen
        if not window and not resumes:
            yield (after := cursor.next)
        yield from upcoming(task.schedule, zone_named(task.timezone), cursor.anchor, after, window)
