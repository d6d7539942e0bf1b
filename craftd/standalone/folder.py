"""A standalone run's own state folder. It lies inside the daemon's, which no sandbox can see."""

import fcntl
import itertools
import os
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from craftd.store import damage
from craftd.store.ledger import Ledger
from craftd.system.files import remove_if_empty, remove_tree, try_lock
from craftd.system.paths import Paths

WORTH_KEEPING = ("evidence", "scratch")  # a run's notes point to what is in these
# Where a runner is installed, from a folder above its temp folder. GitHub's own lie beside the work.
RUNNER_HOMES = (".", "actions-runner", "actions-runner/*", "actions-runner/*/*", "runners/*")


def make(usual: Paths) -> Paths:
    usual.standalone.mkdir(exist_ok=True)
    paths = Paths(usual.config, Path(tempfile.mkdtemp(prefix="run-", dir=usual.standalone)))
    try_lock(paths.lock)
    return paths


def users_ledger(usual: Paths) -> Ledger:
    """Runs that start together take turns, since the first may have to make it."""
    with (usual.standalone / "ledger.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        path = usual.state / "craftd.db"
        if not is_in_use(usual) and (lost := damage.inspect(path)):  # a daemon has looked already
            sys.stderr.write(f"{lost}\n")
        return Ledger(path)


def is_in_use(paths: Paths) -> bool:
    """Whether a daemon or a standalone run has this state folder."""
    if (lock := try_lock(paths.lock)) is not None:
        os.close(lock)
    return lock is None


def private(usual: Paths) -> tuple[Path, ...]:
    """What its sandbox must hide besides its own folders."""
    return usual.state, *_runners_own(os.environ)


def clear(state: Path) -> None:
    """A worktree that is still there holds work that is on no branch, so then everything stays."""
    if _worktrees(state):
        return
    log = Paths.under(state).daemon_log
    kept = (*WORTH_KEEPING, *(["logs"] if log.exists() and b" ERROR " in log.read_bytes() else []))
    for child in state.iterdir():
        if child.name in kept:
            remove_if_empty(child)
        elif child.is_dir():
            remove_tree(child)
        else:
            child.unlink()
    remove_if_empty(state)


def abandoned(usual: Paths) -> list[Path]:
    """The worktrees of standalone runs that were killed, or that could not commit their work."""
    states = sorted(usual.standalone.glob("run-*"))
    return [tree for it in states for tree in _worktrees(it) if not is_in_use(Paths.under(it))]


def _worktrees(state: Path) -> list[Path]:
    return sorted(state.glob("worktrees/*/*"))


def _runners_own(env: Mapping[str, str]) -> list[Path]:
    """A runner of GitHub Actions keeps its keys where it is installed, and the job's own files in temp."""
    if not (temp := env.get("RUNNER_TEMP")):
        return []
    places = itertools.product(Path(temp).parents, RUNNER_HOMES)
    keys = (key for folder, home in places for key in folder.glob(f"{home}/.credentials*"))
    return [*keys, *Path(temp).glob("_*"), *Path(temp).glob("git-credentials-*")]
