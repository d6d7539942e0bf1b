"""The Linux sandbox: a policy as bubblewrap's mounts."""

import os
import re
import shutil
import stat
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from craftd.core.errors import CraftError
from craftd.system.packages import install_command
from craftd.system.sandbox import landlock
from craftd.system.sandbox.access import Access
from craftd.system.sandbox.policy import ROOT, Mode, Policy, Rule, plan

SHARED = ("/tmp", "/var/tmp", "/run", "/var/run", "/dev/shm")
# Root keeps its capabilities unless told otherwise, and could undo every mount with them.
ISOLATION = ("--unshare-all", "--share-net", "--die-with-parent", "--new-session", "--cap-drop", "ALL")
# bubblewrap's death kills all inside at once. Deaf to SIGTERM, it leaves the command time to clean up.
PATIENT = ("/bin/sh", "-c", 'trap "" TERM; exec "$@"', "sandbox")
# Browsers keep a socket in $TMPDIR, and a socket's path can be only 107 bytes long.
SHORT_TEMP = Path("/tmp/craftd-temp")
MOST_ENTRIES = 400  # each costs a mount, and bubblewrap slows with the square of their number
BOUND_SOCKET = re.compile(rb"^(?:\S+ +){7}(/.*)$", re.MULTILINE)

APPARMOR_LIMIT = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


def command(argv: Sequence[str], access: Access, env: Mapping[str, str]) -> list[str]:
    program = _program()
    policy = plan(access, env, SHARED)
    if not policy.shows(SHORT_TEMP.parent):
        policy.links[SHORT_TEMP], policy.variables["TMPDIR"] = policy.variables["TMPDIR"], str(SHORT_TEMP)
    level = landlock.version()
    if level < landlock.NAMED_SOCKETS:
        _hide_sockets(policy)
    policy.rules.update(dict.fromkeys(policy.pins(), Rule(Mode.WRITE)))
    if (home := Path(os.path.realpath(env.get("HOME", "/")))) != ROOT:
        _rebuild_home(policy, home)
    line = [*PATIENT, program, *ISOLATION, *_mounts(policy), "--chdir", str(access.cwd.resolve())]
    for name, value in policy.variables.items():
        line += ["--setenv", name, value]
    enter = [os.path.realpath(sys.executable), "-I", "-S", os.path.realpath(landlock.__file__), str(level)]
    return [*line, "--", *enter, *map(str, policy.sockets), "--", *argv]


def remedy() -> str:
    """How to let an installed bubblewrap work."""
    if APPARMOR_LIMIT.exists() and APPARMOR_LIMIT.read_text().strip() == "1":
        profile = f"abi <abi/4.0>, profile bwrap {_program()} flags=(unconfined) {{ userns, }}"
        return (
            "AppArmor limits user namespaces here. Allow them for bubblewrap:\n"
            f"  echo '{profile}' | sudo tee /etc/apparmor.d/bwrap\n"
            "  sudo apparmor_parser -r /etc/apparmor.d/bwrap"
        )
    return (
        "bubblewrap needs user namespaces. Enable them:\n"
        "  sudo sysctl -w user.max_user_namespaces=15000\n"
        "  sudo sysctl -w kernel.unprivileged_userns_clone=1   # where that setting exists\n"
        "In a container, its own settings must allow them."
    )


def _program() -> str:
    if found := shutil.which("bwrap"):
        return os.path.realpath(found)
    install = install_command("bubblewrap")
    raise CraftError("Agent tasks need a sandbox, and bubblewrap is not installed.", f"Install it: {install}")


def _hide_sockets(policy: Policy) -> None:
    """Where the kernel cannot refuse connections, cover each socket that is bound right now."""
    for name in set(BOUND_SOCKET.findall(Path("/proc/net/unix").read_bytes())):
        path = Path(os.path.realpath(os.fsdecode(name)))
        granted = any(path.is_relative_to(socket) for socket in policy.sockets)
        if policy.shows(path) and not granted and _is_reachable_socket(path):
            policy.rules[path] = Rule(Mode.HIDE)


def _is_reachable_socket(path: Path) -> bool:
    """bubblewrap fails on a path that it cannot reach, and in there root is a user like any other."""
    try:
        folders = [folder.stat() for folder in path.parents] if os.getuid() == 0 else []
        return path.is_socket() and all(map(_lets_root_in, folders))
    except OSError:
        return False


def _lets_root_in(folder: os.stat_result) -> bool:
    bit = stat.S_IXGRP if folder.st_gid in (os.getgid(), *os.getgroups()) else stat.S_IXOTH
    return folder.st_uid == 0 or bool(folder.st_mode & bit)


def _mounts(policy: Policy) -> Iterator[str]:
    emptied = []
    yield from ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
    for path, rule in policy.ordered()[1:]:
        if rule.mode in (Mode.READ, Mode.WRITE):
            yield from (_bind(path, rule), str(rule.source or path), str(path))
        elif path.is_dir():
            yield from ("--tmpfs", str(path))
            emptied += [path] if rule.mode is Mode.HIDE else []
        elif policy.shows(path.parent):
            yield from ("--ro-bind", os.devnull, str(path))
    for path, text in policy.links.items():
        if not policy.shows(path.parent) or policy.governing(path.parent).throwaway:
            yield from ("--symlink", text, str(path))
    for path in emptied:
        yield from ("--remount-ro", str(path))


def _bind(path: Path, rule: Rule) -> str:
    if rule.mode is Mode.READ:
        # Entries of the home folder come and go, and one that has just gone must not fail the command.
        return "--ro-bind-try"
    return "--dev-bind" if path.is_relative_to("/dev") else "--bind"


def _rebuild_home(policy: Policy, home: Path) -> None:
    """Rebuild, entry by entry, the home folder and those in it that hold a hidden or redacted file.

    A mount on a file falls away when a program outside replaces the file, as git does with its stored
    credentials after each fetch. A file left out of a rebuilt folder stays out.
    """
    covered = (path for path, rule in policy.rules.items() if rule.mode is Mode.HIDE or rule.redacted)
    folders = {home} | {path.parent for path in covered if home in path.parents and not path.is_dir()}
    for folder in sorted(folders):
        # git replaces its refs and index the same way, and must go on seeing the new ones.
        live = os.path.exists(folder / "HEAD")
        if policy.governing(folder) == Rule(Mode.READ) and os.access(folder, os.R_OK) and not live:
            entries = list(os.scandir(folder))
            if len(entries) <= MOST_ENTRIES:
                _rebuild(folder, entries, policy)


def _rebuild(folder: Path, entries: list[os.DirEntry[str]], policy: Policy) -> None:
    policy.rules[folder] = Rule(Mode.HIDE)
    for entry in entries:
        if entry.is_symlink():
            policy.links[Path(entry)] = os.readlink(entry)
        elif (entry.is_dir() or entry.is_file()) and os.path.exists(entry):
            policy.rules.setdefault(Path(entry), Rule(Mode.READ))
