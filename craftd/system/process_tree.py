"""Find all the processes that a program has started, and end them."""

import asyncio
import contextlib
import os
import signal
import time
from collections.abc import Collection
from typing import NamedTuple

import psutil

from craftd.system.marks import MARK

GRACE = 3.0  # seconds between SIGTERM and SIGKILL
CLOCK_STEP = 30.0  # seconds; setting the clock also moves the instant of the boot


class Tree(NamedTuple):
    """What identifies a program's processes, even to a later daemon."""

    mark: str  # finds those that left both the session and their parent
    pid: int  # 0 where only the mark is known
    born: float  # seconds after boot: a pid alone may since have gone to a stranger
    boot: float  # the instant of that boot


def tree_of(mark: str, pid: int) -> Tree:
    return Tree(mark, pid, _born(pid), psutil.boot_time())


def everyone() -> set[int]:
    return set(psutil.pids())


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
