"""What goes wrong, and when. A fault that lasts is a context manager, and is mended on the way out."""

import contextlib
import os
import shutil
import time

import psutil

from tests.chaos.world import Violation
from tests.support.basics import git

# Git calls to stop at, as shell patterns.
IN_REVIEW = (
    "*checkout-index*",
    "*craftd:?[au][pn][pd]*",
    "*craftd:?[au][pn][pd]*",
    "*shop?update-index*--index-info*",
    "*shop?hash-object*",
    "*--refresh*",
    "*refs/craftd/kept*",
    "*branch?-D*",
)
IN_A_RUN = (
    "*worktree?add*",
    "*craftd:?start*",
    "*checkout?--quiet*",
    "*read-tree?--reset*",
    "*update-index?--add*",
    "*write-tree*",
    "*commit-tree*",
    "*craftd:?save?work*",
    "*for-each-ref*refs/heads/craft/*",
    "*--show-current*",
    "*craftd:?detach*",
    "*merge-tree*",
    "*craftd:?merge?a?step*",
    "*branch?-D*",
)


def kill_an_agent(world, dice):
    """Any process of a run: its sandbox, its agent, a command or a child of one."""
    for _ in range(20):
        processes = list(world.processes())
        for process in dice.sample(processes, len(processes)):
            with contextlib.suppress(psutil.Error):
                if "CRAFT_RUN" in process.environ():
                    process.kill()
                    return True
        time.sleep(0.03)
    return False


@contextlib.contextmanager
def full_disk(world, dice):
    filler = world.disk / "filler"
    with filler.open("wb", buffering=0) as file:
        for size in (1 << 22, 1 << 16, 1 << 12):
            with contextlib.suppress(OSError):
                while True:
                    os.posix_fallocate(file.fileno(), os.fstat(file.fileno()).st_size, size)
        room = dice.choice((0, 0, 8_192, 40_960, 200_000))  # so that some writes get half way
        file.truncate(max(os.fstat(file.fileno()).st_size - room, 0))
    yield
    filler.unlink()


@contextlib.contextmanager
def git_locks(world, dice):
    """As a git that was killed leaves them, until the user removes them."""
    dot_git, made = world.shop / ".git", []
    own = [dot_git / name for name in ("index", "HEAD", "refs/heads/main", "packed-refs")]
    craftds = [tree / name for tree in _listed(dot_git / "worktrees") for name in ("index", "HEAD")]
    craftds += [
        dot_git / ref
        for ref in git(world.shop, "for-each-ref", "--format=%(refname)", "refs/heads/craft").split()
    ]
    for file in [own[0], *dice.sample(own, 1), *dice.sample(craftds, len(craftds) // 3)]:
        with contextlib.suppress(OSError):
            (lock := file.with_name(f"{file.name}.lock")).touch(exist_ok=False)
            made.append(lock)
    yield
    for lock in made:
        lock.unlink(missing_ok=True)


@contextlib.contextmanager
def moved_repo(world, _dice):
    away = world.shop.rename(world.disk / "moved")
    yield
    # A git that was in the middle of a call makes its own folders again. Nothing else may.
    if made := [it for it in _listed(world.shop) if it.name != ".git"]:
        raise Violation(f"craftd wrote where the repo had been: {made}")
    shutil.rmtree(world.shop, ignore_errors=True)
    away.rename(world.shop)


def delete_the_spare_repo(world):
    while world.spare.exists():
        shutil.rmtree(world.spare, ignore_errors=True)


def take_a_worktree(world, dice):
    """Move or delete one. Returns the names of the files that went with it."""
    trees = [tree for repo in (world.home / "worktrees").glob("shop-*") for tree in _listed(repo)]
    taken = set()
    with contextlib.suppress(IndexError, FileNotFoundError):
        tree = dice.choice(sorted(trees, key=lambda it: it.stat().st_mtime)[-4:])
        if dice.random() < 0.5:
            (world.disk / "taken").mkdir(exist_ok=True)
            tree.rename(world.disk / "taken" / os.urandom(4).hex())  # an agent in it goes on writing there
            return taken
        while tree.exists():
            for entry in _listed(tree):
                taken.add(entry.name)
                shutil.rmtree(entry, ignore_errors=True) if entry.is_dir() else entry.unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                tree.rmdir()
    return taken


def _listed(folder):
    try:
        return sorted(folder.iterdir())
    except FileNotFoundError:
        return []
