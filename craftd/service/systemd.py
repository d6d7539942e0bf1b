"""Linux: a unit of `systemd --user` for the daemon, and an autostart entry for the tray."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from string import Template

from craftd.core.errors import CraftError
from craftd.service.base import DAEMON, TRAY, Service, State, ask
from craftd.system.paths import shipped

NO_SYSTEMD = (
    "A service needs a login with `systemd --user`. Without one, `craftd start` runs the daemon until\n"
    "`craftd stop` (once no service is installed), and `craftd daemon` suits any other supervisor."
)


class Systemd(Service):
    system = "systemd"

    @property
    def file(self) -> Path:
        return _config() / "systemd" / "user" / f"{self.name}.service"

    @property
    def tray_file(self) -> Path:
        return _config() / "autostart" / f"{self.name}-tray.desktop"

    def definition(self, env: Mapping[str, str]) -> bytes:
        # systemd refuses a program whose path has a quote or a backslash, but takes it as an argument.
        command = ("/usr/bin/env", *DAEMON) if re.search(r"""["'\\]""", DAEMON[0]) else DAEMON
        return _filled(
            "systemd/craftd.service",
            command=" ".join(map(_unit_word, command)),
            environment="\n".join(f"Environment={_unit_word(f'{name}={it}')}" for name, it in env.items()),
            errors=str(self.errors).replace("%", "%%"),
        )

    def tray_definition(self, env: Mapping[str, str]) -> bytes:
        command = ("/usr/bin/env", *(f"{name}={it}" for name, it in env.items()), *TRAY)
        return _filled("systemd/craftd-tray.desktop", command=" ".join(map(_desktop_word, command)))

    def state(self) -> State:
        said = _systemctl("show", "--property=MainPID,UnitFileState", self.file.name)
        values = dict(line.partition("=")[::2] for line in said.splitlines())
        return State(int(values["MainPID"]) or None, values.get("UnitFileState") == "enabled")

    def enable(self) -> None:
        # By path, which links the file in if the shell's XDG_CONFIG_HOME is not systemd's. It also reloads.
        _systemctl("enable", str(self.file))

    def remove(self) -> None:
        _systemctl("disable", self.file.name, check=False)
        _systemctl("reset-failed", self.file.name, check=False)
        self.file.unlink(missing_ok=True)
        _systemctl("daemon-reload", check=False)

    def remove_tray(self) -> None:
        self.tray_file.unlink(missing_ok=True)

    def launch(self) -> None:
        # A start that the user asks for is not subject to the limit on restarts.
        _systemctl("reset-failed", self.file.name, check=False)
        _systemctl("start", self.file.name)

    def stop(self) -> None:
        # With systemd out of reach, or unaware of the unit, the daemon's socket is still there to ask.
        _systemctl("stop", self.file.name, check=False)

    def linger_command(self) -> str:
        said = ask("loginctl", "show-user", str(os.getuid()), "--property=Linger").stdout
        return "loginctl enable-linger" if "Linger=no" in said else ""


def _systemctl(*args: str, check: bool = True) -> str:
    # cron and `su` leave out the variable by which systemctl finds the user's systemd.
    done = ask(
        "systemctl", "--user", *args, env={"XDG_RUNTIME_DIR": f"/run/user/{os.getuid()}", **os.environ}
    )
    if done.returncode and check:
        unreachable = done.returncode == 127 or "Failed to connect" in done.stderr
        remedy = NO_SYSTEMD if unreachable else "`craftd service install` sets the service up afresh."
        raise CraftError(f"`systemctl --user {args[0]}` failed: {done.stderr.strip()}", remedy)
    return done.stdout


def _config() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _filled(name: str, **values: str) -> bytes:
    return os.fsencode(Template(shipped(name).read_text()).substitute(values))


def _unit_word(text: str) -> str:
    """By systemd.syntax(7). Specifiers are expanded even inside quotes."""
    escaped = re.sub(r'["\\\x00-\x1f]', lambda it: f"\\x{ord(it[0]):02x}", text)
    return '"' + escaped.replace("%", "%%") + '"'


def _desktop_word(text: str) -> str:
    """A desktop entry is unescaped twice: once as a string, and once as a command line."""
    quoted = '"' + re.sub(r'["`$\\]', r"\\\g<0>", text) + '"'
    return quoted.replace("\\", "\\\\").replace("\n", "\\n").replace("%", "%%")
