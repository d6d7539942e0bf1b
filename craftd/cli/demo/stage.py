"""Where the demo happens: a scratch repo and daemon, and the means to drive and check them."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from craftd import rpc
from craftd.cli import output, terminal
from craftd.cli.demo import sample
from craftd.cli.parts import Json
from craftd.client import Client
from craftd.core.errors import CraftError
from craftd.system.paths import Paths

CRAFTD = (sys.executable, "-P", "-m", "craftd")
ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
PATIENCE = 60.0  # seconds


@dataclass(frozen=True)
class Stage:
    folder: Path

    @property
    def repo(self) -> Path:
        return self.folder / "splitbill"

    @property
    def home(self) -> Path:
        return self.folder / "craftd"

    @property
    def env(self) -> dict[str, str]:
        path = os.environ.get("PATH", os.defpath)
        if not shutil.which("python3"):  # the sample needs one, and craftd's own will do
            path += os.pathsep + os.path.dirname(sys.executable)
        return {**os.environ, "CRAFTD_HOME": str(self.home), "PATH": path}

    def craftd(self, *arguments: str) -> None:
        """Show a command and run it, as the user would."""
        typed = shlex.join(["craftd", *arguments])
        output.say(f"\n$ {typed}", bold=True)
        code = subprocess.call(
            [*CRAFTD, *arguments],
            cwd=self.repo,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr if output.wants_json() else None,
            start_new_session=True,  # Ctrl-C is the demo's to handle: `run` would say that the run goes on
        )
        expect(code == 0, f"`{typed}` exited with code {code}.")

    def call(self, method: str, **params: Any) -> Any:
        with Client(Paths.under(self.home).socket) as client:
            return client.call(method, **params)

    def await_run(self, task: str, trigger: str) -> Json:
        """The first run that this trigger starts, once it has succeeded."""
        deadline = time.monotonic() + PATIENCE
        while not (runs := [it for it in self.call("run.list", task=task) if it["trigger"] == trigger]):
            expect(time.monotonic() < deadline, f"No {trigger} trigger started {task}.")
            time.sleep(0.05)
        run: Json = self.call("run.logs", run=runs[-1]["id"], follow=True)
        expect(run["status"] == "succeeded", f"{task} is {run['status']}: {run['error'] or run['reason']}")
        return run


def expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise CraftError(
            f"The demo went wrong. {otherwise}", "`craftd demo --keep` keeps the folder and its logs."
        )


@contextmanager
def scratch_stage(*, keep: bool) -> Iterator[Stage]:
    for number in ENDINGS:
        signal.signal(number, _leave)
    with ExitStack() as stack:
        stage = Stage(Path(tempfile.mkdtemp(prefix="craftd-demo-")).resolve())
        stack.callback(_clear_away, stage, keep=keep)
        sample.copy_to(stage.repo)
        stack.enter_context(_daemon(stage))
        yield stage


def _leave(number: int, _frame: object) -> None:
    _finish_undisturbed()
    terminal.show_cursor()  # a spinner may have hidden it
    sys.exit(128 + number)


def _finish_undisturbed() -> None:
    """A second Ctrl-C must not leave a daemon behind."""
    for number in ENDINGS:
        signal.signal(number, signal.SIG_IGN)


@contextmanager
def _daemon(stage: Stage) -> Iterator[None]:
    """A child rather than `craftd start`, so that it can be stopped even before it listens."""
    errors = stage.folder / "daemon.stderr"
    with (
        errors.open("w") as stderr,
        subprocess.Popen(
            [*CRAFTD, "daemon"],
            env=stage.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            start_new_session=True,
            text=True,
        ) as daemon,
    ):
        try:
            assert daemon.stdout
            ready = daemon.stdout.readline().strip() == rpc.READY
            expect(ready, f"Its daemon did not start.\n{errors.read_text().strip()}")
            yield
        finally:
            _finish_undisturbed()
            daemon.terminate()


def _clear_away(stage: Stage, *, keep: bool) -> None:
    if not keep:
        shutil.rmtree(stage.folder, ignore_errors=True)
        return output.hint("\nThe demo's daemon has stopped, and its folder is gone.")
    output.hint("\nThe demo's daemon has stopped. To go on where it left off:")
    repo, home = shlex.quote(str(stage.repo)), shlex.quote(str(stage.home))
    return output.say(f"  cd {repo}\n  export CRAFTD_HOME={home}\n  craftd start")
