"""The socket's wire format: JSON-RPC 2.0, one object a line. On the CLI's path, so it imports little."""

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path

LONGEST_REQUEST = 4_000_000  # bytes

# What a starting daemon tells whoever started it.
READY = "craftd is ready."
ALREADY_RUNNING = "craftd is already running"

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
NO_SUCH_METHOD = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
REFUSED = 1  # a CraftError; its remedy is in `data`

_moving = threading.Lock()


@contextlib.contextmanager
def address(socket: Path) -> Iterator[str]:
    """A socket's address holds about 100 bytes, so a longer path is reached from its own folder.

    The current folder is the whole process's, so nothing in the block may wait.
    """
    if len(os.fsencode(socket)) < 100:
        yield str(socket)
    else:
        with _moving, contextlib.chdir(socket.parent):
            yield socket.name
