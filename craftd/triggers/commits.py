"""Notice new commits on a checkout's current branch."""

import asyncio
import logging
import re
from collections.abc import Callable
from typing import Any

from craftd.core.repo import Repo
from craftd.core.text import printable
from craftd.engine.worktrees.trees import checkout_git
from craftd.system.git import GitError
from craftd.system.watch import Watcher, reflog

log = logging.getLogger(__name__)

# A checkout, reset or rebase brings no new work, and craftd's own apply has just been reviewed.
NEW_WORK = re.compile(rb"commit|(merge|pull|cherry-pick|revert|am)\b[^(:]*:")


class Commits:
    def __init__(self, repo: Repo, watcher: Watcher, on_commit: Callable[[dict[str, Any]], object]) -> None:
        assert repo.git_dir
        self._repo = repo
        self._git_dir = repo.git_dir
        self._on_commit = on_commit
        self._log = repo.git_dir / "logs" / "HEAD"
        self._position = reflog.end_of(self._log)
        self._reports: set[asyncio.Task[None]] = set()
        self._in_order = asyncio.Lock()
        self._watch = watcher.watch(self._log.parent, lambda _: False, self._look)

    def close(self) -> None:
        self._watch.close()

    def _look(self, _hints: set[str]) -> None:
        entries, self._position = reflog.entries_since(self._log, self._position)
        fresh = [it for it in entries if NEW_WORK.match(it.subject)]
        if fresh and not (self._git_dir / "rebase-merge").exists():
            report = asyncio.create_task(self._report(fresh[0].old, fresh[-1].new))
            self._reports.add(report)
            report.add_done_callback(self._reports.remove)

    async def _report(self, old: str, new: str) -> None:
        git = checkout_git(self._repo)
        async with self._in_order:
            try:
                subject = await git("log", "-1", "--format=%s", new)
                branch = await git("branch", "--show-current")
            except GitError as error:
                return log.warning("%s", error)
            first = old if old.strip("0") else None
            self._on_commit(
                {"from": first, "to": new, "branch": printable(branch), "subject": printable(subject)}
            )
        return None
