"""uvicorn's HTTP on the daemon's loop, with bounds on connections. Its own server would tick while idle."""

import asyncio
import logging
from typing import Any

from starlette.types import ASGIApp
from uvicorn import Config
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.server import ServerState

MAX_CONNECTIONS = 64
TOO_SLOW = b"HTTP/1.1 408 Request Timeout\r\nconnection: close\r\ncontent-length: 0\r\n\r\n"


class Listener:
    def __init__(self, application: ASGIApp, patience: float) -> None:
        self._config = Config(
            application, lifespan="off", ws="none", proxy_headers=False, log_config=None, access_log=False
        )
        logging.getLogger("uvicorn.error").setLevel(logging.ERROR)  # or garbage sent here would fill the log
        self._state = ServerState()
        self.patience = patience
        self.connections: dict[_Connection, None] = {}  # oldest first

    async def open(self, host: str, port: int) -> str:
        self._server = await asyncio.get_running_loop().create_server(
            lambda: _Connection(self, self._config, self._state), host, port
        )
        return f"http://{f'[{host}]' if ':' in host else host}:{self._server.sockets[0].getsockname()[1]}"

    def close(self) -> None:
        self._server.close()
        for connection in list(self.connections):
            connection.drop()
        for task in self._state.tasks:
            task.cancel()


class _Connection(H11Protocol):
    def __init__(self, listener: Listener, config: Config, state: ServerState) -> None:
        super().__init__(config, state, {})
        self._listener = listener
        self._deadline = self.loop.call_later(listener.patience, self._time_out)

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        others = self._listener.connections
        # The oldest makes way. Refusing the newest would let anyone shut out a sender who has the secret.
        if len(others) >= MAX_CONNECTIONS:
            next(iter(others)).drop()
        others[self] = None

    def connection_lost(self, exc: Exception | None) -> None:
        self._deadline.cancel()
        self._listener.connections.pop(self, None)
        super().connection_lost(exc)

    def on_response_complete(self) -> None:
        self._deadline.cancel()
        self._deadline = self.loop.call_later(self._listener.patience, self._time_out)
        super().on_response_complete()

    def drop(self) -> None:
        self._listener.connections.pop(self, None)
        self.transport.abort()

    def _time_out(self) -> None:
        cycle = self.cycle
        if cycle and not cycle.more_body and not cycle.response_started:
            return  # it has said all, and is waiting for craftd
        if not (cycle and cycle.response_started):
            self.transport.write(TOO_SLOW)
        self.drop()
