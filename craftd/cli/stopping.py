"""Stop the daemon, however it was started."""

import contextlib

from craftd.cli.parts import caller, refuse_agents
from craftd.client import Client, NotRunning, wait_until_stopped
from craftd.service.base import Service


def stop_daemon(service: Service) -> None:
    refuse_agents()
    if caller():
        _ask(service)  # only the daemon can tell whether the run is its own, and refuse
    if service.installed:
        service.stop()
    _ask(service)  # one started by hand is not the service manager's to stop


def listens(service: Service) -> bool:
    """Asks nothing, so a daemon that is stuck cannot hold this up."""
    with contextlib.suppress(NotRunning):
        Client(service.paths.socket).close()
        return True
    return False


def _ask(service: Service) -> None:
    with contextlib.suppress(NotRunning), Client(service.paths.socket) as client:
        client.call("daemon.stop", caller=caller())
        wait_until_stopped(service.paths)
