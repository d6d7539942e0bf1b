"""The line to the daemon."""

import asyncio
import contextlib
import json
import socket
from collections.abc import AsyncIterator
from typing import Any

from craftd import rpc
from craftd.client import Client
from craftd.system.paths import Paths

Json = dict[str, Any]


def call(method: str, /, **params: Any) -> Any:
    """On a connection of its own, so that a slow call holds up no page."""
    with Client(Paths.find().socket) as client:
        return client.call(method, **params)


async def changes() -> AsyncIterator[bytes]:
    """A line whenever something may look different. It ends when the daemon does."""
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as line:
        with rpc.address(Paths.find().socket) as address:
            line.connect(address)
        reader, writer = await asyncio.open_unix_connection(sock=line.dup())
        with contextlib.closing(writer):
            writer.write(
                json.dumps({"jsonrpc": "2.0", "id": 1, "method": "daemon.subscribe"}).encode() + b"\n"
            )
            while await reader.read(65536):
                yield b"data: changed\n\n"
