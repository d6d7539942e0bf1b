"""Show things on the user's screen. The tray loads this too, so it imports little."""

import contextlib
import json
import logging
import os
import shlex
import subprocess
import sys
import threading
from pathlib import Path

from craftd.core.text import plain

log = logging.getLogger(__name__)

SCREEN = ("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_CURRENT_DESKTOP")
FAILS_WITHIN = 2.0  # seconds; a program that is still there by then has opened its window


def open_review(run_id: str | None) -> None:
    """Open the dashboard at a run, or at the inbox for None. It returns at once, and logs what goes wrong."""
    threading.Thread(target=_open_dashboard, args=(run_id,), daemon=True).start()


def open_file(path: Path, *, text: bool = False) -> bool:
    """In the user's browser, or with `text` their editor. False if nothing would open it."""
    chosen = [] if text else shlex.split(os.environ.get("BROWSER", "").partition(os.pathsep)[0])
    on_a_mac = ["open", "-t"] if text else ["open"]
    usual = [on_a_mac] if sys.platform == "darwin" else [["xdg-open"], ["gio", "open"]]
    openers = [[word for word in chosen if word != "%s"], *usual]
    return any(_launch([*opener, str(path)]) for opener in openers if opener)


def _open_dashboard(run_id: str | None) -> None:
    command = [sys.executable, "-P", "-m", "craftd", "ui", "--json", "--", run_id or ""]
    try:
        done = subprocess.run(
            [*_own_scope(), *command],
            env=_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
    except (OSError, subprocess.SubprocessError) as error:
        return log.warning("Could not open the dashboard: %s", error)
    if done.returncode:
        log.warning("Could not open the dashboard: %s", (done.stderr or done.stdout).strip())
    elif not json.loads(done.stdout)["opened"]:
        log.warning("Found no browser for the dashboard. Set BROWSER, or run `craftd ui` for a link.")
    return None


def _launch(argv: list[str]) -> bool:
    """False if the program is missing or fails at once."""
    nothing = subprocess.DEVNULL
    try:
        program = subprocess.Popen(
            argv, stdin=nothing, stdout=nothing, stderr=nothing, start_new_session=True
        )
        return program.wait(FAILS_WITHIN) == 0
    except subprocess.TimeoutExpired:
        return True
    except OSError:
        return False


def _own_scope() -> list[str]:
    """systemd ends all of a service's processes when it stops, and the user's window is not one of ours."""
    scope = ["systemd-run", "--user", "--scope", "--quiet", "--collect", "--"]
    return scope if "INVOCATION_ID" in os.environ and _output([*scope, "echo", "works"]) else []


def _environment() -> dict[str, str]:
    """A daemon that started before the login knows no display. The desktop tells systemd of its own."""
    env = dict(os.environ)
    if sys.platform == "linux" and ("INVOCATION_ID" in env or not env.keys() & SCREEN[:2]):
        lines = _output(["systemctl", "--user", "show-environment"]).splitlines()
        env |= {name: value for name, _, value in (it.partition("=") for it in lines) if name in SCREEN}
    return env


def _output(argv: list[str]) -> str:
    with contextlib.suppress(FileNotFoundError):
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
        return plain(done.stdout.decode(errors="replace"))
    return ""
