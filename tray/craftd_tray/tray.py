"""Keep the icon in step with the daemon, and carry out what is clicked."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any, Protocol

from pystray import Menu

from craftd.client import Client, connect_or_start
from craftd.core.errors import CraftError
from craftd.system.desktop import open_review
from craftd.system.paths import Paths
from craftd_tray import feed, menu, wording
from craftd_tray.state import State, state_of

log = logging.getLogger(__name__)

SHORTEST_REST, LONGEST_REST = 0.25, 2.0  # seconds between two redraws


class Icon(Protocol):
    def run(self, setup: Callable[[Any], None]) -> None: ...

    def stop(self) -> None: ...

    def present(self, state: State, title: str, menu: Menu) -> None:
        """Safe to call from any thread."""


class Tray:
    def __init__(self, paths: Paths, icon: Icon) -> None:
        self._paths = paths
        self._icon = icon
        self._stale = threading.Event()
        self._trouble = ""

    def run(self) -> None:
        self._icon.run(lambda _: self._begin())

    def call(self, method: str, **params: object) -> None:
        def send() -> None:
            with Client(self._paths.socket) as client:
                client.call(method, None, **params)

        self._attempt(send)

    def review(self, run: str | None) -> None:
        self._attempt(lambda: open_review(run))

    def start_daemon(self) -> None:
        self._attempt(lambda: connect_or_start(self._paths).close())

    def dismiss(self) -> None:
        self._report("")

    def quit(self) -> None:
        self._icon.stop()

    def _begin(self) -> None:
        self._stale.set()
        _in_background(self._redraw)
        _in_background(lambda: feed.listen(self._paths.socket, self._stale.set))

    def _redraw(self) -> None:
        """The first change shows at once. Those that come during the rest after it share one redraw."""
        while self._stale.wait():
            self._stale.clear()
            began = time.monotonic()
            time.tzset()  # the machine may have moved to another zone
            self._draw()
            time.sleep(min(max(SHORTEST_REST, 10 * (time.monotonic() - began)), LONGEST_REST))

    def _draw(self) -> None:
        try:
            view, trouble = feed.fetch(self._paths.socket), self._trouble
        except (CraftError, OSError) as error:
            self._icon.present("attention", "craftd", menu.unreadable(str(error), self))
        else:
            state = "attention" if view and trouble else state_of(view)
            self._icon.present(state, f"craftd: {wording.status(view)}", menu.build(view, trouble, self))

    def _attempt(self, action: Callable[[], object]) -> None:
        """Off the menu's thread. The menu has closed by now, so a refusal waits at its top."""

        def attempt() -> None:
            try:
                action()
            except (CraftError, OSError) as error:
                log.error("%s", error)
                self._report(str(error))

        self._report("")
        _in_background(attempt)

    def _report(self, trouble: str) -> None:
        if trouble != self._trouble:
            self._trouble = trouble
            self._stale.set()


def _in_background(work: Callable[[], None]) -> None:
    threading.Thread(target=work, daemon=True).start()
