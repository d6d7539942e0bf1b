"""Start a run's own process, and stay with it."""

import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from craftd import rpc
from craftd.cli.folders import show_preview, task_home
from craftd.cli.parts import Json, confirm, refuse_agents
from craftd.cli.runs import conclude, progress
from craftd.client import Client
from craftd.system.paths import Paths

STANDALONE = (sys.executable, "-P", "-m", "craftd.standalone")


def run_alone(task: str, *, yes: bool, **terms: object) -> None:
    refuse_agents()
    folder, name = task_home(task)
    with _started() as (process, client):
        preview = client.call("read", task=name, path=str(folder))
        if not preview["approved"] and not yes:
            show_preview(preview)
            confirm("You have not approved this task. Run it once?", yes=False)
        caught = _stop_on_signals(process)
        with progress() as show:
            run = client.call("run", show, **terms)
    try:
        conclude(run, next_steps=_next_steps(run))
    finally:
        if caught and run["status"] != "succeeded":
            sys.exit(128 + caught[0])


@contextmanager
def _started() -> Iterator[tuple["subprocess.Popen[str]", Client]]:
    """In a session of its own, so that a Ctrl-C reaches none of its programs before their work is saved."""
    pipe = subprocess.PIPE
    with subprocess.Popen(STANDALONE, stdin=pipe, stdout=pipe, text=True, start_new_session=True) as process:
        assert process.stdout
        ready, _, folder = process.stdout.readline().strip().rpartition(" ")
        if ready != rpc.READY:
            sys.exit(1)  # it has said why
        with Client(Paths.under(Paths.find().standalone / folder).socket) as client:
            yield process, client


def _stop_on_signals(process: "subprocess.Popen[str]") -> list[int]:
    caught: list[int] = []

    def stop(number: int, _frame: object) -> None:
        assert process.stdin
        caught.append(number)
        process.stdin.close()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, stop)
    return caught


def _next_steps(run: Json) -> str:
    if run["pull"] and run["pull"]["url"]:
        return f"review it at {run['pull']['url']}"
    span = f"{(run['base'] or '')[:12]}..{run['branch']}"
    return f"git diff {span}, git cherry-pick {span}"
