"""macOS: a launch agent for the daemon, and one for the tray."""

import os
import plistlib
import re
import socket
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from craftd import rpc
from craftd.core.errors import CraftError
from craftd.service.base import DAEMON, PATIENCE, TRAY, Service, State, ask
from craftd.system.paths import shipped

NOT_LOADED = 113  # launchctl's exit code for a service that its domain does not have
REMEDY = "Log in to the Mac's desktop, and allow craftd in System Settings > General > Login Items."


class Launchd(Service):
    system = "launchd"

    @property
    def file(self) -> Path:
        return Path.home() / "Library" / "LaunchAgents" / f"local.{self.name}.plist"

    @property
    def tray_file(self) -> Path:
        return self.file.with_stem(f"{self.file.stem}-tray")

    def definition(self, env: Mapping[str, str]) -> bytes:
        return _filled("launchd/craftd.plist", self.file, DAEMON, env, self.errors)

    def tray_definition(self, env: Mapping[str, str]) -> bytes:
        return _filled("launchd/craftd-tray.plist", self.tray_file, TRAY, env, self.errors.with_stem("tray"))

    def state(self) -> State:
        # Older systems say `true` for disabled.
        off = rf'"{re.escape(self.file.stem)}" => (disabled|true)'
        enabled = self.installed and not re.search(off, _launchctl("print-disabled", _domain()))
        return State(_pid(self.file), enabled)

    def enable(self) -> None:
        _launchctl("enable", _target(self.file))
        if self.tray_file.exists():
            _launchctl("enable", _target(self.tray_file))
            _load(self.tray_file)

    def remove(self) -> None:
        self.file.unlink(missing_ok=True)

    def remove_tray(self) -> None:
        _unload(self.tray_file)
        self.tray_file.unlink(missing_ok=True)

    def launch(self) -> None:
        _load(self.file)
        _launchctl("kickstart", _target(self.file))  # loading starts a job only once, and not always at once
        _wait(lambda: self._listens() or bool(self.last_words() and not _pid(self.file)), "start")
        if not self._listens():
            raise CraftError("The daemon could not start.")

    def stop(self) -> None:
        _unload(self.file)  # its file stays, so it is back at the next login

    def linger_command(self) -> str:
        return ""  # launch agents always end at logout

    def _listens(self) -> bool:
        """launchd has no notion of ready."""
        with socket.socket(socket.AF_UNIX) as probe, rpc.address(self.paths.socket) as address:
            return probe.connect_ex(address) == 0


def _filled(name: str, file: Path, command: Sequence[str], env: Mapping[str, str], errors: Path) -> bytes:
    own = {
        "Label": file.stem,
        "ProgramArguments": list(command),
        "EnvironmentVariables": dict(env),
        "StandardErrorPath": str(errors),
    }
    return plistlib.dumps(plistlib.loads(shipped(name).read_bytes()) | own)


def _load(file: Path) -> None:
    if not _loaded(file):
        _launchctl("bootstrap", _domain(), str(file))


def _unload(file: Path) -> None:
    """`bootout` returns while the job is still stopping, and until it has, `bootstrap` fails."""
    if _loaded(file):
        ask("launchctl", "bootout", _target(file))
        _wait(lambda: not _loaded(file), "stop")


def _loaded(file: Path) -> bool:
    return not ask("launchctl", "print", _target(file)).returncode


def _pid(file: Path) -> int | None:
    # One tab in: nested blocks have keys of their own.
    found = re.search(r"^\tpid = (\d+)$", _launchctl("print", _target(file), allow=NOT_LOADED), re.MULTILINE)
    return int(found[1]) if found else None


def _wait(done: Callable[[], bool], verb: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not done():
        if time.monotonic() > deadline:
            raise CraftError(f"launchd did not {verb} craftd in time.", "See `craftd logs`.")
        time.sleep(0.05)


def _launchctl(*args: str, allow: int = 0) -> str:
    done = ask("launchctl", *args)
    if done.returncode not in (0, allow):
        raise CraftError(f"`launchctl {args[0]}` failed: {done.stderr.strip()}", REMEDY)
    return done.stdout


def _domain() -> str:
    return f"gui/{os.getuid()}"


def _target(file: Path) -> str:
    return f"{_domain()}/{file.stem}"
