"""How anything is measured. craftd, its peers and the floor all get the same witnesses."""

import contextlib
import os
import queue
import re
import select
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.support.basics import isolated_environment
from tests.support.model import Model

PATIENCE = 150  # seconds; a peer's next tick can be two minutes off


@contextlib.contextmanager
def scratch_home():
    """From here on, this process and all that it starts see a cleared environment."""
    with tempfile.TemporaryDirectory(prefix="bench-", ignore_cleanup_errors=True) as folder:
        env = isolated_environment(Path(folder))
        os.environ.clear()
        os.environ.update(env)
        yield


def new_folder():
    return Path(tempfile.mkdtemp(dir=Path.home()))


def median_ms(sample, times=15):
    return 1000 * statistics.median(sample() for _ in range(times))


def in_turns(*samples, times=15):
    """Each one's median in ms. They take turns, so that the machine's drift falls on all alike."""
    rounds = [[sample() for sample in samples] for _ in range(times)]
    return tuple(1000 * statistics.median(it) for it in zip(*rounds, strict=True))


def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def figure(value):
    return f"{value:.1f}" if abs(value) < 100 and not isinstance(value, int) else f"{value:,.0f}"


def table(heads, rows, *, words=(0,)):
    """Markdown, with figures to the right and the columns in `words` to the left."""
    rule = "|".join("---" if n in words else "---:" for n in range(len(heads)))
    lines = [f"| {' | '.join(row)} |" for row in (heads, *rows)]
    return "\n".join([lines[0], f"|{rule}|", *lines[1:]])


class Bell:
    """A FIFO that a command writes to, so that its start is timed with no polling."""

    def __init__(self):
        self.path = new_folder() / "bell"
        os.mkfifo(self.path)
        self._fd = os.open(self.path, os.O_RDWR)
        self.command = f"printf x > {self.path}"

    def rang(self, within):
        return bool(select.select([self._fd], [], [], within)[0] and os.read(self._fd, 1))

    def hear(self, times=1):
        for _ in range(times):
            assert self.rang(PATIENCE), "the command never started"
        return time.time()


class Listener(Model):
    """A scripted model that notes when each request of the agent's main loop came."""

    def __init__(self):
        super().__init__()
        self._arrivals = queue.SimpleQueue()

    def answer(self, path, body):
        at, before = time.time(), len(self.requests)
        reply = super().answer(path, body)
        if len(self.requests) > before:
            self._arrivals.put(at)
        return reply

    def hear(self):
        return self._arrivals.get(timeout=PATIENCE)


def quietly(command, env=None, **options):
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    return subprocess.Popen(command, env=os.environ | (env or {}), **streams | options)


def to_the_end(command, env=None, **options):
    with quietly(command, env, **options) as process:
        assert process.wait() == 0, command


def resident_mib(pid):
    return psutil.Process(pid).memory_info().rss / 2**20


def cpu_seconds(pid):
    if sys.platform == "linux":  # the process's own CPU clock; the usual counters tick only each 10 ms
        return time.clock_gettime(~pid << 3 | 2)
    return sum(psutil.Process(pid).cpu_times()[:2])


def watched_inodes(pid):
    found = set()
    for file in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found.update(int(it, 16) for it in re.findall(r"inotify wd:\w+ ino:(\w+)", file.read_text()))
    return found
