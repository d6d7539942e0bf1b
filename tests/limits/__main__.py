"""`python -m tests.limits`: how much a flood slows another client of the daemon."""

import json
import os
import statistics
import tempfile
import time
from pathlib import Path

import psutil

from tests.support.basics import isolated_environment
from tests.support.daemon import OPEN, Craftd, task

SAID = json.dumps({"type": "assistant", "message": {"content": [{"type": "text", "text": "Hi"}]}})
AGENTS = {"quiet": "sleep 2", "line": "cat /dev/zero", "messages": f"yes '{SAID}'", "stray": "yes"}


def measure(craftd, name):
    run, began, waits, memory = craftd.begin(name), time.monotonic(), [], 0
    while run["status"] in OPEN:
        time.sleep(0.02)
        asked = time.monotonic()
        run = craftd.show(run["id"])
        waits.append(1000 * (time.monotonic() - asked))
        memory = max(memory, psutil.Process(craftd.process.pid).memory_info().rss)
    print(
        f"{name:9} over in {time.monotonic() - began:4.1f} s; a call takes {statistics.median(waits):.0f} ms,"
        f" at most {max(waits):.0f} ms; {memory / 2**20:.0f} MiB"
    )


def main(folder):
    environment = isolated_environment(folder)
    os.environ.clear()
    os.environ.update(environment)
    with Craftd(folder) as craftd:
        craftd.quiet = True
        agents = {
            name: {"driver": "claude", "command": ["sh", "-c", it, "sh"]} for name, it in AGENTS.items()
        }
        craftd.configure(sandbox=False, agents=agents)
        tasks = {name: task("Go.", agent=name) for name in AGENTS}
        craftd.project(gigabyte=task(run="yes | head -c 1000000000"), **tasks)
        for name in (*AGENTS, "gigabyte"):
            measure(craftd, name)


with tempfile.TemporaryDirectory() as scratch:
    main(Path(scratch))
