"""repo.*: registering folders, and consent for what is in them."""

import time
from pathlib import Path

from craftd.config.draft import CONFIG
from craftd.config.folder import read_files
from craftd.config.tasks import load
from craftd.core.errors import CraftError
from craftd.core.run import Trigger
from craftd.core.task import Task
from craftd.core.wording import commands_of, triggers_of
from craftd.engine.tasks.consent import digest
from craftd.engine.tasks.locate import locate
from craftd.engine.tasks.shelf import Shelf
from craftd.gateways.api import Group
from craftd.gateways.api.names import find_shelf, find_task, shelf_around
from craftd.gateways.api.views import Json, run_view


class RepoMethods(Group):
    async def preview(self, path: str) -> Json:
        """What a folder would run. `add` takes the digests back, so that only what was shown is approved."""
        from craftd.config.propose import propose

        repo = await locate(await self._folder(path), Path(path).name)
        files = await self.engine.catalog.reader.read(repo.path, lambda: read_files(repo.craft, repo.place))
        loaded = load(files, repo.place, time.time())
        defining = {entry.file for entry in loaded.entries.values()}
        return {
            "path": repo.path,
            "git": repo.place == "git",
            "tasks": [task_preview(entry.task) for entry in loaded.entries.values() if entry.task],
            "otherFiles": sorted(files.keys() - defining),
            "problems": loaded.problems,
            "digests": {name: digest(content) for name, content in files.items()},
            "proposal": {} if CONFIG in files else propose(repo.path),
        }

    async def add(self, path: str, digests: dict[str, str], manual: bool = False) -> Json:
        repo = await self.engine.catalog.add(await self._folder(path), digests, manual=manual)
        await self.site.files.ready()
        return _repo_view(self.engine.catalog.shelves[str(repo.path)])

    async def remove(self, name: str = "", cwd: str = "/") -> Json:
        shelf = find_shelf(self.engine.catalog, name, cwd)
        if shelf.repo.place == "personal":
            raise CraftError(
                "Personal tasks cannot be removed as a repo.", "Delete them with `craftd delete`."
            )
        key = str(shelf.repo.path)
        await self.engine.catalog.remove(key)
        runs = [run.id for run in self.dispatcher.runs() if run.repo == key]
        await self.dispatcher.cancel(runs, "its repo was removed")
        return _repo_view(shelf) | {"cancelled": runs}

    async def trial(self, path: str, setup: str = "", verify: str = "") -> Json:
        """Run these as an agent task would, with no agent."""
        shelf = find_shelf(self.engine.catalog, path, "/")
        name = "trial of setup and verify"
        task = Task(
            name=name,
            title=name,
            run="true",
            setup=setup,
            verify=verify,
            confined=True,
            notify="never",
            workspace="worktree" if shelf.repo.place == "git" else "project",
            debounce=0,
            retries=0,
        )
        run = self.engine.claims.claim_own(str(shelf.repo.path), name, Trigger("trial"), task)
        return run_view(self.engine, run)

    async def held(self, task: str = "", everywhere: bool = False, cwd: str = "/") -> list[Json]:
        """The held files. For a named task also those that decide whether it runs by hand only."""
        catalog = self.engine.catalog
        await catalog.settled()
        if task:
            listing = await find_task(catalog, task, cwd)
            paths = dict.fromkeys((*listing.held, *listing.manual, listing.file))
            return [_held_view(catalog.shelves[listing.id.repo], path) for path in paths]
        here = None if everywhere else shelf_around(catalog, cwd)
        shelves = [here] if here else catalog.shelves.values()
        return [_held_view(shelf, it.path) for shelf in shelves for it in shelf.versions.values() if it.held]

    async def approve(self, path: str, digests: dict[str, str], manual: bool = False) -> None:
        shelf = find_shelf(self.engine.catalog, path, "/")
        await self.engine.catalog.approve(str(shelf.repo.path), digests, manual=manual)
        await self.site.files.ready()

    async def list(self) -> list[Json]:
        await self.engine.catalog.settled()
        return [
            _repo_view(shelf)
            for shelf in self.engine.catalog.shelves.values()
            if shelf.repo.place != "personal"
        ]

    async def _folder(self, path: str) -> Path:
        folder = await self.engine.catalog.reader.read(Path(path), Path(path).resolve)
        if not folder.is_dir():
            raise CraftError(f"{folder} is not a folder.")
        if any(folder.is_relative_to(own) for own in self.engine.paths):
            raise CraftError(f"{folder} is one of craftd's own folders.")
        return folder


def task_preview(task: Task) -> Json:
    return {
        "name": task.name,
        "title": task.title,
        "triggers": triggers_of(task),
        "workspace": task.workspace,
        "prompt": task.prompt,
        "commands": commands_of(task),
        "env": task.env,
        "allow": task.allow,
    }


def _repo_view(shelf: Shelf) -> Json:
    repo = shelf.repo
    return {"name": repo.name, "path": repo.path, "git": repo.place == "git", "tasks": len(shelf.listings)}


def _held_view(shelf: Shelf, path: str) -> Json:
    import difflib

    version = shelf.versions[path]
    old, new = (
        (content or b"").decode(errors="replace").splitlines()
        for content in (version.approved, version.content)
    )
    return {
        "repo": shelf.repo.name,
        "path": shelf.repo.path,
        "file": path,
        "reason": version.held or None,
        "manual": version.manual,
        "digest": digest(version.content),
        "diff": "\n".join(difflib.unified_diff(old, new, "approved", "now", lineterm="", n=10_000)),
    }
