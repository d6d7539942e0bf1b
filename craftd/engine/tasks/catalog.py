"""The registered repos and their tasks, kept in step with the files."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from msgspec import structs

from craftd.config.folder import read_files
from craftd.config.repos import read_repos, write_repos
from craftd.core.export import Export
from craftd.core.repo import Repo
from craftd.core.signal import Signal
from craftd.core.state import Notice
from craftd.core.task import TaskId
from craftd.engine.inbox import Inbox
from craftd.engine.tasks.consent import digest
from craftd.engine.tasks.locate import locate
from craftd.engine.tasks.rescans import Rescans
from craftd.engine.tasks.shelf import Listing, Shelf
from craftd.store.ledger import Ledger
from craftd.system.reader import Reader, Unreadable

PERSONAL = "personal"
LOOK_AGAIN = 60.0  # seconds; nothing announces that a folder may now be read


class Catalog:
    def __init__(self, config: Path, ledger: Ledger, inbox: Inbox) -> None:
        self._config = config
        self._ledger = ledger
        self._inbox = inbox
        self.shelves: dict[str, Shelf] = {}
        self.changed = Signal[[str]]()  # with the repo's path, also when it is added or removed
        self._agents_at_work: defaultdict[str, int] = defaultdict(int)
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._rescans = Rescans(self.scan, self._git_is_busy)
        self._second_looks: dict[str, asyncio.TimerHandle] = {}
        self.reader = Reader(lambda folder: self.touch(str(folder)))

    async def open(self) -> None:
        """Know the repos. `scan` then reads each one's files."""
        # Side by side, so that any number of folders that hang cost one deadline.
        shelves = await asyncio.gather(*(self._open(*entry) for entry in read_repos(self._config).items()))
        self.shelves = {str(it.repo.path): it for it in (Shelf(self._personal(), self._ledger), *shelves)}

    def _personal(self) -> Repo:
        return Repo(name=PERSONAL, path=self._config, place="personal", top=self._config)

    async def _open(self, name: str, path: Path) -> Shelf:
        known = self._ledger.repos.get(path)
        try:
            await self.reader.knock(path)
        except Unreadable as error:
            # One that is not known is located by the first scan that can read it.
            shelf = Shelf(known or Repo(name=name, path=path, place="folder", top=path), self._ledger)
            shelf.unreadable = str(error)
            return shelf
        return Shelf(known if known and known.name == name else await locate(path, name), self._ledger)

    async def reach(self, key: str) -> None:
        """Find out, before a run does, whether the folder has stopped answering or has come back."""
        if shelf := self.shelves.get(key):
            with suppress(Unreadable):
                await self.reader.knock(shelf.repo.path)
                if not shelf.unreadable:
                    return
            await self.scan(key)

    def listing(self, task: TaskId) -> Listing | None:
        shelf = self.shelves.get(task.repo)
        return shelf.listings.get(task.name) if shelf else None

    def listings(self) -> Iterator[Listing]:
        for shelf in self.shelves.values():
            yield from shelf.listings.values()

    async def add(self, path: Path, digests: Mapping[str, str], *, manual: bool) -> Repo:
        key = str(path)
        taken = {shelf.repo.name for shelf in self.shelves.values()}
        names = (path.name if number == 1 else f"{path.name}-{number}" for number in range(1, len(taken) + 2))
        shelf = self.shelves.get(key) or Shelf(
            await locate(path, next(n for n in names if n not in taken)), self._ledger
        )
        async with self._locks[key]:
            self._write_list(self.shelves | {key: shelf})
            await shelf.approve(digests, manual=manual)
            self._ledger.repos.put(shelf.repo)
            self.shelves[key] = shelf
            await self._scan(shelf)
        self.changed.emit(key)
        return shelf.repo

    async def visit(self, path: Path) -> Shelf:
        """Know a folder without registering it. Its files are approved by hand only, so no trigger fires."""
        repo = self._personal() if path == self._config else await locate(path, path.name)
        shelf = self.shelves[str(path)] = Shelf(repo, self._ledger)
        self._ledger.repos.put(repo)
        files = await self.reader.read(path, lambda: read_files(repo.craft, repo.place))
        await shelf.approve({name: digest(content) for name, content in files.items()}, manual=True)
        await shelf.take_in(files)
        shelf.relist()
        return shelf

    async def remove(self, key: str) -> None:
        async with self._locks[key]:
            self._write_list({path: shelf for path, shelf in self.shelves.items() if path != key})
            del self.shelves[key]
            with self._ledger.transaction():
                self._ledger.repos.delete(key)
                self._ledger.versions.clear(key)
                self._ledger.approvals.clear(key)
                self._ledger.exports.clear(key)
                for notice in self._inbox.notices():
                    if notice.repo == key:
                        self._inbox.withdraw(notice.key)
        self.changed.emit(key)

    async def approve(self, key: str, digests: Mapping[str, str], *, manual: bool) -> None:
        async with self._locks[key]:
            await self.shelves[key].approve(digests, manual=manual)
            await self._scan(self.shelves[key])

    def note_export(self, task: TaskId, export: Export | None) -> None:
        if not (shelf := self.shelves.get(task.repo)) or shelf.exports.get(task.name) == export:
            return
        if export:
            self._ledger.exports.put(export)
            shelf.exports[task.name] = export
        else:
            self._ledger.exports.delete(task)
            del shelf.exports[task.name]
        if listing := shelf.listings.get(task.name):
            shelf.listings[task.name] = structs.replace(listing, exported=export.reason if export else "")
        self.changed.emit(task.repo)

    def touch(self, key: str) -> None:
        """Something under this repo's `.craft` may have changed."""
        self._rescans.request(key)

    async def settled(self, key: str | None = None) -> None:
        """Wait until the changes that have been noticed are in effect."""
        await self._rescans.finished(key)

    async def scan(self, key: str) -> None:
        async with self._locks[key]:
            if shelf := self.shelves.get(key):
                await self._scan(shelf)

    @asynccontextmanager
    async def agent_writing(self, repo: Repo, paths: Collection[str]) -> AsyncIterator[None]:
        """What changes meanwhile at these paths of the checkout is an agent's work."""
        key, folder = str(repo.path), f"{(repo.prefix / '.craft').as_posix()}/"
        async with self._locks[key]:
            try:
                yield
            finally:
                written = {path.removeprefix(folder) for path in paths if path.startswith(folder)}
                if written and key in self.shelves:
                    await self._scan(self.shelves[key], written)

    @asynccontextmanager
    async def agent_at_work(self, key: str) -> AsyncIterator[None]:
        """While an agent is in the checkout with no sandbox, any change may be its doing."""
        await self.settled(key)
        self._agents_at_work[key] += 1
        try:
            yield
        finally:
            await self.scan(key)
            self._agents_at_work[key] -= 1

    async def _git_is_busy(self, key: str) -> bool:
        with suppress(Unreadable):
            if (shelf := self.shelves.get(key)) and (git_dir := shelf.repo.git_dir):
                return await self.reader.read(shelf.repo.path, (git_dir / "index.lock").exists)
        return False

    async def _scan(self, shelf: Shelf, by_agent: Collection[str] = ()) -> None:
        before = shelf.unreadable
        try:
            trouble = await self._take_in(shelf, by_agent)
            shelf.unreadable = ""
        except Unreadable as error:
            trouble = shelf.unreadable = f"{error.message} {error.remedy}"
        self._tell_of_the_folder(shelf)
        self._tell_of_held_files(shelf)
        if shelf.relist(trouble) or shelf.unreadable != before:
            self.changed.emit(str(shelf.repo.path))

    async def _take_in(self, shelf: Shelf, by_agent: Collection[str]) -> str:
        """What keeps all of the repo's tasks from running, if anything."""
        repo, key = shelf.repo, str(shelf.repo.path)
        files, changed_kind = await self.reader.read(repo.path, lambda: _look_at(shelf.repo))
        if files is None:
            return f"the folder {repo.path} is missing"
        unknown = repo.place != "personal" and not self._ledger.repos.get(key)
        if changed_kind or (unknown and repo.place == "folder"):
            shelf.repo = repo = await locate(repo.path, repo.name)
            files = await self.reader.read(repo.path, lambda: read_files(repo.craft, repo.place))
        await shelf.take_in(files, by_agent=files if self._agents_at_work[key] else by_agent, unknown=unknown)
        if unknown or changed_kind:
            self._ledger.repos.put(repo)
        return ""

    def _tell_of_the_folder(self, shelf: Shelf) -> None:
        key = str(shelf.repo.path)
        if earlier := self._second_looks.pop(key, None):
            earlier.cancel()
        if not shelf.unreadable:
            self._inbox.withdraw(f"unreadable {key}")
            return
        if not earlier:
            self._inbox.alert(f"unreadable {key}", shelf.unreadable, repo=key)
        self._second_looks[key] = asyncio.get_running_loop().call_later(LOOK_AGAIN, self.touch, key)

    def _tell_of_held_files(self, shelf: Shelf) -> None:
        key = str(shelf.repo.path)
        held = {f"held {key} {it.path}": it for it in shelf.versions.values() if it.held}
        told = {it.key for it in self._ledger.notices.starting_with(f"held {key} ") if it.repo == key}
        for name in told - held.keys():
            self._inbox.withdraw(name)
        for name in sorted(held.keys() - told):
            text = f".craft/{held[name].path} is held: {held[name].held}."
            self._inbox.post(Notice(key=name, kind="held", text=text, at=time.time(), repo=key))

    def _write_list(self, shelves: Mapping[str, Shelf]) -> None:
        repos = (shelf.repo for shelf in shelves.values() if shelf.repo.place != "personal")
        write_repos(self._config, {repo.name: repo.path for repo in repos})


def _look_at(repo: Repo) -> tuple[dict[str, bytes] | None, bool]:
    """The files, unless the folder is missing, and whether a plain folder has become a git repository."""
    files = read_files(repo.craft, repo.place) if repo.path.is_dir() else None
    # It may have been moved during the reading, and a git at work may have made an empty one in its place.
    hollow = not files and repo.git_dir and not (repo.git_dir / "HEAD").exists()
    return None if hollow or not repo.path.is_dir() else files, repo.place == "folder" and (
        repo.path / ".git"
    ).exists()
