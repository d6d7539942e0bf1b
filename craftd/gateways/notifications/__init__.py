"""Deliver the outbox: to the desktop, and to each channel that a connection brings."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from craftd.core.errors import CraftError
from craftd.core.notification import Button
from craftd.engine.dispatcher import Dispatcher
from craftd.engine.job import Engine
from craftd.gateways.notifications.audience import follow_audience
from craftd.gateways.notifications.buttons import Buttons
from craftd.gateways.notifications.channel import Channel
from craftd.gateways.notifications.courier import Courier
from craftd.gateways.notifications.wording import Batching, batches
from craftd.system.desktop import open_review
from craftd.system.watch import Watcher


class Notifications:
    """From its making on, the outbox keeps news for each channel. Nothing is sent before `start`."""

    def __init__(self, engine: Engine, dispatcher: Dispatcher, watcher: Watcher) -> None:
        self._engine = engine
        self.buttons = Buttons(engine, dispatcher)
        follow_audience(engine)
        engine.inbox.outbox.drop_strays()
        self._unfollow = engine.profile.changed.connect(lambda: follow_audience(engine))
        if sys.platform == "darwin":
            from craftd.gateways.notifications.osascript import Osascript

            self._desktop = Courier(engine, Osascript())
        else:
            from craftd.gateways.notifications.freedesktop import Freedesktop

            self._desktop = Courier(engine, Freedesktop(watcher, self._press_on_desktop))

    def start(self) -> None:
        self._desktop.start()

    @asynccontextmanager
    async def carrying(self, channel: Channel, batching: Batching = batches) -> AsyncIterator[None]:
        """Deliver what is kept for a connection's channel, while it is open."""
        courier = Courier(self._engine, channel, batching)
        courier.start()
        try:
            yield
        finally:
            await courier.close()

    async def close(self) -> None:
        self._unfollow()
        await self._desktop.close()

    async def _press_on_desktop(self, button: Button) -> None:
        """A notification has no room for an answer, so the dashboard shows why a button did nothing."""
        if button.act == "open":
            return open_review(button.run)
        try:
            run = await self.buttons.press(button)
        except CraftError:
            return open_review(button.run)
        return None if run.open else open_review(run.id)
