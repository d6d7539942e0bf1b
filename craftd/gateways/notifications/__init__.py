"""Deliver the outbox. A channel is one file here, and one line in `channels`."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from craftd.engine.dispatcher import Dispatcher
from craftd.engine.job import Engine
from craftd.gateways.notifications.buttons import Buttons
from craftd.gateways.notifications.channel import Channel
from craftd.gateways.notifications.courier import Courier
from craftd.gateways.notifications.freedesktop import Freedesktop
from craftd.gateways.notifications.osascript import Osascript
from craftd.system.watch import Watcher


def channels(watcher: Watcher) -> list[Channel]:
    return [Osascript() if sys.platform == "darwin" else Freedesktop(watcher)]


class Notifications:
    """From its making on, the outbox keeps news for each channel. Nothing is sent before `start`."""

    def __init__(self, engine: Engine, dispatcher: Dispatcher, watcher: Watcher) -> None:
        self._engine = engine
        self._buttons = Buttons(engine, dispatcher)
        self._couriers = [Courier(engine, channel, self._buttons) for channel in channels(watcher)]

    def start(self) -> None:
        for courier in self._couriers:
            courier.start()

    @asynccontextmanager
    async def carrying(self, channel: Channel) -> AsyncIterator[None]:
        """Deliver to a connection's channel too, while it is open."""
        courier = Courier(self._engine, channel, self._buttons)
        courier.start()
        try:
            yield
        finally:
            await courier.close()

    async def close(self) -> None:
        await asyncio.gather(*(courier.close() for courier in self._couriers))
