"""A bot's HTTP requests. They keep out of rate limits, and keep the token out of errors."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import httpx
import msgspec

from craftd.config.connections.bot import Bot
from craftd.core.text import head
from craftd.gateways.chat.transport import Barred
from craftd.gateways.connections import Link
from craftd.gateways.notifications.channel import Refused, Unreachable
from craftd.store.output import Redactor
from craftd.system.clock import Alarm, since_boot
from craftd.system.http import http_client, token_in

log = logging.getLogger(__name__)

T = TypeVar("T")

# In seconds:
TIMEOUT = 20.0
SHORT_WAIT = 2.0  # a longer one is left to the caller, and shows in `status`


class Web:
    def __init__(self, link: Link, settings: Bot) -> None:
        self.token = token_in(settings.token, link.secret(settings.token), alphabet=r"\w:.-")
        self._store_it = f"Store the bot's token with `craftd secret set {settings.token}`."
        self._service = link.name.title()
        self._url = settings.api_url
        self._pause = link.site.engine.profile.settings.retry_delay / 2
        self._redactor = Redactor([self.token, self.token.rpartition(":")[2]])
        self._held: dict[str, float] = {}  # until when, by lane. "" holds them all
        self._http = http_client(timeout=None)

    async def aclose(self) -> None:
        await self._http.aclose()

    async def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        lane: str,
        headers: Mapping[str, str] | None = None,
        lasts: float = 0,
    ) -> httpx.Response:
        """`lane` names the rate limit that it counts against, and `lasts` how long the server may hold it."""
        while (wait := max(self._held.get(it, 0) for it in ("", lane)) - since_boot()) > 0:
            if wait > SHORT_WAIT:
                raise self._limited(wait)
            await asyncio.sleep(wait)
        try:
            async with patience(lasts + TIMEOUT):
                return await self._http.request(method, self._url + path, json=body, headers=headers)
        except (httpx.HTTPError, TimeoutError) as error:
            raise self.lost(error) from None

    def hold(self, lane: str, seconds: float) -> None:
        self._held[lane] = max(self._held.get(lane, 0), since_boot() + seconds)

    def limit(self, lane: str, seconds: float | None) -> Unreachable:
        self.hold(lane, seconds := seconds or self._pause)
        return self._limited(seconds)

    def lost(self, error: Exception) -> Unreachable:
        why = "no answer in time" if isinstance(error, TimeoutError) else str(error) or type(error).__name__
        return Unreachable(f"the connection to {self._service} failed: {self._tamed(why)}", self._pause)

    def barred(self) -> Barred:
        return Barred(f"{self._service} refuses the token. {self._store_it}", self._pause)

    def refusal(self, status: int, why: str) -> Refused:
        said = f"{self._service} answered {status}" + (f": {self._tamed(why)}" if why else "")
        return Refused(said, for_good=400 <= status < 500)

    def read(self, data: Any, shape: type[T]) -> T:
        """JSON's text, or a value from it."""
        try:
            if isinstance(data, bytes | str):
                return msgspec.json.decode(data, type=shape, strict=False)
            return msgspec.convert(data, shape, strict=False)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise Refused(f"{self._service}'s answer cannot be read: {self._tamed(str(error))}") from None

    def read_event(self, data: Any, shape: type[T]) -> T | None:
        """One that cannot be read would be delivered again for ever, ahead of all others."""
        try:
            return self.read(data, shape)
        except Refused as why:
            log.warning("An event was skipped: %s", why)
            return None

    def _limited(self, seconds: float) -> Unreachable:
        return Unreachable(f"{self._service}'s rate limit is reached", seconds)

    def _tamed(self, text: str) -> str:
        return head(self._redactor.text(text), 200)


@asynccontextmanager
async def patience(seconds: float) -> AsyncIterator[None]:
    """A timeout that runs on while the machine sleeps, so that a dead socket is given up on waking."""
    end = time.time() + seconds

    def look() -> None:
        if time.time() >= end and not timeout.expired():
            timeout.reschedule(0)

    alarm = Alarm(look)
    try:
        async with asyncio.timeout(seconds) as timeout:
            alarm.set(end)
            yield
    finally:
        alarm.close()
