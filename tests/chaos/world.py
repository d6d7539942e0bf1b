"""One round's stage: a small disk with a daemon and two repos on it, and witnesses that write elsewhere."""

import contextlib
import json
import os
import re
import select
import shutil
import subprocess
import time

import psutil

from craftd import rpc
from craftd.client import DAEMON, Client
from tests.support.basics import ROOT, write
from tests.support.daemon import Craftd, task
from tests.support.model import Model, runs, says

PATIENCE = 120  # seconds for anything that must happen, on however loaded a machine
PAGES = 12
OWN_EDITS = {"README.md": "The user was here\n", "draft.txt": "Not yet added\n"}
PERIODS = {"shop/tick": 1, "shop/linger": 2, "shop/scribble": 3, "shop/tidy": 2}

# An edit is a new file, witnessed once it is whole. The page makes some changes conflict.
EDIT = f"""\
name=edit-$(od -An -N6 -tx1 /dev/urandom | tr -d ' ')
echo $name > $name && echo "$name $CRAFT_RUN $CRAFT_TASK" >> $1/edits
echo $name >> pages/$((0x${{name#edit-}} % {PAGES}))
"""
AGENT = """\
case "$prompt" in *"Review the combined"*) echo '{"ok": true}'; exit;; esac
echo "$CRAFT_RUN" >> WITNESS/turns
sed -i '/^[<=>]\\{7\\}/d' pages/*
setsid sleep 1000 >/dev/null 2>&1 &
sh WITNESS/edit WITNESS; sleep 0.1; sh WITNESS/edit WITNESS
echo Edited."""
SLOT = 'echo "$CRAFT_RUN $(cat $CRAFT_EVENT)" >> WITNESS/starts'
DONE = "echo $CRAFT_RUN >> WITNESS/ends"
# Stands still at the call that the harness has aimed at, until it is let go.
GIT = """\
#!/bin/sh
[ -e WITNESS/aim ] || exec REAL "$@"
hold() { mv WITNESS/aim WITNESS/hit 2>/dev/null && while [ -e WITNESS/hit ]; do sleep 0.01; done; }
read -r when pattern 2>/dev/null < WITNESS/aim
case "$*" in $pattern) ;; *) exec REAL "$@";; esac
[ "$when" = before ] && { hold; exec REAL "$@"; }
REAL "$@"; code=$?; hold; exit $code
"""


class Violation(Exception):
    pass


class Meter(Model):
    """A model that never finishes its work, and knows what it has served to each goal."""

    def __init__(self, witness):
        super().__init__()
        self.witness, self.served, self.life = witness, [], 0

    def _next_step(self, path, request):
        goal = re.findall(r"spender-\d+", json.dumps(request))[0]
        self.served.append((goal, self.life))
        if len(self.served) % 3 == 0:
            return says("That is all for now.")
        return runs(f"echo {goal} >> {self.witness}/acted; sh {self.witness}/edit {self.witness}")


class World(Craftd):
    def __init__(self, folder, model):
        self.disk, self.witness, self.model = folder / "disk", model.witness, model
        self.disk.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=96m", "small", self.disk], check=True)
        super().__init__(self.disk)
        write(self.witness, {"edit": EDIT, "bin/git": self._placed(GIT).replace("REAL", shutil.which("git"))})
        (self.witness / "bin/git").chmod(0o755)
        self.env["PATH"] = f"{self.witness}/bin:{os.environ['PATH']}"
        self.env["PYTHONPATH"] = str(ROOT)
        self.agent(self._placed(AGENT))
        self.use("api", model)
        self.configure(agent="script")
        self.start()
        self.spare = self._project("spare", tidy=self._agent_task(4))
        self.shop = self._project(
            "shop",
            tick=self._shell_task("shop/tick", "true"),
            linger=self._shell_task("shop/linger", "setsid sleep 1000 >/dev/null 2>&1 & sleep 0.5"),
            scribble=self._shell_task(
                "shop/scribble", "sh WITNESS/edit WITNESS", workspace="worktree", max_pending=100
            ),
            tidy=self._agent_task(PERIODS["shop/tidy"], verify="test -d pages"),
        )
        self.scheduled_from = time.time()
        write(self.shop, OWN_EDITS)

    def launch(self):
        self.model.life += 1
        self.elders = self.processes()
        with (self.witness / "log").open("a") as log:
            self.process = subprocess.Popen(
                DAEMON,
                env=os.environ | self.env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
            )

    def answers(self, within):
        """Whether the daemon that was launched has said that it is ready, or has given up."""
        return bool(select.select([self.process.stdout], [], [], within)[0])

    def start(self):
        self.launch()
        return self.is_ready()

    def is_ready(self):
        with self.process.stdout as said:
            if self.answers(PATIENCE) and said.readline().decode().strip() == rpc.READY:
                return True
        self.kill()
        return False

    @property
    def up(self):
        return self.process.poll() is None

    def call(self, method, **params):
        with contextlib.closing(Client(self.home / "craftd.sock", PATIENCE)) as client:
            return client.call(method, **params)

    def processes(self, among=None):
        """The round has a process namespace of its own, so all but the harness are craftd's doing."""
        found = {}
        for process in psutil.process_iter() if among is None else among:
            with contextlib.suppress(psutil.Error):
                if (
                    process.pid not in (1, os.getpid())
                    and process.is_running()
                    and (line := process.cmdline())
                ):
                    found[process] = " ".join(line)[-300:]
        return found

    def others(self):
        return [line for process, line in self.processes().items() if process.pid != self.process.pid]

    def seen(self, name):
        file = self.witness / name
        return file.read_text().splitlines() if file.exists() else []

    def _project(self, name, **tasks):
        return self.project({f"pages/{n}": "A page\n" for n in range(PAGES)}, name, **tasks)

    def _shell_task(self, name, command, **keys):
        return task(
            schedule=f"every {PERIODS[name]}s", run=self._placed(f"{SLOT}\n{command}\n{DONE}"), **keys
        )

    def _agent_task(self, period, **keys):
        return task("Tidy.", schedule=f"every {period}s", allow=self.witness, max_pending=100, **keys)

    def _placed(self, script):
        return script.replace("WITNESS", str(self.witness))
