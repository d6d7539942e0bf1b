"""Serve JSON-RPC on a socket that only this user can reach."""

import asyncio
import contextlib
import inspect
import logging
import socket
from collections.abc import Awaitable, Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, get_type_hints

import msgspec

from craftd import __version__, rpc
from craftd.core.errors import CraftError
from craftd.core.text import printable

log = logging.getLogger(__name__)

MOST_PEERS = 500
MOST_CALLS = 100  # under way for one client, whose next requests then wait

Method = Callable[..., Awaitable[Any]]

encode = msgspec.json.Encoder(enc_hook=str).encode


def methods_of(owner: object, prefix: str = "") -> dict[str, Method]:
    """An object's public coroutines, by name."""
    members = inspect.getmembers(owner, inspect.iscoroutinefunction)
    return {prefix + name: method for name, method in members if not name.startswith("_")}


class Peer:
    """A connected client. A method that names a `peer` parameter can send it notifications."""

    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self._writer = writer
        self._gone = False
        self._waits: set[asyncio.Event] = set()

    async def stays_for(self, news: asyncio.Event) -> bool:
        """Wait for news and clear it. False once the client has left."""
        if not self._gone:
            self._waits.add(news)
            await news.wait()
            self._waits.discard(news)
            news.clear()
        return not self._gone

    def leave(self) -> None:
        self._gone = True
        for news in self._waits:
            news.set()

    async def notify(self, method: str, params: object) -> None:
        await self.send({"method": method, "params": params})

    async def send(self, message: dict[str, Any]) -> None:
        """Waits for a slow reader, so that it holds up nobody but itself."""
        if not self._writer.is_closing():
            self._writer.write(encode({"jsonrpc": "2.0", **message, "version": __version__}) + b"\n")
            with contextlib.suppress(ConnectionError):
                await self._writer.drain()
            await asyncio.sleep(0)  # a fast reader never makes `drain` wait


class _Request(msgspec.Struct):
    method: str
    params: dict[str, Any] = {}
    id: int | str | msgspec.UnsetType | None = msgspec.UNSET


class Server:
    def __init__(self, path: Path, most_peers: int = MOST_PEERS) -> None:
        self._most_peers = most_peers
        self._socket = path
        self._server: asyncio.Server | None = None
        self._methods: Mapping[str, Method] = {}
        self._peers: set[Peer] = set()
        self._calls: set[asyncio.Task[None]] = set()

    async def listen(self, methods: Mapping[str, Method]) -> None:
        self._methods = methods
        self._socket.unlink(missing_ok=True)
        listener = socket.socket(socket.AF_UNIX)
        with rpc.address(self._socket) as address:
            listener.bind(address)
        self._server = await asyncio.start_unix_server(self._serve, sock=listener, limit=rpc.LONGEST_REQUEST)
        self._socket.chmod(0o600)  # last, since the tray takes it as the sign that the socket listens

    async def close(self, patience: float = 10) -> None:
        """Calls under way get `patience` seconds to end."""
        if self._server:
            self._server.close()
            self._socket.unlink(missing_ok=True)
        for peer in self._peers:
            peer.leave()
        if self._calls:
            _, late = await asyncio.wait(self._calls, timeout=patience)
            for call in late:
                call.cancel()
            await asyncio.gather(*late, return_exceptions=True)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        peer, calls = Peer(writer), dict[asyncio.Task[None], int]()
        if len(self._peers) >= self._most_peers:
            await peer.send(
                {"id": None, **_error(rpc.REFUSED, f"{self._most_peers} clients are connected already.")}
            )
            return writer.close()
        self._peers.add(peer)
        try:
            while line := await reader.readline():
                # A call outlives its connection: an apply must not stop half way because of a Ctrl-C.
                call = asyncio.create_task(self._answer(peer, line))
                calls[call] = len(line)
                call.add_done_callback(calls.pop)
                self._calls.add(call)
                call.add_done_callback(self._calls.discard)
                while len(calls) > MOST_CALLS or sum(calls.values()) > 2 * rpc.LONGEST_REQUEST:
                    await asyncio.wait(calls, return_when=asyncio.FIRST_COMPLETED)
        except ValueError:
            why = f"The request is longer than {rpc.LONGEST_REQUEST // 10**6} MB."
            await peer.send({"id": None, **_error(rpc.INVALID_REQUEST, why)})
        except (ConnectionError, asyncio.CancelledError):
            pass
        peer.leave()
        await asyncio.gather(*calls, return_exceptions=True)
        self._peers.discard(peer)
        return writer.close()

    async def _answer(self, peer: Peer, line: bytes) -> None:
        try:
            request = msgspec.json.decode(line, type=_Request)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            code = rpc.INVALID_REQUEST if isinstance(error, msgspec.ValidationError) else rpc.PARSE_ERROR
            return await peer.send({"id": None, **_error(code, str(error))})
        reply = await self._call(peer, request)
        if request.id is not msgspec.UNSET:
            await peer.send({"id": request.id, **reply})
        return None

    async def _call(self, peer: Peer, request: _Request) -> dict[str, Any]:
        if not (method := self._methods.get(request.method)):
            return _error(rpc.NO_SUCH_METHOD, f"There is no method {request.method}.")
        shape, takes_peer = _parameters(getattr(method, "__func__", method))
        try:
            params = msgspec.structs.asdict(msgspec.convert(request.params, shape))
        except msgspec.ValidationError as error:
            return _error(rpc.INVALID_PARAMS, f"{request.method}: {error}")
        try:
            return {
                "result": msgspec.Raw(
                    encode(await method(**params, **({"peer": peer} if takes_peer else {})))
                )
            }
        except CraftError as error:
            return _error(rpc.REFUSED, error.message, error.remedy)
        except OSError as error:
            return _error(rpc.REFUSED, str(error))
        except Exception as error:
            log.exception("%s met a bug", request.method)
            return _error(rpc.INTERNAL_ERROR, f"craftd met a bug: {error!r}", "See `craftd logs`.")


@lru_cache(maxsize=256)
def _parameters(method: Method) -> tuple[type[msgspec.Struct], bool]:
    """A method's signature is its schema."""
    parameters, types = inspect.signature(method).parameters, get_type_hints(method)
    fields = [
        (name, types[name], msgspec.NODEFAULT if it.default is it.empty else it.default)
        for name, it in parameters.items()
        if name not in ("self", "peer")
    ]
    shape = msgspec.defstruct("Params", fields, kw_only=True, forbid_unknown_fields=True, rename="camel")
    return shape, "peer" in parameters


def _error(code: int, message: str, remedy: str = "") -> dict[str, Any]:
    return {"error": {"code": code, "message": printable(message), "data": {"remedy": printable(remedy)}}}
