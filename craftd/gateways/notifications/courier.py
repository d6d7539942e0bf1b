"""Carry one channel's notifications to it: gather a burst, send, and try again after a refusal."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable

from craftd.core.notification import Notification
from craftd.engine.job import Engine
from craftd.engine.outbox import NOT_CONNECTED, is_catching_up
from craftd.gateways.notifications.channel import Channel, Refused, Unreachable
from craftd.gateways.notifications.wording import Batching, Wording, batches
from craftd.store.database import LedgerError

log = logging.getLogger(__name__)

ATTEMPTS = 10
# In seconds:
QUIET = 0.3  # the gap that ends a burst
LONGEST_BURST = 5.0
LONGEST_CATCH_UP = 300.0
TIME_TO_FINISH = 5.0  # for a send that is under way when the daemon stops


class Courier:
    def __init__(self, engine: Engine, channel: Channel, batching: Batching = batches) -> None:
        self._engine = engine
        self._outbox = engine.inbox.outbox
        self._channel = channel
        self._wording = Wording(engine)
        self._batching = batching
        self._woken = asyncio.Event()
        self._busy = asyncio.Lock()
        self._due: dict[str, float] = {}  # by id. Not stored: a restart is a good time to try again
        self._holding = False  # for runs that are catching up
        self._task: asyncio.Task[None] | None = None
        self._disconnects: list[Callable[[], None]] = []

    def start(self) -> None:
        self._outbox.out_of_reach(self._channel.name, "")
        self._disconnects = [
            self._outbox.added.connect(self._woken.set),
            self._outbox.withdrawn.connect(self._channel.retract),
            self._channel.appeared.connect(self._try_at_once),
            self._engine.ledger.runs.saved.connect(lambda _: self._woken.set() if self._holding else None),
        ]
        self._task = asyncio.create_task(self._serve())

    async def close(self) -> None:
        """A send that is cut short may have arrived, and the next daemon would repeat it."""
        if self._task:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._busy.acquire(), TIME_TO_FINISH)
            self._task.cancel()
            await asyncio.wait([self._task])
        for disconnect in self._disconnects:
            disconnect()
        self._outbox.out_of_reach(self._channel.name, NOT_CONNECTED)
        await self._channel.close()

    async def _serve(self) -> None:
        while True:
            delay = None
            try:
                delay = await self._round()
            except Unreachable as why:
                self._outbox.out_of_reach(self._channel.name, self._wording.line(str(why)))
                delay = why.retry_in
            except LedgerError as error:
                log.error("Notifications wait: %s", error)
            if await self._wait(delay):
                await self._gather()

    async def _round(self) -> float | None:
        """Send all that is due. Returns the seconds until more is, if anything is left."""
        self._holding = False
        pending = self._pending()
        hold = self._catch_up_left(pending)
        self._holding = hold > 0
        due = [it for it in pending if self._due.get(it.id, 0) <= time.monotonic()]
        for batch in self._batching([it for it in due if not (it.catch_up and hold)]):
            if current := [it for it in batch if self._outbox.is_current(it)]:
                await self._deliver(current)
        left = {it.id for it in self._pending() if not (it.catch_up and hold)}
        self._due = {name: at for name, at in self._due.items() if name in left}
        delays = [at - time.monotonic() for at in self._due.values()]
        return min([*delays, hold] if hold else delays, default=None)

    async def _deliver(self, batch: list[Notification]) -> None:
        async with self._busy:
            with self._outbox.sending(batch):
                refusal = await self._send(batch)
                self._outbox.out_of_reach(self._channel.name, "")
                if refusal:
                    await self._back_off(batch, refusal)
                else:
                    await _insist(lambda: self._outbox.delivered(batch))

    async def _back_off(self, batch: list[Notification], refusal: Refused) -> None:
        why, attempts = self._wording.line(str(refusal)), 1 if refusal.for_good else ATTEMPTS
        log.warning("A %s notification was not delivered: %s", self._channel.name, why)
        await _insist(lambda: self._outbox.refused(batch, why, attempts=attempts))
        delay = self._engine.profile.settings.reconnect_delay * 2 ** max(it.attempts for it in batch)
        self._due |= dict.fromkeys((it.id for it in batch), time.monotonic() + delay)

    async def _send(self, batch: list[Notification]) -> Refused | None:
        try:
            await self._channel.send(self._wording.message(batch))
        except Refused as refusal:
            return refusal
        except (Unreachable, LedgerError):
            raise
        except Exception as error:  # one message's bug must not silence all later ones
            log.exception("A notification met a bug")
            return Refused(f"craftd met a bug: {error!r}", for_good=True)
        return None

    def _pending(self) -> list[Notification]:
        return [it for it in self._outbox.undelivered(self._channel.name) if not it.given_up]

    def _catch_up_left(self, pending: list[Notification]) -> float:
        """How long the results of a wake may still wait for the runs that it also set off."""
        first = next((it for it in pending if it.catch_up), None)
        if not first or not any(map(is_catching_up, self._engine.claims.open_runs())):
            return 0
        return max(LONGEST_CATCH_UP - abs(time.time() - first.at), 0)

    def _try_at_once(self) -> None:
        self._due.clear()
        self._woken.set()

    async def _gather(self) -> None:
        end = time.monotonic() + LONGEST_BURST
        while await self._wait(QUIET) and time.monotonic() < end:
            pass

    async def _wait(self, seconds: float | None) -> bool:
        """Whether something happened in that time."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._woken.wait()
        happened = self._woken.is_set()
        self._woken.clear()
        return happened


async def _insist(write: Callable[[], None]) -> None:
    """Going on from a full disk without the record would send the message again."""
    while True:
        try:
            return write()
        except LedgerError as error:
            log.error("A delivery could not be recorded: %s", error)
            await asyncio.sleep(5)
