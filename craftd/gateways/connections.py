"""Keep a connection open for each outside service that the user's config names. The rest is never loaded."""

import asyncio
import importlib
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Literal

from craftd.core.backoff import backoff
from craftd.core.errors import CraftError
from craftd.gateways.site import Site
from craftd.rpc.server import Method

log = logging.getLogger(__name__)

State = Literal["connecting", "connected", "degraded", "failed"]
LONGEST_WAIT = 600.0


class Link:
    """One connection's state, as `status` shows it."""

    def __init__(self, name: str, site: Site, methods: Mapping[str, Method]) -> None:
        self.name = name
        self.site = site
        self.methods = methods  # the socket's, so that a remote request does just what a local one would
        self.state: State = "connecting"
        self.detail = ""
        self.since = time.time()

    def report(self, state: State, detail: str = "") -> None:
        if state != self.state:
            self.since = time.time()
        detail = self.site.engine.profile.redactor().text(detail)
        if state in ("degraded", "failed") and (state, detail) != (self.state, self.detail):
            log.warning("%s is %s: %s", self.name, state, detail)
        self.state, self.detail = state, detail

    def secret(self, name: str) -> str:
        if value := self.site.engine.profile.secrets.get(name):
            return value
        raise CraftError(f"The secret {name} is not set.", f"Store it with `craftd secret set {name}`.")


# A gateway's `serve` runs until it is cancelled, and is started again if it raises.
Serve = Callable[[Link, Any], Awaitable[None]]


class Connections:
    def __init__(self) -> None:
        self.links: dict[str, Link] = {}
        self._stale = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    def start(self, site: Site, methods: Mapping[str, Method]) -> None:
        def on_hint(paths: set[str]) -> None:
            if paths & {"", "config.toml", "secrets"}:
                self._stale.set()

        site.watcher.watch(site.engine.paths.config, lambda path: not path, on_hint)
        site.engine.profile.changed.connect(self._stale.set)
        self._task = asyncio.create_task(self._follow(site, methods))

    async def close(self) -> None:
        if self._task:
            await _end(self._task)

    async def _follow(self, site: Site, methods: Mapping[str, Method]) -> None:
        running: dict[str, tuple[object, asyncio.Task[None]]] = {}
        try:
            while True:
                profile = site.engine.profile
                wanted = {
                    name: (it, [profile.secrets.get(secret) for secret in it.secrets])
                    for name, it in profile.settings.connections.items()
                }
                self._stale.clear()
                for name in [name for name, (terms, _) in running.items() if terms != wanted.get(name)]:
                    await _end(running.pop(name)[1])
                    del self.links[name]
                for name in wanted.keys() - running.keys():
                    link = self.links[name] = Link(name, site, methods)
                    running[name] = wanted[name], asyncio.create_task(_keep(link, wanted[name][0]))
                await self._stale.wait()
        finally:
            await asyncio.gather(*(_end(task) for _, task in running.values()))


async def _keep(link: Link, settings: object) -> None:
    failures = 0
    while True:
        began = time.monotonic()
        try:
            serve: Serve = importlib.import_module(f"craftd.gateways.{link.name}").serve
            await serve(link, settings)
        except (CraftError, OSError) as error:
            link.report("failed", str(error))
        except Exception as error:
            log.exception("The %s connection met a bug", link.name)
            link.report("failed", f"craftd met a bug: {error!r}")
        if time.monotonic() - began > LONGEST_WAIT:  # it was steady
            failures = 0
        await asyncio.sleep(
            backoff(link.site.engine.profile.settings.reconnect_delay, failures, LONGEST_WAIT)
        )
        failures += 1


async def _end(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.wait([task])
