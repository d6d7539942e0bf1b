"""Talk to the daemon, and start it. On the CLI's path, so it imports little."""

import json
import os
import socket
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from craftd import __version__, rpc
from craftd.core.errors import CraftError
from craftd.system.paths import Paths

DAEMON = (sys.executable, "-P", "-m", "craftd.daemon")
START_LIMIT = 60.0


class NotRunning(CraftError):
    def __init__(self) -> None:
        super().__init__("craftd is not running.", "Start it with `craftd start`.")


class Client:
    def __init__(self, path: Path, timeout: float | None = None) -> None:
        self.outdated = False  # a reply has come from a daemon that is older than this code
        self.on_outdated: Callable[[], None] = lambda: None
        self._socket = socket.socket(socket.AF_UNIX)
        try:
            with rpc.address(path) as address:
                self._socket.connect(address)
        except (FileNotFoundError, ConnectionRefusedError):
            self._socket.close()
            raise NotRunning from None
        self._socket.settimeout(timeout)
        self._lines = self._socket.makefile("rb")
        self._last_id = 0

    def call(self, method: str, on_event: Callable[[str, Any], None] | None = None, /, **params: Any) -> Any:
        """The method's result. Notifications that come before it go to `on_event`."""
        self._last_id += 1
        request = json.dumps(
            {"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params}
        ).encode()
        if len(request) >= rpc.LONGEST_REQUEST:
            raise CraftError(
                f"That is more than the {rpc.LONGEST_REQUEST // 10**6} MB that one request may hold."
            )
        try:
            self._socket.sendall(request + b"\n")
            for message in map(json.loads, self._lines):
                if "id" in message and not self.outdated and _is_older(message.get("version", "0")):
                    self.outdated = True
                    self.on_outdated()
                if error := message.get("error"):
                    raise CraftError(error["message"], error.get("data", {}).get("remedy", ""))
                if message.get("id") == self._last_id:
                    return message["result"]
                if on_event and "method" in message:
                    on_event(message["method"], message["params"])
        except (ConnectionError, json.JSONDecodeError):
            pass
        raise CraftError("The daemon stopped before it answered.", "`craftd start` brings it back.")

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._lines.close()
        self._socket.close()


def connect_or_start(paths: Paths) -> Client:
    deadline = time.monotonic() + START_LIMIT
    while time.monotonic() < deadline:
        try:
            return Client(paths.socket)
        except NotRunning:
            if not _start(paths):
                time.sleep(0.1)  # another daemon holds the lock, and is about to listen or to leave
    raise CraftError("A daemon holds the lock but does not answer.", f"See {paths.daemon_log}")


def wait_until_stopped(paths: Paths) -> None:
    import fcntl

    with paths.lock.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)


def _is_older(version: str) -> bool:
    theirs, ours = ([int(part) for part in it.split(".") if part.isdigit()] for it in (version, __version__))
    return theirs < ours


def _start(paths: Paths) -> bool:
    import subprocess

    from craftd.service.here import service_for

    if (service := service_for(paths)).installed:
        service.start()
        return False  # it may have been a daemon on its way out that the service manager found running
    env = dict(os.environ)
    if "CRAFTD_HOME" in env or paths.config == paths.state:
        env["CRAFTD_HOME"] = str(paths.state)
    with subprocess.Popen(
        [*DAEMON, "--detach"],
        cwd="/",
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        text=True,
    ) as launcher:
        said = launcher.communicate()[0].strip()
    if said.endswith(rpc.READY) or rpc.ALREADY_RUNNING in said:
        return said.endswith(rpc.READY)
    raise CraftError("The daemon could not start.", said or f"See {paths.daemon_log}")
