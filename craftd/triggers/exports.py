"""Leave a task to GitHub for as long as its workflow is there, and no longer."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial

from msgspec import structs

from craftd.core.errors import CraftError
from craftd.core.export import Export, Sighting, judge
from craftd.core.task import TaskId
from craftd.engine.job import Engine
from craftd.engine.tasks.consent import digest
from craftd.engine.tasks.shelf import Shelf
from craftd.engine.worktrees.base import FETCH_LIMIT, default_branch
from craftd.engine.worktrees.github import FETCH
from craftd.engine.worktrees.trees import checkout_git, is_ancestor
from craftd.export import pushed
from craftd.export.stamp import FOLDER, Stamp, terms_of
from craftd.system.chores import Chores
from craftd.system.git import Git, GitError
from craftd.system.watch import Watcher

log = logging.getLogger(__name__)

FETCH_EVERY = 3600.0  # nothing else tells that somebody has deleted a workflow
FETCHED = "refs/craftd/exported"


class Exports:
    """Only a repo with a workflow of craftd's is watched and fetched."""

    def __init__(self, engine: Engine, watcher: Watcher, chores: Chores) -> None:
        self._engine = engine
        self._watcher = watcher
        self._chores = chores
        self._following: dict[str, list[Callable[[], None]]] = {}
        self._due: dict[str, bool] = {}  # by repo, whether to fetch first
        self._looking: asyncio.Task[None] | None = None
        self._disconnects = [
            engine.catalog.changed.connect(self._touch),
            engine.profile.changed.connect(self.look_soon),
        ]

    def look_soon(self) -> None:
        for key in self._engine.catalog.shelves:
            self._touch(key, fetch=True)

    async def look(self) -> None:
        """Bring every repo's exports up to date."""
        self.look_soon()
        if self._looking:
            await asyncio.wait([self._looking])

    def close(self) -> None:
        for end in (*self._disconnects, *(end for ends in self._following.values() for end in ends)):
            end()
        if self._looking:
            self._looking.cancel()

    def _touch(self, key: str, *, fetch: bool = False) -> None:
        self._due[key] = fetch or self._due.get(key, False)
        if not self._looking or self._looking.done():
            self._looking = asyncio.create_task(self._catch_up())

    async def _catch_up(self) -> None:
        while self._due:
            key, fetch = self._due.popitem()
            shelf = self._engine.catalog.shelves.get(key)
            try:
                if shelf and shelf.repo.git_dir and not shelf.unreadable:
                    await self._look_at(shelf, fetch=fetch)
            except (CraftError, OSError) as error:
                log.warning("Could not read the workflows of %s: %s", key, error)
            self._follow(key, self._engine.catalog.shelves.get(key))

    async def _look_at(self, shelf: Shelf, *, fetch: bool) -> None:
        repo, catalog = shelf.repo, self._engine.catalog
        here = await catalog.reader.read(repo.path, lambda: pushed.in_checkout(repo))
        if not here and not shelf.exports:
            return
        commit = await _origin(checkout_git(repo), fetch=fetch)
        there = await pushed.in_commit(repo, commit) if commit else {}
        for name in shelf.exports.keys() - here.keys() - there.keys():
            self._forget(shelf.exports[name])
        for name, (file, stamp) in (here | there).items():
            files = await pushed.task_files(repo, commit, name) if commit else {}
            seen = _sighting(shelf, stamp, files)._replace(pushed=name in there, removed=name not in here)
            known = shelf.exports.get(name) or Export(TaskId(str(repo.path), name), file)
            away, trouble = judge(
                known, seen, connected="github" in self._engine.profile.settings.connections
            )
            self._keep(known, structs.replace(known, file=file, away=away, trouble=trouble))

    def _keep(self, before: Export, export: Export) -> None:
        engine, key = self._engine, f"export {export.task}"
        if not export.trouble:
            engine.inbox.withdraw(key)
        elif export.trouble != before.trouble:
            engine.inbox.alert(key, export.trouble, *export.task)
        engine.catalog.note_export(export.task, export)

    def _forget(self, export: Export) -> None:
        engine, key = self._engine, f"export {export.task}"
        engine.inbox.withdraw(key)
        if export.away and engine.catalog.listing(export.task):
            engine.inbox.alert(
                key, f"{export.file} is gone, so {export.task.name} runs here again.", *export.task
            )
        engine.catalog.note_export(export.task, None)

    def _follow(self, key: str, shelf: Shelf | None) -> None:
        if not (shelf and shelf.exports and shelf.repo.common_dir and not shelf.unreadable):
            for end in self._following.pop(key, ()):
                end()
        elif key not in self._following:
            fetch, watch = partial(self._touch, key, fetch=True), self._watcher.watch
            self._following[key] = [
                watch(
                    shelf.repo.common_dir / "refs/remotes/origin", lambda _: False, lambda _: fetch()
                ).close,
                watch(shelf.repo.top / FOLDER, lambda _: False, lambda _: self._touch(key)).close,
                self._chores.every(FETCH_EVERY, fetch),
            ]
            fetch()  # for a push between the first look and the watch


def _sighting(shelf: Shelf, stamp: Stamp, files: dict[str, bytes]) -> Sighting:
    listing = shelf.listings.get(stamp.task)
    stale = bool(listing and listing.task and terms_of(listing.task) != stamp.terms)
    edited = not listing or digest(files.get(listing.file)) != digest(shelf.versions[listing.file].content)
    return Sighting(pushed=True, task_pushed=bool(files), stale=stale, edited=edited, removed=False)


async def _origin(git: Git, *, fetch: bool) -> str | None:
    """The tip of origin's default branch, or the latest that is known of it."""
    if not (branch := await default_branch(git)):
        return None
    tracking = await git.commit_of(f"refs/remotes/origin/{branch}")
    try:
        if fetch:
            await git(*FETCH, "origin", f"+refs/heads/{branch}:{FETCHED}", timeout=FETCH_LIMIT)
    except GitError:
        fetched = await git.commit_of(FETCHED)
        if tracking and (not fetched or await is_ancestor(git, fetched, tracking)):
            await git("update-ref", FETCHED, tracking)
    return await git.commit_of(FETCHED) or tracking
