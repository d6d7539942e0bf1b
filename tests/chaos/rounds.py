"""Play a round in namespaces of its own: its disk needs no root, and nothing in it outlives it."""

import json
import subprocess
import sys

from tests.support.basics import ROOT, isolated_environment

UNSHARE = ("unshare", "--map-root-user", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc")
INIT = ("sh", "-c", '"$@"; exit', "init")  # the first process has to collect the orphans


def play(folder, seed, kills):
    """The round's figures, and its violation if it had one."""
    (folder / "home").mkdir()
    storm = (sys.executable, "-m", "tests.chaos.storm", folder, str(seed), str(kills))
    subprocess.run([*UNSHARE, *INIT, *storm], cwd=ROOT, env=isolated_environment(folder / "home"), check=True)
    result = json.loads((folder / "result.json").read_text())
    return result["figures"], result["violation"]
