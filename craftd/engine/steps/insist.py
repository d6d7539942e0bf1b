"""Wait out a ledger that takes no writes, which most likely means a full disk."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from craftd.engine.job import Job
from craftd.store.database import RETRY, LedgerError

log = logging.getLogger(__name__)


async def insist(job: Job, step: Callable[[Job], Awaitable[None]]) -> None:
    """Repeat a step until the ledger has taken it. Only a further stop, such as the daemon's, ends that."""
    while True:
        try:
            return await step(job)
        except LedgerError as error:
            log.error("Run %s: %s", job.run.id, error)
            with job.unstopped():
                await job.wait(asyncio.get_running_loop().create_future(), timeout=RETRY)
