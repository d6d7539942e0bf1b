"""Where craftd keeps its files. On the CLI's path, so it imports little."""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple


class Paths(NamedTuple):
    config: Path
    state: Path

    @classmethod
    def find(cls) -> "Paths":
        if home := os.environ.get("CRAFTD_HOME"):
            return cls.under(Path(home).expanduser().resolve())
        import platformdirs

        dirs = platformdirs.PlatformDirs("craftd")
        return cls(dirs.user_config_path.resolve(), dirs.user_state_path.resolve())

    @classmethod
    def under(cls, home: Path) -> "Paths":
        return cls(home, home)

    def create(self) -> None:
        for folder in self:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.chmod(0o700)

    @property
    def socket(self) -> Path:
        """Beside the lock. The runtime folder, which differs under cron and goes at logout, gets a link."""
        return self.state / "craftd.sock"

    def link_socket(self) -> None:
        if (runtime := os.environ.get("XDG_RUNTIME_DIR")) and "CRAFTD_HOME" not in os.environ:
            link = Path(runtime, "craftd", self.socket.name)
            with contextlib.suppress(OSError):
                link.parent.mkdir(mode=0o700, exist_ok=True)
                link.unlink(missing_ok=True)
                link.symlink_to(self.socket)

    @property
    def lock(self) -> Path:
        return self.state / "craftd.lock"

    @property
    def standalone(self) -> Path:
        return self.state / "standalone"

    def task_lock(self, repo: str, task: str) -> Path:
        """A standalone run of the task holds it."""
        import hashlib

        return self.standalone / f"{hashlib.sha256(os.fsencode(f'{repo}/{task}')).hexdigest()[:16]}.lock"

    @property
    def daemon_log(self) -> Path:
        return self.state / "logs" / "craftd.log"


def shipped(name: str) -> Path:
    """A file or folder that is inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / name if (package / name).exists() else package.parent / name
