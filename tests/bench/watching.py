"""File triggers, beside watchexec. A watcher is a context that gives its process id on launch."""

import contextlib
import functools
import time

from craftd.client import DAEMON
from tests.bench.subjects import PEERS, daemon
from tests.bench.witness import PATIENCE, Bell, median_ms, new_folder, quietly, watched_inodes
from tests.support.basics import git, make_repo, write
from tests.support.daemon import task, task_files

NOTE = "src/999/note.txt"


@functools.cache
def _large_repo():
    """10,000 files in git and 40,000 that it ignores, ten to a folder."""
    repo = make_repo(new_folder(), {".gitignore": "node_modules/\n"} | _files("src", 10_000))
    write(repo, _files("node_modules", 40_000))
    git(repo, "status")
    return repo


def _files(top, count):
    return {f"{top}/{n // 10}/{n}.txt": f"{n}\n" for n in range(count)}


def _small_repo():
    return make_repo(new_folder(), {NOTE: ""})


def _task(bell, debounce):
    return task_files({"ring": task(run=bell.command, watch="**/*.txt", debounce=f"{debounce}ms")})


@contextlib.contextmanager
def _launched(command, **options):
    with quietly(command, **options) as process:
        try:
            yield process.pid
        finally:
            process.terminate()


def ours(repo, bell, debounce, stored=0):
    write(repo, _task(bell, debounce))
    with daemon(stored) as craftd:
        craftd.add(repo)
    return _launched(DAEMON, env=craftd.env)


def watchexec(repo, bell, debounce, stored=0):
    options = ["--postpone", "--exts", "txt", "--debounce", f"{debounce}ms", "--shell", "sh"]
    return _launched([PEERS["watchexec"], *options, "--", bell.command], cwd=repo)


def _until_noticed(repo, bell, pause):
    """Save a file again and again, until the command starts."""
    for _ in range(int(PATIENCE / pause)):
        write(repo, {NOTE: str(time.time())})
        if bell.rang(pause):
            return time.time()
    raise TimeoutError("no change was noticed")


def change_to_command(watcher):
    repo, bell = _small_repo(), Bell()

    def sample():
        while bell.rang(0.2):
            pass
        write(repo, {NOTE: str(time.time())})
        start = time.time()
        return bell.hear() - start - 0.05

    with watcher(repo, bell, 50, stored=1000):
        _until_noticed(repo, bell, 0.2)
        return median_ms(sample)


def launch_to_watching(watcher):
    def sample():
        bell = Bell()
        launch = watcher(_large_repo(), bell, 1)
        start = time.time()
        with launch:
            return _until_noticed(_large_repo(), bell, 0.01) - start

    return median_ms(sample, 5)


def save_to_watching():
    """The daemon is already running, as a user's is."""
    repo = _large_repo()

    def sample():
        bell = Bell()
        task_file = _task(bell, 1)
        for name in task_file:
            (repo / name).unlink(missing_ok=True)
        with daemon(0) as craftd:
            craftd.add(repo)
            time.sleep(0.5)
            start = time.time()
            write(repo, task_file)
            return _until_noticed(repo, bell, 0.01) - start

    return median_ms(sample, 5)


def ignored_watches(watcher):
    repo, bell = _large_repo(), Bell()
    with watcher(repo, bell, 1) as pid:
        _until_noticed(repo, bell, 0.01)
        time.sleep(2)
        watched = watched_inodes(pid)
    assert (repo / NOTE).parent.stat().st_ino in watched
    ignored = [repo / "node_modules", *(repo / "node_modules").iterdir()]
    return sum(folder.stat().st_ino in watched for folder in ignored)
