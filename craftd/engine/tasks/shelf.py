"""One repo's `.craft` as stored in the ledger: its files, their consent, and the tasks that they define."""

import socket
import time
from collections.abc import Collection, Mapping
from pathlib import Path

from msgspec import Struct, structs

from craftd.config.draft import CONFIG
from craftd.config.hooks import HOOKS
from craftd.config.options import task_from_options
from craftd.config.problems import Problem
from craftd.config.tasks import Entry, load
from craftd.core.repo import Repo
from craftd.core.state import Approval, Version
from craftd.core.task import Task, TaskId
from craftd.core.wording import commands_of, dormant
from craftd.engine.tasks.consent import BY_AGENT, Origins, beneath, committed_blobs, digest
from craftd.store.ledger import Ledger
from craftd.system.files import remove_tree

UNKNOWN = "the repo was not added with `craftd add`"


class Listing(Struct, frozen=True):
    """A task, and what stands between it and a run."""

    id: TaskId
    repo: Repo
    file: str
    task: Task | None
    invalid: str = ""
    held: tuple[str, ...] = ()  # the files that wait for approval
    manual: tuple[str, ...] = ()  # the files that are approved for runs by hand only
    exported: str = ""  # that GitHub starts it in this machine's place

    @property
    def dormant(self) -> str:
        """Why the task has no triggers on this machine."""
        away = dormant(self.task, socket.gethostname()) if self.task else ""
        return away or self.exported or ("it is approved for runs by hand only" if self.manual else "")


class Shelf:
    def __init__(self, repo: Repo, ledger: Ledger) -> None:
        self.repo = repo
        self._key = str(repo.path)
        self._ledger = ledger
        self.versions = {version.path: version for version in ledger.versions.list(self._key)}
        self.exports = {export.task.name: export for export in ledger.exports.list(self._key)}
        self.listings: dict[str, Listing] = {}
        self.problems: list[Problem] = []
        self.unreadable = ""  # why the folder must not be touched from the loop
        self._copied = False

    async def take_in(
        self, files: Mapping[str, bytes], *, by_agent: Collection[str] = (), unknown: bool = False
    ) -> None:
        """Store the files as they are now, holding the new bytes that are not the user's own."""
        now: dict[str, bytes | None] = {**files}
        # A config that is gone changes what tasks do, so its absence is a version too.
        for path in self.versions.keys() & {CONFIG, HOOKS}:
            now.setdefault(path, None)
        origins, new = Origins(self.repo, self.versions, self._approval), []
        for path, content in now.items():
            if path not in self.versions or self.versions[path].content != content:
                doubt = UNKNOWN if unknown else BY_AGENT if path in by_agent else ""
                new.append(await self._rule_on(path, content, origins, doubt))
        self._store(new, gone=self.versions.keys() - now.keys())

    async def _rule_on(self, path: str, content: bytes | None, origins: Origins, doubt: str) -> Version:
        if earlier := self._approval(path, digest(content)):
            held, manual = earlier.held, earlier.manual
        else:
            source = self.versions.get(path) or origins.twin(content)
            held, manual = doubt or await origins.objection(path, content), bool(source and source.manual)
        return Version(self._key, path, content, held, manual, self.approved(path) if held else None)

    async def approve(self, digests: Mapping[str, str], *, manual: bool) -> None:
        """Approve exactly the bytes that the user was shown."""
        committed = await committed_blobs(self.repo) if digests else {}
        with self._ledger.transaction(durable=True):
            for path, shown in digests.items():
                self._ledger.approvals.put(Approval(self._key, path, shown, manual))
                if path in committed:
                    self._ledger.approvals.put(Approval(self._key, path, beneath(committed[path]), manual))
            current = (it for it in self.versions.values() if digests.get(it.path) == digest(it.content))
            self._store(
                [structs.replace(it, held="", manual=manual, approved=None) for it in current], gone=()
            )

    def relist(self, trouble: str = "") -> bool:
        """Load the stored files, and say whether any task differs. `trouble` keeps them all from running."""
        files = {path: it.content for path, it in self.versions.items() if it.content is not None}
        loaded = load(files, self.repo.place, time.time())
        held = [path for path, version in self.versions.items() if version.held]
        scripts = [path for path, version in self.versions.items() if version.manual and _is_script(path)]
        before, self.problems = self.listings, loaded.problems
        self.listings = {
            name: self._listing(entry, held, scripts, trouble) for name, entry in loaded.entries.items()
        }
        return self.listings != before

    def approved(self, path: str) -> bytes | None:
        version = self.versions.get(path)
        return (version.approved if version.held else version.content) if version else None

    def spec(self, title: str, options: Mapping[str, object]) -> Task:
        """For work that comes from no file: the repo's approved defaults, under these options."""
        return task_from_options(title, options, self.approved(CONFIG) or b"", self.repo.place)

    def approved_copy(self, folder: Path) -> Path:
        """The approved files on disk, for the sandbox to show as `.craft`."""
        if not self._copied or not folder.exists():
            folder.mkdir(parents=True, exist_ok=True)
            # The folder itself stays, since running sandboxes have it mounted.
            for child in folder.iterdir():
                remove_tree(child) if child.is_dir() else child.unlink()
            for version in self.versions.values():
                if (content := self.approved(version.path)) is not None:
                    (folder / version.path).parent.mkdir(parents=True, exist_ok=True)
                    (folder / version.path).write_bytes(content)
                    (folder / version.path).chmod(0o700)
            self._copied = True
        return folder

    def _listing(self, entry: Entry, held: list[str], scripts: list[str], trouble: str) -> Listing:
        errors = (f"{it.file}:{it.line}: {it.message}" for it in entry.problems if it.severity == "error")
        return Listing(
            TaskId(self._key, entry.name),
            self.repo,
            entry.file,
            entry.task,
            invalid=trouble or ("" if entry.task else next(errors, "its file has an error")),
            held=tuple(path for path in held if _uses(entry, path)),
            manual=tuple(path for path in sorted({*entry.uses, *scripts}) if self._is_manual(entry, path)),
            exported=self.exports[entry.name].reason if entry.name in self.exports else "",
        )

    def _is_manual(self, entry: Entry, path: str) -> bool:
        return path in self.versions and self.versions[path].manual and _uses(entry, path)

    def _approval(self, path: str, of: str) -> Approval | None:
        return self._ledger.approvals.get((self._key, path, of))

    def _store(self, new: list[Version], gone: Collection[str]) -> None:
        if not new and not gone:
            return
        with self._ledger.transaction():
            for version in new:
                self._ledger.versions.put(version)
                ruling = Approval(
                    self._key, version.path, digest(version.content), version.manual, version.held
                )
                self._ledger.approvals.put(ruling)
            for path in gone:
                self._ledger.versions.delete((self._key, path))
        kept = {path: version for path, version in self.versions.items() if path not in gone}
        self.versions, self._copied = kept | {version.path: version for version in new}, False


def _is_script(path: str) -> bool:
    return not path.endswith(".md") and not (path.startswith("automations/") and path.endswith(".toml"))


def _uses(entry: Entry, path: str) -> bool:
    if path in entry.uses:
        return True
    if not entry.task or not _is_script(path):
        return False
    # Scripts call other scripts, so a task that runs any of them depends on them all.
    commands = commands_of(entry.task).values()
    return any(".craft" in command for command in commands) or (
        entry.task.is_agent and path.startswith("hooks")
    )
