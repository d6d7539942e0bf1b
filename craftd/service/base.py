"""What systemd and launchd have in common."""

import hashlib
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from craftd.core.errors import CraftError
from craftd.system.paths import Paths

# The interpreter's own path, unresolved: that is what selects its virtualenv.
DAEMON = (sys.executable, "-P", "-m", "craftd.daemon", "--service")
TRAY = (sys.executable, "-P", "-m", "craftd_tray")
PATIENCE = 150  # seconds; more than the templates allow a start or a stop
USUAL_STATE = (".local/state/craftd", "Library/Application Support/craftd")


class State(NamedTuple):
    pid: int | None
    enabled: bool  # it starts at login


class Service(ABC):
    """The service of one state folder. Any but the usual folder has a name of its own."""

    system: str

    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        usual = any(paths.state == (Path.home() / it).resolve() for it in USUAL_STATE)
        self.name = "craftd" if usual else f"craftd-{hashlib.sha256(bytes(paths.state)).hexdigest()[:8]}"
        self.errors = paths.state / "service.log"

    @property
    def installed(self) -> bool:
        return self.file.exists()

    @property
    @abstractmethod
    def file(self) -> Path: ...

    @property
    @abstractmethod
    def tray_file(self) -> Path: ...

    @abstractmethod
    def definition(self, env: Mapping[str, str]) -> bytes: ...

    @abstractmethod
    def tray_definition(self, env: Mapping[str, str]) -> bytes: ...

    @abstractmethod
    def state(self) -> State:
        """Raises if the service manager cannot be reached."""

    @abstractmethod
    def enable(self) -> None:
        """Have the files, as they are now, take effect at each login."""

    @abstractmethod
    def remove(self) -> None: ...

    @abstractmethod
    def remove_tray(self) -> None: ...

    @abstractmethod
    def launch(self) -> None:
        """Return once the daemon listens."""

    @abstractmethod
    def stop(self) -> None:
        """Return once the daemon is gone."""

    @abstractmethod
    def linger_command(self) -> str:
        """What would keep the daemon running after logout, if it would stop and that can be helped."""

    def start(self) -> None:
        self.paths.create()
        self.errors.write_bytes(b"")
        try:
            self.launch()
        except CraftError as error:
            if not (said := self.last_words()):
                raise
            self.stop()  # or it would be tried again and again
            raise CraftError("The daemon could not start.", said) from error

    def last_words(self) -> str:
        return self.errors.read_text(errors="replace").strip().removeprefix("Error: ")


def ask(*argv: str, env: Mapping[str, str] | None = None) -> subprocess.CompletedProcess[str]:
    """A missing or silent program counts as one that failed."""
    try:
        return subprocess.run(
            argv, env=env, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=PATIENCE
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(argv, 127, "", str(error))
