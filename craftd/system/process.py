"""Start a program, and end everything that it started."""

import asyncio
import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

import psutil

from craftd.core.errors import CraftError
from craftd.system.marks import MARK, new_mark

GRACE = 3.0  # seconds between SIGTERM and SIGKILL
COSTLY = 0.002  # seconds to handle one read
SIP, GULP = 8_192, 65_536  # bytes in one read
CLOCK_STEP = 30.0  # seconds; setting the clock also moves the instant of the boot

Sink = Callable[[bytes], None]


class Tree(NamedTuple):
    """What identifies a program's processes, even to a later daemon."""

    mark: str  # finds those that left both the session and their parent
    pid: int  # 0 where only the mark is known
    born: float  # seconds after boot: a pid alone may since have gone to a stranger
    boot: float  # the instant of that boot


class Process(asyncio.SubprocessProtocol):
    """A running program. It counts as over when it exits, whoever still holds its pipes."""

    def __init__(self, mark: str, out: Sink, err: Sink) -> None:
        loop = asyncio.get_running_loop()
        self.exited: asyncio.Future[int] = loop.create_future()
        self._drained: asyncio.Future[None] = loop.create_future()
        self._mark = mark
        self._ending: asyncio.Future[None] | None = None
        self._sinks = {1: out, 2: err}
        self._started = time.monotonic()
        self._strangers = set(psutil.pids())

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
        await end_tree(self.tree, self._strangers if brief else ())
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
        self.tree = Tree(self._mark, pid, _born(pid), psutil.boot_time())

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


async def end_tree(tree: Tree, strangers: Collection[int] = ()) -> None:
    """Ask the tree's processes to stop, kill those that stay past the grace period, and wait for all."""
    start = time.monotonic()
    asked: set[psutil.Process] = set()
    while members := _members(tree, strangers, asked):
        waited = time.monotonic() - start
        if waited > 10 * GRACE:
            return  # stuck in the kernel, or another user's: no signal of ours can end it
        # Parents first, or a shell would see its child end and go on to its next command.
        for member in sorted(members if waited > GRACE else members - asked, key=_age):
            with contextlib.suppress(psutil.Error):
                member.send_signal(signal.SIGKILL if waited > GRACE else signal.SIGTERM)
        asked |= members
        await asyncio.sleep(min(0.1, 0.002 + waited / 4))


def use_pidfds() -> None:
    """Spare a thread for each child. Python does this itself from 3.12."""
    if sys.platform == "linux" and sys.version_info < (3, 12):
        watcher = asyncio.PidfdChildWatcher()
        watcher.attach_loop(asyncio.get_running_loop())
        asyncio.set_child_watcher(watcher)


def _born(pid: int) -> float:
    try:
        return psutil.Process(pid).create_time() - psutil.boot_time()
    except psutil.Error:
        return 0.0


def _members(tree: Tree, strangers: Collection[int], known: set[psutil.Process]) -> set[psutil.Process]:
    # A session's id is not handed out again while it has members, so it is ours unless a stranger leads it.
    born, same_boot = _born(tree.pid), abs(psutil.boot_time() - tree.boot) < CLOCK_STEP
    session = tree.pid if tree.pid and same_boot and (not born or abs(born - tree.born) < 0.05) else None
    members: set[psutil.Process] = set()
    for pid in psutil.pids():
        if pid in strangers or pid == os.getpid():
            continue
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process in known or os.getsid(pid) == session or _mark(process).startswith(tree.mark):
                members.add(process)
    return {member for member in members | _descendants(members) if _alive(member)}


def _mark(process: psutil.Process) -> str:
    return process.environ().get(MARK, "")


def _descendants(members: set[psutil.Process]) -> set[psutil.Process]:
    found: set[psutil.Process] = set()
    for member in sorted(members, key=_age):
        if member not in found:
            with contextlib.suppress(psutil.Error):
                found.update(member.children(recursive=True))
    return found


def _age(process: psutil.Process) -> tuple[float, int]:
    return _born(process.pid), process.pid


def _alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
