"""Linux: the desktop's notification server, as the Desktop Notifications Specification describes it."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine
from typing import Any

from craftd.core.notification import Button
from craftd.core.signal import Signal
from craftd.gateways.notifications.channel import Message, Refused, Unreachable
from craftd.system.bus import BUS, Broadcast, BusError, Connection, Service
from craftd.system.session import SessionBus
from craftd.system.watch import Watcher

SERVER = Service(
    "org.freedesktop.Notifications", "/org/freedesktop/Notifications", "org.freedesktop.Notifications"
)
FOR_GOOD = {f"org.freedesktop.DBus.Error.{name}" for name in ("AccessDenied", "InvalidArgs", "NotSupported")}
# Hearing of closed notifications would wake the daemon for every other program's. It keeps the newest.
REMEMBERED = 200


class Freedesktop:
    name = "desktop"

    def __init__(self, watcher: Watcher, press: Callable[[Button], Coroutine[Any, Any, None]]) -> None:
        self._press = press
        self.appeared = Signal[[]]()
        self._session = SessionBus(watcher, self.appeared.emit)
        self._bus: Connection | None = None
        self._shown: dict[int, Message] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def send(self, message: Message) -> None:
        bus = self._bus or await self._connect()
        try:
            # Asked each time: the server may be another by now, or in "do not disturb".
            capabilities = await bus.call(SERVER, "GetCapabilities")
            bus.trusted = capabilities.sender
            reply = await bus.call(
                SERVER, "Notify", "susssasa{sv}i", *_arguments(message, capabilities.body[0])
            )
        except BusError as error:
            if not await _has_server(bus):
                raise Unreachable("no notification server is running") from error
            raise Refused(str(error), for_good=error.name in FOR_GOOD) from error
        self._shown[reply.body[0]] = message
        if len(self._shown) > REMEMBERED:
            del self._shown[next(iter(self._shown))]

    def retract(self, key: str) -> None:
        for number in [number for number, message in self._shown.items() if message.key == key]:
            del self._shown[number]
            self._spawn(self._take_down(number))

    async def close(self) -> None:
        """A question stays on the screen for good, so it must not outlive its buttons."""
        questions = [number for number, message in self._shown.items() if message.asks]
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*map(self._take_down, questions)), 2)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._session.close()

    async def _connect(self) -> Connection:
        try:
            bus = await self._session.connect()
            await bus.subscribe(BUS, "NameOwnerChanged", arg0=SERVER.name)
            await bus.subscribe(SERVER, "ActionInvoked")
        except BusError as error:
            raise Unreachable(str(error)) from error
        self._bus = bus
        self._spawn(self._listen(bus))
        return bus

    async def _listen(self, bus: Connection) -> None:
        with contextlib.suppress(BusError):
            while True:
                self._hear(await bus.next_signal())
        self._bus = None
        self._shown.clear()
        self.appeared.emit()  # whatever waits has to look for the next bus

    def _hear(self, signal: Broadcast) -> None:
        match signal.member, signal.body:
            case "NameOwnerChanged", [_, old, new]:
                if old:
                    self._shown.clear()  # the next server counts from 1 again
                if new:
                    self.appeared.emit()
            case "ActionInvoked", [int(number), str(action)] if number in self._shown:
                if button := _actions(self._shown[number]).get(action):
                    self._spawn(self._press(button))
                    if action != "default":
                        self.retract(self._shown[number].key)

    async def _take_down(self, number: int) -> None:
        with contextlib.suppress(BusError):  # an error is how the server says that it is gone already
            if self._bus:
                await self._bus.call(SERVER, "CloseNotification", "u", number)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


def _arguments(message: Message, capabilities: list[str]) -> list[object]:
    import html

    from dbus_fast import Variant

    title, body = message.title, message.body
    if "body" not in capabilities:
        title, body = ": ".join([title, *body.splitlines()[:1]]), ""
    if "body-markup" in capabilities:
        body = html.escape(body, quote=False)
    buttons = _actions(message) if "actions" in capabilities else {}
    actions = [word for action, button in buttons.items() for word in (action, button.label)]
    # If a crash or a lost reply makes us send it again, servers that know this tag show it only once.
    hints = {"x-dunst-stack-tag": Variant("s", f"craftd-{message.id}")}
    return ["craftd", 0, "", title, body, actions, hints, 0 if message.asks else -1]


def _actions(message: Message) -> dict[str, Button]:
    """A click on the notification itself invokes "default"."""
    return {str(place or "default"): button for place, button in enumerate(message.buttons)}


async def _has_server(bus: Connection) -> bool:
    with contextlib.suppress(BusError):
        return bool((await bus.call(BUS, "NameHasOwner", "s", SERVER.name)).body[0])
    return False
