"""Do an exported workflow's job as a runner would: its own scripts, in a fresh clone.

The steps that need the network or root are stood in for: the checkout, the sandbox's set-up and the install.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import yaml

from tests.support.basics import git, write

KEYS = (".credentials", "actions-runner/cached/2.337.0/.credentials")  # self-hosted, and GitHub's own


def do_job(hosted, file, event, payload, **secrets):
    github, home = hosted.github, Path(os.environ["HOME"])
    root = Path(tempfile.mkdtemp(dir=home))
    clone, temp = root / "_work" / "shop", root / "_work" / "_temp"
    write(root, dict.fromkeys(KEYS, "the runner's key"))
    write(temp, {"_github_workflow/event.json": json.dumps(payload)})
    git(root, "clone", "-q", hosted.bare, clone)
    git(clone, "remote", "set-url", "origin", hosted.url)
    git(clone, "remote", "set-head", "origin", "--delete")  # actions/checkout does not clone
    env = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "RUNNER_TEMP": str(temp),
        "GITHUB_ENV": str(temp / "_env"),
        "GITHUB_API_URL": github.api_url,
        "GITHUB_EVENT_NAME": event,
        "GITHUB_EVENT_PATH": str(temp / "_github_workflow" / "event.json"),
    }
    context = {"github.token": github.token} | {f"secrets.{name}": value for name, value in secrets.items()}
    job = SimpleNamespace(failed=False, log="", temp=temp, clone=clone)
    for step in yaml.safe_load((clone / file).read_text())["jobs"]["run"]["steps"]:
        ours = "run" in step and step["name"] not in ("Prepare the sandbox", "Install craftd")
        if ours and not job.failed:
            given = {
                name: re.sub(r"\$\{\{ (.*?) \}\}", lambda it: context.get(it[1], ""), value)
                for name, value in step.get("env", {}).items()
            }
            done = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                cwd=clone / step.get("working-directory", "."),
                env=env | given,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            job.failed, job.log = job.failed or bool(done.returncode), job.log + done.stdout
            env |= dict(line.split("=", 1) for line in (temp / "_env").read_text().splitlines())
    return job
