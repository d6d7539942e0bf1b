"""Hear from the daemon that something has changed, and ask it how things stand."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from craftd.client import Client, NotRunning
from craftd.core.errors import CraftError
from craftd_tray.state import Json

RECONNECT = 0.1  # seconds
RETRY_UNWATCHED = 2.0


def fetch(socket: Path) -> Json | None:
    """All that the menu shows, or None if the daemon is down."""
    with contextlib.suppress(CraftError):  # it may have died as it answered, which a second try tells
        return _ask(socket)
    try:
        return _ask(socket)
    except NotRunning:
        return None


def listen(socket: Path, on_news: Callable[[], None]) -> None:
    """For ever. The daemon's coming and going is news too."""
    while True:
        with contextlib.suppress(CraftError, OSError), _connect(socket) as client:
            client.call("daemon.subscribe", lambda *_: on_news())
        on_news()
        time.sleep(RECONNECT)


def _ask(socket: Path) -> Json:
    with Client(socket) as client:
        view: Json = client.call("overview.show")
        return view | {"goals": client.call("goal.list")}


def _connect(socket: Path) -> Client:
    with contextlib.suppress(NotRunning):
        return Client(socket)
    touched = threading.Event()
    with _watching(socket, touched.set) as watched:
        while True:
            touched.clear()
            with contextlib.suppress(NotRunning):
                return Client(socket)
            touched.wait(None if watched else RETRY_UNWATCHED)


@contextlib.contextmanager
def _watching(socket: Path, on_touch: Callable[[], None]) -> Iterator[bool]:
    """False if there can be no watch: inotify's limit is reached, or it is a Mac, where none is proven."""
    if sys.platform != "linux":
        yield False
        return
    from watchdog import events
    from watchdog.observers import Observer

    class Handler(events.FileSystemEventHandler):
        def dispatch(self, event: events.FileSystemEvent) -> None:
            on_touch()

    # The socket appears before it listens. Its mode is set afterwards, which watchdog reports only
    # to a filter that has modifications too.
    kinds = [
        events.FileCreatedEvent,
        events.FileAttribEvent,
        events.FileModifiedEvent,
        events.EventsLostEvent,
    ]
    with contextlib.ExitStack() as stack:
        try:
            observer = Observer()
            observer.start()
            stack.callback(observer.stop)
            observer.schedule(Handler(), str(socket.parent), event_filter=kinds)
        except OSError:
            yield False
        else:
            yield True
