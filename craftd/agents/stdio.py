"""JSON lines over a program's stdin and stdout."""

import asyncio
import contextlib
import itertools
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from craftd.agents.driver import Host, Json
from craftd.agents.events import Finished
from craftd.agents.lines import Flood, Lines
from craftd.core.faults import is_network_fault

NO_SUCH_METHOD, BAD_PARAMETERS = -32601, -32602
TIME_TO_SAVE = 2.0  # seconds for a program to write its transcript and leave
# A stream may hold stray text, or shapes from a later version. Neither can make a turn succeed.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


class Exited(Exception):
    """The program ended while something was still expected of it."""


class RpcError(Exception):
    def __init__(self, error: Json) -> None:
        super().__init__(error.get("message", ""))
        self.error = error


class Channel:
    """Use it in an `async with`, which cancels what `spawn` started."""

    def __init__(self, host: Host, on_message: Callable[[Json], None]) -> None:
        self._host = host
        self._on_message = on_message
        self._lines = Lines()
        self._flooded: asyncio.Future[Flood] = asyncio.get_running_loop().create_future()
        self._tasks: set[asyncio.Future[None]] = set()

    async def start(self, argv: Sequence[str], variables: Mapping[str, str]) -> None:
        self._process = await self._host.start(argv, variables, self._read)

    def send(self, message: Json) -> None:
        self._process.write(json.dumps(message).encode() + b"\n")

    def spawn(self, work: Awaitable[None]) -> None:
        """Answer something without holding up the stream."""
        self._tasks.add(task := asyncio.ensure_future(work))
        task.add_done_callback(self._tasks.discard)

    async def expect(self, future: asyncio.Future[Any]) -> Any:
        await asyncio.wait([future, self._process.exited, self._flooded], return_when=asyncio.FIRST_COMPLETED)
        if not future.done():
            await self._process.end()  # its last lines may still be in the pipe
        if not future.done():
            raise self._flooded.result() if self._flooded.done() else Exited
        return future.result()

    async def finish(self) -> None:
        self._process.close_stdin()
        await asyncio.wait([self._process.exited], timeout=TIME_TO_SAVE)

    def failure(self, name: str) -> Finished:
        """What to make of `Exited`."""
        code = self._process.exited.result()
        why = f"{name} exited with code {code} and gave no result.\n{self._host.errors()}".strip()
        return Finished(why, "passing" if is_network_fault(why) else "error")

    def _read(self, data: bytes) -> None:
        try:
            for line in () if self._flooded.done() else self._lines.feed(data):
                if b"{" in line:  # stray text costs far more to fail on than to pass over
                    with contextlib.suppress(*MALFORMED):
                        self._on_message(json.loads(line))
        except Flood as flood:
            self._flooded.set_result(flood)

    async def __aenter__(self) -> "Channel":
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


class Rpc(Channel):
    """JSON-RPC in both directions. `on_request` returns the result, or raises RpcError."""

    def __init__(
        self,
        host: Host,
        on_notification: Callable[[str, Json], None],
        on_request: Callable[[str, Json], Awaitable[Json]],
    ) -> None:
        super().__init__(host, self._receive)
        self._on_notification = on_notification
        self._on_request = on_request
        self._ids = itertools.count(1)
        self._replies: dict[int, asyncio.Future[Json]] = {}

    async def call(self, method: str, params: Json) -> Any:
        number = next(self._ids)
        reply = self._replies[number] = asyncio.get_running_loop().create_future()
        self.send({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        message = await self.expect(reply)
        if "error" in message:
            raise RpcError(message["error"])
        return message.get("result")

    def notify(self, method: str, params: Json) -> None:
        self.send({"jsonrpc": "2.0", "method": method, "params": params})

    def _receive(self, message: Json) -> None:
        if "method" not in message:
            self._replies.pop(message["id"]).set_result(message)
        elif "id" in message:
            self.spawn(self._answer(message))
        else:
            self._on_notification(message["method"], message.get("params") or {})

    async def _answer(self, request: Json) -> None:
        try:
            reply = {"result": await self._on_request(request["method"], request.get("params") or {})}
        except RpcError as error:
            reply = {"error": error.error}
        except MALFORMED as error:
            reply = {"error": {"code": BAD_PARAMETERS, "message": repr(error)}}
        self.send({"jsonrpc": "2.0", "id": request["id"], **reply})
