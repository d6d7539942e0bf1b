"""A real daemon in a scratch folder, driven through its socket and its command line."""

import contextlib
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import psutil
import tomli_w

from craftd import rpc
from craftd.client import DAEMON, Client
from craftd.store.ledger import Ledger
from tests.support.agents import rig
from tests.support.basics import make_repo, need, until, write

OPEN = ("queued", "running", "waiting")


def task(body="", **keys):
    """A task file's text."""
    lines = [
        f"{key}: |\n{textwrap.indent(value, '  ')}" if "\n" in str(value) else f"{key}: {value}"
        for key, value in keys.items()
    ]
    return "\n".join(["---", *lines, "---", body, ""])


def task_files(tasks):
    return {f".craft/tasks/{name}.md": text for name, text in tasks.items()}


def alive(pid_file):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(int(Path(pid_file).read_text())).status() != psutil.STATUS_ZOMBIE
    return False


def running(word):
    """The processes that have this word among their arguments. It finds them inside sandboxes too."""
    return [it for it in psutil.process_iter(["cmdline"]) if word in (it.info["cmdline"] or ())]


class Craftd:
    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "craftd"
        self.home.mkdir()
        self.repo = None
        self.process = None
        self.launcher = []
        self.quiet = False
        self.env = {"CRAFTD_HOME": str(self.home), "TZ": "UTC"}
        self.settings = {"agent": "script", "agents": {}, "retry_delay": "50ms", "min_free_space": "1MB"}
        self.configure()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.cli("ui", "--stop") if (self.home / "dashboard").exists() else None
        if self.process and self.process.poll() is None:
            self.stop()
        self.cli("stop") if (self.home / "craftd.sock").exists() else None
        log = self.home / "logs" / "craftd.log"
        assert "Traceback" not in (text := log.read_text() if log.exists() else ""), text

    def configure(self, **settings):
        self.settings |= settings
        self.settings["agents"].setdefault("script", {"driver": "command", "command": ["cat"]})
        draft = self.home / "config.draft"
        draft.write_text(tomli_w.dumps(self.settings))
        draft.replace(self.home / "config.toml")

    def agent(self, script, *, sandbox=True):
        """Make a shell script the agent. It finds its prompt in $prompt."""
        if sandbox and sys.platform == "linux":
            need("bwrap")
        command = ["sh", "-c", f"prompt=$(cat)\n{script}"]
        self.configure(sandbox=sandbox, agents={"script": {"driver": "command", "command": command}})

    def use(self, name, model, **env):
        """Make one of the suite's own real agents the default, talking to a scripted model."""
        if sys.platform == "linux":
            need("bwrap")
        table = rig(name).table(model, Path.home())
        table["env"] = {
            key: value for key, value in (table.get("env", {}) | env).items() if value is not None
        }
        self.configure(agent=name, agents=self.settings["agents"] | {name: table})
        return table

    def claude(self, model, **env):
        return self.use(
            "claude", model, **{"CLAUDE_CODE_OAUTH_TOKEN": None, "ANTHROPIC_API_KEY": "dummy", **env}
        )

    def start(self):
        self.process = subprocess.Popen(
            [*self.launcher, *DAEMON],
            env=os.environ | self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if self.quiet else None,
            text=True,
        )
        with self.process.stdout:
            assert self.process.stdout.readline().strip() == rpc.READY

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.stop()
        self.start()

    @contextlib.contextmanager
    def ledger(self):
        with contextlib.closing(Ledger(self.home / "craftd.db")) as ledger:
            yield ledger

    def call(self, method, **params):
        if not self.process:
            self.start()
        with contextlib.closing(Client(self.home / "craftd.sock")) as client:
            return client.call(method, **params)

    def cli(self, *args, code=0, stdin="", cwd=None):
        done = subprocess.run(
            [sys.executable, "-m", "craftd", *map(str, args)],
            env=os.environ | self.env,
            cwd=cwd or (self.repo if self.repo and self.repo.exists() else self.folder),
            input=stdin,
            capture_output=True,
            text=True,
        )
        assert done.returncode == code, done.stdout + done.stderr
        assert "Traceback (most recent call last):\n  File" not in done.stderr, done.stderr
        return done.stdout + (done.stderr if code and "--json" not in args else "")

    def json(self, *args, **options):
        return json.loads(self.cli(*args, "--json", **options))

    def project(self, files=None, name="shop", **tasks):
        """A git repo with these files and tasks committed, and registered."""
        files = {"README.md": "A shop\n", **(files or {}), **task_files(tasks)}
        return self.add(make_repo(self.folder / name, files))

    def add(self, folder, *, manual=False):
        digests = self.call("repo.preview", path=str(folder))["digests"]
        self.call("repo.add", path=str(folder), digests=digests, manual=manual)
        self.repo = folder
        return folder

    def save(self, name, text):
        """Save a task as an editor would, and wait until it is in effect."""
        write(self.repo, task_files({name: text}))
        path = str(self.repo)
        until(lambda: self._stored(path, f"tasks/{name}.md") == text.encode())
        return self.task(name)

    def task(self, name):
        return next((it for it in self.call("task.list") if it["name"] == name), None)

    def state(self, name):
        return (self.task(name) or {}).get("state")

    def begin(self, name, **params):
        return self.call("run.start", task=name, **params)

    def run(self, name, **params):
        return self.show(self.begin(name, wait=True, **params)["id"])

    def show(self, run_id):
        return self.call("run.show", run=run_id)

    def outcome(self, run_id, timeout=60):
        until(lambda: self.show(run_id)["status"] not in OPEN, timeout)
        return self.show(run_id)

    def runs(self, name="", status=None):
        """Oldest first."""
        runs = reversed(self.call("run.list", task=name, limit=10_000))
        return [run for run in runs if status in (None, run["status"])]

    def await_runs(self, name, count=1, status="succeeded", timeout=60):
        try:
            until(lambda: len(self.runs(name, status)) >= count, timeout)
        except AssertionError as error:
            error.add_note(str([(run["status"], run["error"] or run["reason"]) for run in self.runs(name)]))
            raise
        return self.runs(name, status)

    def await_quiet(self):
        until(lambda: not self.call("daemon.status")["runs"], 90)

    def inbox(self, kind=None):
        return [item for item in self.call("daemon.inbox") if kind in (None, item["kind"])]

    def worktrees(self):
        return sorted((self.home / "worktrees").glob("*/*"))

    def _stored(self, repo, path):
        with self.ledger() as ledger:
            version = ledger.versions.get((repo, path))
            return version and version.content
