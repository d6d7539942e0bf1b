"""One target as a channel: post a message, and tell a fault of the message from one of the target."""

import asyncio
from collections.abc import Callable, Iterator
from typing import Any

import httpx
import msgspec

from craftd.config.connections.push import Target
from craftd.core.backoff import backoff
from craftd.core.signal import Signal
from craftd.gateways.connections import State
from craftd.gateways.notifications.channel import Message, Refused, Unreachable
from craftd.gateways.push.service import Service
from craftd.system.clock import since_boot
from craftd.system.http import http_client, retry_after

# In seconds:
TIMEOUT = 20.0
LONGEST_LIMIT = 86_400.0
# In multiples of `retry_delay`:
FIRST_WAIT, LONGEST_WAIT, BARRED_WAIT = 1 / 6, 10, 120

OPTIONS = 10  # of a question
_BAD_MESSAGE = (400, 413, 422)


class Webhook:
    def __init__(
        self, target: Target, service: Service, delay: float, report: Callable[[Target, State, str], None]
    ) -> None:
        self.name = target.channel
        self.appeared = Signal[[]]()
        self._target = target
        self._service = service
        self._delay = delay
        self._report = report
        self._http = http_client(timeout=None)
        self._failures = 0  # in a row
        self._held = 0.0, ""  # until when, and why
        self._posted = -service.pause

    async def send(self, message: Message) -> None:
        until, why = self._held
        if (left := until - since_boot()) > 0:
            raise Unreachable(why, left)
        await asyncio.sleep(self._posted + self._service.pause - since_boot())
        self._judge(await self._post(self._payload(message)))

    def retract(self, key: str) -> None:
        """A post cannot be taken back."""

    async def close(self) -> None:
        await self._http.aclose()

    def _payload(self, message: Message) -> dict[str, Any]:
        texts = [""] if self._target.titles_only else _shorter_and_shorter(message)
        payloads = (self._service.payload(message.title, it, urgent=message.asks) for it in texts)
        return next(filter(None, payloads))

    async def _post(self, payload: dict[str, Any]) -> httpx.Response:
        service, headers = self._service, {"content-type": "application/json", **self._service.headers}
        try:
            async with asyncio.timeout(TIMEOUT):
                return await self._http.post(
                    service.url, content=msgspec.json.encode(payload), headers=headers
                )
        except (httpx.HTTPError, TimeoutError) as error:
            # The error's own words may hold the URL.
            kind = "its certificate is not trusted" if "CERTIFICATE" in str(error) else type(error).__name__
            raise self._away("degraded", f"{service.name} is out of reach ({kind})", self._longer()) from None
        finally:
            self._posted = since_boot()

    def _judge(self, response: httpx.Response) -> None:
        service, status = self._service, response.status_code
        if response.is_success and service.took(response):
            self._failures = 0
            return self._report(self._target, "connected", "")
        why = f"{service.name} answered {status} {service.complaint(response)}".strip()
        if status in _BAD_MESSAGE and not service.blames_url(response):
            self._report(self._target, "degraded", why)
            raise Refused(why, for_good=True)
        if status in (408, 429) or response.is_server_error:
            state: State = "degraded"
            wait = retry_after(response, LONGEST_LIMIT) or self._longer()
        else:
            # The messages are kept. A new URL or token starts the connection again, and sends them at once.
            why = f"the answer is not {service.name}'s" if response.is_success else why
            secrets = " and ".join(filter(None, [self._target.url, self._target.token]))
            state, why, wait = "failed", f"{why}. Check {secrets}", BARRED_WAIT * self._delay
        self._held = since_boot() + wait, why
        raise self._away(state, why, wait)

    def _away(self, state: State, why: str, wait: float) -> Unreachable:
        self._report(self._target, state, why)
        return Unreachable(why, wait)

    def _longer(self) -> float:
        self._failures += 1
        return backoff(FIRST_WAIT * self._delay, self._failures - 1, LONGEST_WAIT * self._delay)


def _shorter_and_shorter(message: Message) -> Iterator[str]:
    """All of the text, then its excerpt, then less. With no buttons, a question says how to answer."""
    options = [it.label for it in message.buttons if it.act == "answer"][:OPTIONS]
    ending = [f"{number}. {label}" for number, label in enumerate(options, 1)]
    if message.run:
        ending.append(f"craftd answer {message.run} ..." if message.asks else f"craftd show {message.run}")
    cuts = (f"{message.body[:length]}…" for length in (700, 200))
    yield from ("\n".join([text, *ending]).strip() for text in (message.text, message.body, *cuts))
    yield ""
