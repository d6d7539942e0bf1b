"""Start a program, and end everything that it started."""

import asyncio
import contextlib
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from craftd.core.errors import CraftError
from craftd.system.marks import MARK, new_mark

COSTLY = 0.002  # seconds to handle one read
SIP, GULP = 8_192, 65_536  # bytes in one read

Sink = Callable[[bytes], None]


class Process(asyncio.SubprocessProtocol):
    """A running program. It counts as over when it exits, whoever still holds its pipes."""

    def __init__(self, mark: str, out: Sink, err: Sink) -> None:
        from craftd.system import process_tree  # a daemon that has started nothing needs no psutil

        loop = asyncio.get_running_loop()
        self._trees = process_tree
        self.exited: asyncio.Future[int] = loop.create_future()
        self._drained: asyncio.Future[None] = loop.create_future()
        self._mark = mark
        self._ending: asyncio.Future[None] | None = None
        self._sinks = {1: out, 2: err}
        self._started = time.monotonic()
        self._strangers = process_tree.everyone()

    @classmethod
    async def start(
        cls,
        argv: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        out: Sink,
        err: Sink | None = None,
        stdin: bool = False,
    ) -> "Process":
        """Output goes to `out` as it comes, and errors too unless `err` is given."""
        process = cls(new_mark(), out, err or out)
        starting = asyncio.ensure_future(
            asyncio.get_running_loop().subprocess_exec(
                lambda: process,
                *argv,
                cwd=cwd,
                env={**env, MARK: process._mark},
                stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
                stderr=subprocess.PIPE if err else subprocess.STDOUT,
                start_new_session=True,
            )
        )
        try:
            await asyncio.shield(starting)
        except asyncio.CancelledError:
            # Left to itself, asyncio would kill only the first process, and wait for ever on the pipes.
            with contextlib.suppress(OSError):
                await starting
                await process.end()
            raise
        except OSError as error:
            raise CraftError(f"Could not start {argv[0]}: {error}") from error
        return process

    def write(self, data: bytes) -> None:
        if not self._stdin.is_closing():
            self._stdin.write(data)

    def close_stdin(self) -> None:
        self._stdin.close()

    async def end(self) -> None:
        """Return once the program and all that it started are dead, and their output is read."""
        self._ending = self._ending or asyncio.ensure_future(self._end())
        try:
            await asyncio.shield(self._ending)
        except asyncio.CancelledError:
            await asyncio.shield(self._ending)  # a cancelled caller must not leave processes behind either
            raise

    async def _end(self) -> None:
        # Passing over older processes keeps short commands cheap. In a long one their ids may be reused.
        brief = time.monotonic() - self._started < 2
        await self._trees.end_tree(self.tree, self._strangers if brief else ())
        await asyncio.shield(self.exited)
        if not self._drained.done():
            await asyncio.wait([self._drained], timeout=0.5)
        self._transport.close()

    @property
    def _stdin(self) -> asyncio.WriteTransport:
        return cast(asyncio.WriteTransport, self._transport.get_pipe_transport(0))

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)
        pid = self._transport.get_pid()
        self.tree = self._trees.tree_of(self._mark, pid)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        began = time.monotonic()
        self._sinks[fd](data)
        cost, pipe = time.monotonic() - began, self._pipe(fd)
        # Output that is costly to take in comes in sips, and gets half of the loop's time at most.
        paced = cost > COSTLY and not self.exited.done()
        pipe.max_size = SIP if paced else GULP
        if paced:
            pipe.pause_reading()
            asyncio.get_running_loop().call_later(cost, pipe.resume_reading)

    def _pipe(self, fd: int) -> Any:
        return self._transport.get_pipe_transport(fd)

    def process_exited(self) -> None:
        for fd in self._sinks:
            if pipe := self._pipe(fd):  # its last words must be read before the pipes are closed
                pipe.resume_reading()
        self.exited.set_result(cast(int, self._transport.get_returncode()))

    def connection_lost(self, exc: Exception | None) -> None:
        self._drained.set_result(None)


async def output_of(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str], timeout: float, err: Sink | None = None
) -> tuple[int, bytes]:
    """Run a brief program, which is ended if it outlasts `timeout`, and give its exit code and output."""
    said = bytearray()
    process = await Process.start(argv, cwd=cwd, env=env, out=said.extend, err=err)
    try:
        await asyncio.wait([process.exited], timeout=timeout)
    finally:
        await process.end()
    return process.exited.result(), bytes(said)


def use_pidfds() -> None:
    """Spare a thread for each child. Python does this itself from 3.12."""
    if sys.platform == "linux" and sys.version_info < (3, 12):
        watcher = asyncio.PidfdChildWatcher()
        watcher.attach_loop(asyncio.get_running_loop())
        asyncio.set_child_watcher(watcher)
