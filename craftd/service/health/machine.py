"""git, the sandbox, file watches and disk space."""

import contextlib
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from craftd.core.errors import CraftError
from craftd.service.health.check import Check, Status, failed
from craftd.service.health.programs import version_of
from craftd.system import sandbox
from craftd.system.packages import install_command

OLDEST_GIT = (2, 38)
WATCH_LIMIT = Path("/proc/sys/fs/inotify/max_user_watches")


async def check_git(new_path: str) -> Check:
    if not (git := shutil.which("git")):
        fix = f"{install_command('git')}\nIf your shell finds it, give the daemon that PATH: {new_path}"
        return Check("git", "problem", f"git is not on the PATH {os.environ.get('PATH', os.defpath)}", fix)
    version = await version_of(git, Path("/"), os.environ)
    if version and tuple(map(int, version.split("."))) >= OLDEST_GIT:
        return Check("git", "ok", f"{version} at {git}")
    what = f"is {version}" if version else "does not run"
    needed = ".".join(map(str, OLDEST_GIT))
    return Check(
        "git", "problem", f"{git} {what}, and craftd needs {needed} or later", install_command("git")
    )


async def check_sandbox(*, enabled: bool, otherwise: Status) -> Check:
    if not enabled:
        return Check(
            "sandbox",
            "note",
            "off, so agents can reach all that you can",
            "Set sandbox = true in config.toml.",
        )
    try:
        await sandbox.require()
    except CraftError as error:
        return failed("sandbox", error, otherwise)
    return Check("sandbox", "ok", f"{'Seatbelt' if sys.platform == 'darwin' else 'bubblewrap'} starts")


def check_watches(failures: Sequence[CraftError]) -> Check:
    if failures:
        return failed("watches", failures[0])
    if not WATCH_LIMIT.exists():
        return Check("watches", "ok", "no limit applies")
    used, limit = _watches_in_use(), int(WATCH_LIMIT.read_text())
    detail = f"your programs use {used:,} of {limit:,} inotify watches"
    if used > 0.9 * limit:
        return Check("watches", "problem", detail, f"sudo sysctl fs.inotify.max_user_watches={4 * limit}")
    return Check("watches", "ok", detail)


def check_disk(state: Path, least: int) -> Check:
    free = shutil.disk_usage(next(it for it in (state, *state.parents) if it.exists())).free
    detail = f"{free / 1e9:,.1f} GB free in {state}"
    if free < least:
        return Check(
            "disk", "problem", f"{detail}, and a worktree needs {least / 1e9:,.1f} GB", "craftd clean"
        )
    return Check("disk", "ok", detail)


def _watches_in_use() -> int:
    """The limit is shared by all of a user's programs."""
    count = 0
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            for link in (process / "fd").iterdir() if process.stat().st_uid == os.getuid() else ():
                with contextlib.suppress(OSError):
                    if os.readlink(link) == "anon_inode:inotify":
                        count += (process / "fdinfo" / link.name).read_bytes().count(b"inotify wd:")
    return count
