"""What a loop sleeps on between its rounds."""

import asyncio
from typing import Any

from craftd.core.signal import Signal
from craftd.system.clock import Alarm


class Waker:
    """Hears these signals until it is closed. One that comes during a round ends the next sleep at once."""

    def __init__(self, *signals: Signal[Any]) -> None:
        self._woken = asyncio.Event()
        self._alarm = Alarm(self.wake)
        self._disconnects = [signal.connect(self.wake) for signal in signals]

    def wake(self, *_: object) -> None:
        self._woken.set()

    async def sleep(self, until: float | None = None) -> None:
        """It also ends if the clock is stepped."""
        self._alarm.set(until)
        await self._woken.wait()
        self._woken.clear()

    def close(self) -> None:
        for disconnect in self._disconnects:
            disconnect()
        self._alarm.close()
