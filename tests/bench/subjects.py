"""The programs that are compared, each behind the same few methods.

A scheduler is made with its stored jobs. `add(names, command, schedule)` stores more, `serving()` gives its
process id once it says that it is ready, and `run(name)` and `status(name)` are its command lines.
"""

import contextlib
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import yaml

from craftd import rpc
from craftd.client import DAEMON
from craftd.core.run import Run, Trigger, Usage
from tests.bench.witness import new_folder, quietly, to_the_end
from tests.support.basics import write
from tests.support.daemon import Craftd, task, task_files

STORED = 1000
CRAFTD = str(Path(sys.executable).with_name("craftd"))
PEERS = {}  # the path of each one that was found, by its name


def far_off(n):
    """A cron line of its own for each job, not due for two hours."""
    return f"{n % 60} {(time.gmtime().tm_hour + 3 + n // 60 % 20) % 24} * * *"


def stored_tasks(count):
    return {
        f"t{n}": task(f"Task {n}.", title=f"Task {n}", run="true", schedule=far_off(n)) for n in range(count)
    }


@contextlib.contextmanager
def daemon(count=STORED):
    with Craftd(new_folder()) as craftd:
        craftd.quiet = True
        craftd.project(**stored_tasks(count))
        craftd.restart()
        yield craftd


def add_history(craftd, runs, tasks):
    """Past runs of these (repo, name) pairs in turn, spread over 29 days. Every one has spent something."""
    now = time.time()
    with craftd.ledger() as ledger, ledger.transaction():
        for n, (repo, name) in zip(range(runs), itertools.cycle(tasks)):
            at = now - 29 * 86_400 * (1 - n / runs)
            run = Run(id=f"{n:08x}", repo=str(repo), task=name, trigger=Trigger("schedule", at), created=at)
            run.status, run.started, run.finished, run.summary = "succeeded", at, at + 9, "Done. " * 50
            ledger.runs.charge(run, Usage(input=50, output=9, cost=0.001), at)


class Subject:
    ready = ""  # what it prints once it is
    stop = signal.SIGTERM

    @contextlib.contextmanager
    def serving(self):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with quietly(self.serve, self.env, start_new_session=True, **streams) as process:
            try:
                assert any(self.ready in line for line in process.stdout), f"{self.serve} did not start"
                threading.Thread(target=process.stdout.read, daemon=True).start()
                yield process.pid
            finally:
                os.killpg(process.pid, self.stop)
                process.wait()


class Floor(Subject):
    """Python, doing the least that each job could take."""

    env = None
    serve = (sys.executable, "-c", "import asyncio; print(flush=True); asyncio.run(asyncio.Event().wait())")

    def add(self, names, command, schedule=None):
        self._command = command

    def run(self, name):
        return [sys.executable, "-c", f"import socket, json, os; os.system({self._command!r})"]

    def status(self, name):
        return [sys.executable, "-c", "import socket, json"]


class Ours(Subject):
    ready, serve = rpc.READY, DAEMON

    def __init__(self, stored=STORED):
        with daemon(stored) as craftd:
            self.repo, self.env = craftd.repo, craftd.env

    def add(self, names, command, schedule="manual"):
        write(self.repo, task_files(dict.fromkeys(names, task(run=command, schedule=schedule))))

    def run(self, name):
        return [CRAFTD, "run", name]

    def status(self, name):
        return [CRAFTD, "status"]


class Hermes(Subject):
    """Its jobs are scripts with no agent. It makes the first itself, and the rest are copies."""

    ready = "cron scheduler started"

    def __init__(self):
        home = new_folder()
        self.env, self._folder = {"HOME": str(home), "TZ": "UTC"}, home / ".hermes"
        self.serve = [PEERS["Hermes"], "gateway", "run", "-v"]
        self._file, self._jobs = self._folder / "cron" / "jobs.json", []
        self.add([f"t{n}" for n in range(STORED)], "true")

    def add(self, names, command, schedule=None):
        write(self._folder, {(path := f"scripts/{names[0]}.sh"): command})
        job = [schedule or far_off(0), "--script", Path(path).name, "--no-agent"]
        to_the_end([PEERS["Hermes"], "cron", "create", *job], self.env)
        stored = json.loads(self._file.read_text())
        self._jobs += [stored["jobs"][-1] | {"id": name, "name": name} for name in names]
        self._file.write_text(json.dumps(stored | {"jobs": self._jobs}))

    def run(self, name):
        return [PEERS["Hermes"], "cron", "run", name]

    def status(self, name):
        return [PEERS["Hermes"], "cron", "status"]


class Dagu(Subject):
    ready = "Scheduler started"
    stop = signal.SIGKILL  # it can outlive a SIGTERM
    _ports = itertools.count(8090)

    def __init__(self):
        self._home = new_folder()
        self.env = {"HOME": str(self._home), "TZ": "UTC", "DAGU_SCHEDULER_PORT": str(next(self._ports))}
        self.serve = [PEERS["Dagu"], "scheduler"]
        for n in range(STORED):
            self.add([f"t{n}"], "true", far_off(n))

    @contextlib.contextmanager
    def serving(self):
        with super().serving() as pid:
            yield pid
        shutil.rmtree(self._home / ".local" / "share" / "dagu")  # or the next would wait for this one's lock

    def add(self, names, command, schedule=None):
        text = yaml.safe_dump(
            {"steps": [{"command": command}]} | ({"schedule": schedule} if schedule else {})
        )
        write(self._home / ".config" / "dagu" / "dags", {f"{name}.yaml": text for name in names})

    def run(self, name):
        return [PEERS["Dagu"], "start", name]

    def status(self, name):
        return [PEERS["Dagu"], "status", name]
