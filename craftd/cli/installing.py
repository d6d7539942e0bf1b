"""Put the service in place, and take it away."""

import contextlib
import os
import sys
from pathlib import Path

from craftd.cli.parts import Json, refuse_agents
from craftd.cli.stopping import stop_daemon
from craftd.client import Client, NotRunning
from craftd.service import variables
from craftd.service.base import Service
from craftd.system.files import write_atomically


def install(service: Service, *, tray: bool | None) -> None:
    """A daemon that already runs as it should is left alone."""
    refuse_agents()
    pid = service.state().pid  # with no service manager, this refuses before anything has changed
    definition = service.definition(variables.for_daemon(os.environ, service.paths))
    if not (_holds(service.file, definition) and _is_current(service, pid)):
        stop_daemon(service)
    service.paths.create()
    _write(service.file, definition)
    if tray is None:
        tray = service.tray_file.exists() or _on_a_desktop()
    _set_tray(service, wanted=tray)
    service.enable()
    service.start()


def uninstall(service: Service) -> None:
    refuse_agents()
    if service.installed:
        stop_daemon(service)
        service.remove()
    _set_tray(service, wanted=False)


def describe(service: Service) -> Json:
    pid, enabled = service.state() if service.installed else (None, False)
    return {
        "installed": service.installed,
        "system": service.system,
        "file": str(service.file),
        "enabled": enabled,
        "running": pid is not None,
        "pid": pid,
        "tray": service.tray_file.exists(),
        "lingerCommand": (service.installed and service.linger_command()) or None,
    }


def _is_current(service: Service, pid: int | None) -> bool:
    with contextlib.suppress(NotRunning), Client(service.paths.socket) as client:
        return client.call("daemon.status")["pid"] == pid and not client.outdated
    return False


def _set_tray(service: Service, *, wanted: bool) -> None:
    definition = service.tray_definition(variables.for_tray(os.environ, service.paths))
    if service.tray_file.exists() and not (wanted and _holds(service.tray_file, definition)):
        service.remove_tray()
    if wanted:
        _write(service.tray_file, definition)


def _on_a_desktop() -> bool:
    local = sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return bool(local) and "SSH_CONNECTION" not in os.environ


def _holds(file: Path, content: bytes) -> bool:
    return file.exists() and file.read_bytes() == content


def _write(file: Path, content: bytes) -> None:
    if not _holds(file, content):
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, content)
        file.chmod(0o644)  # systemd complains of a unit that others cannot read
