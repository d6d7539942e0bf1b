"""What grows with the installation: `python -m tests.bench.scale`. It fails if its tour misses anything."""

import argparse
import contextlib
import json
import os
import resource
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from unittest import mock

import click
import httpx
from starlette.routing import compile_path

from craftd import cli
from craftd.dashboard import launch, server
from craftd_tray import feed, menu
from tests.bench.subjects import CRAFTD
from tests.bench.tour import LEFT_OUT, tour
from tests.bench.witness import cpu_seconds, figure, scratch_home, table
from tests.bench.worlds import LARGE, SMALL, world

TIMES, AT_LEAST = 1.5, 10  # a row is shown if it grows by this factor and by this many ms


def commands(group=cli.craftd, above=""):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield from commands(command, f"{name} ") if isinstance(command, click.Group) else [above + name]


class Stopwatch:
    """Takes the CPU time of client, daemon and dashboard together, which other load hardly moves."""

    def __init__(self, craftd):
        self._craftd, self._commands, self._dashboard = craftd, list(commands()), None
        self.seconds = defaultdict(list)  # by kind, name and remark

    def cli(self, line, remark="", *, may_fail=False, stdin=""):
        name = next(it for it in self._commands if f"{line} ".startswith(f"{it} "))
        options = {"cwd": self._craftd.repo, "input": stdin, "capture_output": True, "text": True}
        with self._timing("command", name, remark):
            done = subprocess.run([CRAFTD, *line.split()], **options)
        assert may_fail or done.returncode == 0, f"{line}: {done.stdout}{done.stderr}"
        return json.loads(done.stdout) if "--json" in line else None

    def page(self, path, remark=""):
        self._dashboard = address = self._dashboard or launch.start()
        name = next(it for it in server.VIEWS if compile_path(it)[0].match(path))
        http = httpx.Client(headers={"Authorization": f"Bearer {address.token}"}, timeout=60)
        with http, self._timing("page", name, remark):
            return http.get(f"{address.origin}/view{path}").raise_for_status().text

    def tray(self):
        with self._timing("tray", "update", ""):
            menu.build(feed.fetch(self._craftd.home / "craftd.sock"), "", mock.Mock())

    def start(self):
        self._craftd.start()
        self.seconds["daemon", "start to ready", ""].append(cpu_seconds(self._craftd.process.pid))

    def read_calls(self):
        """Take in the time of each socket call, and return the name of every method that is served."""
        lines = [line.split() for line in self._craftd.calls.read_text().splitlines()]
        lines = [line for line in lines if "." in line[0]]  # the others are a turn's own
        for name, seconds in (line for line in lines if len(line) == 2):
            self.seconds["method", name, ""].append(float(seconds))
        return {line[0] for line in lines}

    @contextlib.contextmanager
    def _timing(self, *key):
        before = self._clocks()
        yield
        self.seconds[key].append(sum(now - before.get(who, now) for who, now in self._clocks().items()))

    def _clocks(self):
        clocks = {"us": time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])}
        for process in filter(None, (self._craftd.process, self._dashboard)):
            with contextlib.suppress(OSError):  # `stop` has ended it
                clocks[process.pid] = cpu_seconds(process.pid)
        return clocks


def measure(size, laps):
    with world(size) as craftd:
        os.environ.update(craftd.env)
        use = Stopwatch(craftd)
        for lap in range(laps):
            tour(craftd, use, lap)
        use.cli("clean")
        served = use.read_calls()
    return {key: 1000 * statistics.median(it) for key, it in use.seconds.items()}, served


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="also show what does not grow")
    parser.add_argument("--laps", type=int, default=3)
    options = parser.parse_args()
    with scratch_home():
        (small, served), (large, _) = measure(SMALL, options.laps), measure(LARGE, options.laps)
    grown = [it for it in small if options.all or large[it] >= max(TIMES * small[it], small[it] + AT_LEAST)]
    rows = [
        [f"{kind.capitalize()} `{name}`{remark and ', '}{remark}", figure(small[key]), figure(large[key])]
        for key in sorted(grown, key=lambda it: (it[0], -large[it]))
        for kind, name, remark in [key]
    ]
    print(table(["CPU, ms", "Small", "Large"], rows))
    print(f"\nThe other {len(small) - len(grown)} grow by less than half, or by less than {AT_LEAST} ms.")
    left_out = tuple(name for names in LEFT_OUT.values() for name in names)
    missed = {*commands(), *server.VIEWS, *served} - {name for _, name, _ in small}
    if missed := sorted(it for it in missed if it not in left_out and it.split()[0] not in left_out):
        sys.exit(f"The tour does not cover: {', '.join(missed)}. Add to tests/bench/tour.py.")


if __name__ == "__main__":
    main()
