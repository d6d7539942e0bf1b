"""Read a repo again once its files have stopped changing, and git has let go of it."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

log = logging.getLogger(__name__)

QUIET = 0.025  # seconds; an editor's save and a checkout each come as several events
GIT_PATIENCE = 3.0


class Rescans:
    def __init__(
        self, scan: Callable[[str], Awaitable[None]], is_busy: Callable[[str], Awaitable[bool]]
    ) -> None:
        self._scan = scan
        self._is_busy = is_busy
        self._stale: dict[str, float] = {}  # by repo, when it last changed
        self._scans: dict[str, asyncio.Task[None]] = {}

    def request(self, key: str) -> None:
        self._stale[key] = time.monotonic()
        if key not in self._scans:
            self._scans[key] = asyncio.create_task(self._scan_when_quiet(key))

    async def finished(self, key: str | None) -> None:
        if scans := [scan for path, scan in self._scans.items() if key in (None, path)]:
            await asyncio.wait(scans, timeout=2 * GIT_PATIENCE)

    async def _scan_when_quiet(self, key: str) -> None:
        start = time.monotonic()
        try:
            while key in self._stale:
                await asyncio.sleep(QUIET)
                busy = await self._is_busy(key) or time.monotonic() - self._stale[key] < QUIET
                if not busy or time.monotonic() - start > GIT_PATIENCE:
                    del self._stale[key]
                    await self._scan(key)
                    start = time.monotonic()
        except Exception:
            log.exception("Could not read the tasks of %s", key)
        finally:
            del self._scans[key]
