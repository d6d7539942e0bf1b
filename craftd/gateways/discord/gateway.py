"""Discord's gateway: one socket's events, its heartbeat, and the session that the next socket resumes."""

import json
import random
import sys
from collections.abc import AsyncGenerator
from typing import Any

from msgspec import Struct
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, WebSocketException

from craftd.gateways.chat.transport import Barred
from craftd.gateways.chat.web import TIMEOUT, Web, patience
from craftd.gateways.discord.rest import Rest
from craftd.gateways.notifications.channel import Unreachable
from craftd.system.clock import since_boot

DISPATCH, HEARTBEAT, IDENTIFY, RESUME, RECONNECT, INVALID_SESSION, ACK = 0, 1, 2, 6, 7, 9, 11
DIRECT_MESSAGES = 1 << 12  # the only intent. It needs no privilege, and hears no server's channels
# Close codes:
KEEP_SESSION = 4000  # 1000 and 1001 would end it
BAD_TOKEN = 4004
SESSION_OVER = (4003, 4007, 4009)
FATAL = range(4010, 4015)


class _Frame(Struct):
    op: int
    d: Any = None
    s: int | None = None
    t: str | None = None


class _Hello(Struct):
    heartbeat_interval: float


class _Allowance(Struct):
    remaining: int
    reset_after: float


class _Entrance(Struct):
    url: str
    session_start_limit: _Allowance


class _Session(Struct):
    session_id: str
    resume_gateway_url: str


class Gateway:
    def __init__(self, web: Web, rest: Rest) -> None:
        self._web = web
        self._rest = rest
        self._session: _Session | None = None
        self._sequence: int | None = None

    async def events(self) -> AsyncGenerator[tuple[str, Any]]:
        """It ends only by raising."""
        socket = await self._connect()
        try:
            async with patience(TIMEOUT):
                hello = self._web.read((await self._receive(socket)).d, _Hello)
            await self._introduce(socket)
            pulse = _Pulse(hello.heartbeat_interval / 1000)
            while True:
                frame = await self._next_event(socket, pulse)
                if frame.t == "READY":
                    self._session, self._sequence = self._web.read(frame.d, _Session), frame.s
                yield frame.t or "", frame.d
                self._sequence = frame.s  # only now, so that what was not dealt with is sent again
        except ConnectionClosed as closed:
            raise self._why(closed) from None
        except TimeoutError as error:
            raise self._web.lost(error) from None
        finally:
            await socket.close(KEEP_SESSION)

    async def _connect(self) -> ClientConnection:
        url = self._session.resume_gateway_url if self._session else await self._entrance()
        try:
            return await connect(
                f"{url.rstrip('/')}/?v=10&encoding=json",
                ping_interval=None,
                close_timeout=1,
                compression=None,
            )
        except (OSError, ImportError, WebSocketException) as error:
            self._session = None  # its address may be gone for good
            raise self._web.lost(error) from None

    async def _entrance(self) -> str:
        entrance = self._web.read(await self._rest.call("GET", "/gateway/bot"), _Entrance)
        if not entrance.session_start_limit.remaining:  # one more, and Discord would reset the token
            raise self._web.limit("gateway", entrance.session_start_limit.reset_after / 1000)
        return entrance.url

    async def _introduce(self, socket: ClientConnection) -> None:
        token = self._web.token
        if self._session:
            resumed = {"token": token, "session_id": self._session.session_id, "seq": self._sequence}
            await _send(socket, RESUME, resumed)
        else:
            self._sequence = None
            properties = {"os": sys.platform, "browser": "craftd", "device": "craftd"}
            await _send(
                socket, IDENTIFY, {"token": token, "intents": DIRECT_MESSAGES, "properties": properties}
            )

    async def _next_event(self, socket: ClientConnection, pulse: "_Pulse") -> _Frame:
        while True:
            if pulse.beats_now():
                await _send(socket, HEARTBEAT, self._sequence)
            try:
                async with patience(pulse.time_left()):
                    frame = await self._receive(socket)
            except TimeoutError:
                if pulse.awaited:
                    raise Unreachable("Discord did not answer a heartbeat") from None
                continue
            if frame.op == DISPATCH:
                return frame
            if frame.op == ACK:
                pulse.awaited = False
            elif frame.op == HEARTBEAT:
                await _send(socket, HEARTBEAT, self._sequence)
            elif frame.op == INVALID_SESSION and not frame.d:
                self._session = None
                raise Unreachable("Discord ended the session")
            elif frame.op in (RECONNECT, INVALID_SESSION):
                raise Unreachable("Discord asked for a new connection")

    async def _receive(self, socket: ClientConnection) -> _Frame:
        return self._web.read(await socket.recv(), _Frame)

    def _why(self, closed: ConnectionClosed) -> Unreachable:
        code = closed.rcvd.code if closed.rcvd else None
        if code == BAD_TOKEN:
            return self._web.barred()
        if code in FATAL:
            return Barred(
                f"Discord closed the connection for good, with code {code}. A newer craftd may help."
            )
        if code in SESSION_OVER:
            self._session = None
        return self._web.lost(closed)


class _Pulse:
    """On a clock that runs in suspend, so that a machine that wakes tests its socket at once."""

    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._last = since_boot() - interval * random.random()
        self.awaited = False  # the last beat's ACK

    def beats_now(self) -> bool:
        if self.awaited or self.time_left() > 0:
            return False
        self._last, self.awaited = since_boot(), True
        return True

    def time_left(self) -> float:
        return self._last + (min(self._interval, TIMEOUT) if self.awaited else self._interval) - since_boot()


async def _send(socket: ClientConnection, op: int, data: object) -> None:
    await socket.send(json.dumps({"op": op, "d": data}))
