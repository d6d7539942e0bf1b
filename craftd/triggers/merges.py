"""Notice that the user has merged a waiting change without craftd."""

import asyncio
import contextlib
import time
from pathlib import Path

from craftd.core.errors import CraftError
from craftd.core.workspace import Change
from craftd.engine.job import Engine
from craftd.engine.review.offered import offered
from craftd.system.watch import Watch, Watcher

SETTLE = 0.3  # seconds for git to finish what moved HEAD
COARSE = 2.0  # seconds that a file's time may lag the clock


class Merges:
    """Only a repo with a change waiting is watched."""

    def __init__(self, engine: Engine, watcher: Watcher) -> None:
        self._engine = engine
        self._watcher = watcher
        self._watches: dict[Path, Watch] = {}
        self._moved: set[Path] = set()
        self._started = time.time()
        self._stirred = asyncio.Event()
        self._disconnects = [
            engine.concluded.connect(lambda run: self._stirred.set() if run.change else None),
            engine.inbox.changed.connect(self._stirred.set),
        ]
        self._stirred.set()
        self._loop = asyncio.create_task(self._keep_looking())

    def close(self) -> None:
        for disconnect in self._disconnects:
            disconnect()
        for watch in self._watches.values():
            watch.close()
        self._loop.cancel()

    def _follow(self) -> None:
        wanted = {it.repo.git_dir for it in self._engine.ledger.changes.list("waiting") if it.repo.git_dir}
        for git_dir in self._watches.keys() - wanted:
            self._watches.pop(git_dir).close()
        for git_dir in wanted - self._watches.keys():
            self._watch(git_dir)

    def _watch(self, git_dir: Path) -> None:
        def on_move(_hints: set[str]) -> None:
            self._moved.add(git_dir)
            self._stirred.set()

        self._moved.add(git_dir)
        self._watches[git_dir] = self._watcher.watch(git_dir / "logs", lambda _: False, on_move)

    async def _keep_looking(self) -> None:
        while await self._stirred.wait():
            await asyncio.sleep(SETTLE)
            self._stirred.clear()
            self._follow()
            moved, self._moved = self._moved, set()
            for change in offered(self._engine) if moved else ():
                with contextlib.suppress(CraftError, OSError):  # the next move of HEAD tries again
                    if change.repo.git_dir in moved and self._may_be_merged(change):
                        await self._engine.desk.close_if_merged(change.id)

    def _may_be_merged(self, change: Change) -> bool:
        """An earlier daemon looked at its changes, so they need no git unless HEAD has moved since."""
        assert change.repo.git_dir
        reflog = change.repo.git_dir / "logs" / "HEAD"
        is_new = change.created >= self._started
        return is_new or not reflog.exists() or reflog.stat().st_mtime >= change.created - COARSE
