"""Start the tasks whose `on` names an event, and listen only for events that some task names."""

import time
from collections.abc import Callable
from typing import Any

from craftd.core.events import matches
from craftd.core.github import names_of
from craftd.core.run import Run, Trigger
from craftd.core.signal import Signal
from craftd.core.task import TaskId
from craftd.engine.dispatcher import chain_after
from craftd.engine.job import Engine
from craftd.engine.tasks.shelf import Listing
from craftd.system.chores import Chores
from craftd.system.probes import Probes
from craftd.system.watch import Watcher
from craftd.triggers.commits import Commits


class Events:
    def __init__(self, engine: Engine, watcher: Watcher, chores: Chores, warn: Callable[[str], None]) -> None:
        self._engine = engine
        self._watcher = watcher
        self.probes = Probes(chores, self._hear_the_system, warn)
        self._listeners: dict[str, dict[str, list[TaskId]]] = {}  # by repo, then by `on` value
        self._commits: dict[str, Commits] = {}
        self._backing_off: set[str] = set()
        self._awaited: set[str] = set()
        # An event, its data, and its repo if it has one.
        self.heard = Signal[[str, dict[str, Any], str | None]]()
        self.changed = Signal[[]]()  # what is listened for may have
        self._sync(*engine.catalog.shelves)
        engine.catalog.changed.connect(self._sync)
        engine.concluded.connect(self._chain)
        engine.ledger.runs.saved.connect(self._listen_for_the_network)

    def fire(
        self,
        event: str,
        data: dict[str, Any],
        *,
        repo: str | None = None,
        chain: tuple[TaskId, ...] = (),
        keep: bool = False,
    ) -> list[Run]:
        """With `keep`, a ledger that cannot be written delays the runs instead of raising."""
        request = self._engine.claims.request_or_keep if keep else self._engine.claims.request
        self.heard.emit(event, data, repo)
        runs = []
        for listing, on in self.listeners(event, repo):
            trigger = Trigger(on, events=(data,) if data else (), chain=chain)
            if run := request(listing, trigger, time.time()):
                runs.append(run)
        return runs

    def listeners(self, event: str, repo: str | None) -> list[tuple[Listing, str]]:
        """The tasks that name an event, each with the `on` value that does."""
        repos = [self._listeners.get(repo, {})] if repo else self._listeners.values()
        tasks = {
            task: on for by_on in repos for on, named in by_on.items() if matches(on, event) for task in named
        }
        return [
            (listing, on) for task, on in tasks.items() if (listing := self._engine.catalog.listing(task))
        ]

    def from_github(self, repo: str) -> set[str]:
        """The events of GitHub's that a repo's tasks name, or that a goal waits for."""
        named = (*self._listeners.get(repo, ()), *self._awaited)
        return {name for on in named if on.startswith("github:") for name in names_of(on)}

    def listen_for(self, events: set[str]) -> None:
        """Besides what tasks name."""
        if events != self._awaited:
            self._awaited = events
            self._sync(*self._engine.catalog.shelves)

    async def close(self) -> None:
        self._listeners.clear()
        await self.probes.close()

    def _sync(self, *keys: str) -> None:
        for key in keys:
            self._read(key)
        self._want()
        self.changed.emit()

    def _read(self, key: str) -> None:
        shelf = self._engine.catalog.shelves.get(key)
        by_on = self._listeners[key] = {}
        for listing in shelf.listings.values() if shelf else ():
            if listing.task and listing.task.on and not listing.dormant:
                for on in listing.task.on:
                    by_on.setdefault(on, []).append(listing.id)
        readable = shelf and shelf.repo.git_dir and not shelf.unreadable
        wants_commits = readable and "commit" in (*by_on, *self._awaited)
        if shelf and wants_commits and key not in self._commits:
            self._commits[key] = Commits(
                shelf.repo, self._watcher, lambda data: self.fire("commit", data, repo=key, keep=True)
            )
        elif not wants_commits and key in self._commits:
            self._commits.pop(key).close()

    def _want(self) -> None:
        named = self._awaited | {on for by_on in self._listeners.values() for on in by_on}
        self.probes.want(named | {"network-up"} if self._backing_off else named)

    def _hear_the_system(self, event: str, data: dict[str, Any]) -> None:
        if event == "network-up":
            self._engine.back_online.emit()
        self.fire(event, data, keep=True)

    def _listen_for_the_network(self, run: Run) -> None:
        if run.backing_off != (run.id in self._backing_off):
            self._backing_off ^= {run.id}
            self._want()

    def _chain(self, run: Run) -> None:
        event = f"task:{run.task}" if run.status == "succeeded" else f"task:{run.task}:failed"
        sets_a_goal = run.goal and run.spec and run.spec.goal  # then it is the goal that succeeds or fails
        if run.trigger.from_file and run.status in ("succeeded", "failed") and not sets_a_goal:
            data = {"task": run.task, "run": run.id, "status": run.status, "summary": run.summary}
            data |= {"error": run.error, "branch": run.branch}
            self.fire(event, data, repo=run.repo, chain=chain_after(run))
