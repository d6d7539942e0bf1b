"""Those who are not approved. They are logged, and hear nothing unless they bring a pairing code."""

import logging
import os
import time

from craftd.gateways.chat.commands import parse
from craftd.gateways.chat.transport import Incoming, Outgoing, Transport, if_possible
from craftd.gateways.connections import Link

log = logging.getLogger(__name__)

LOGGED = 20  # attempts an hour


class Strangers:
    def __init__(self, link: Link, transport: Transport) -> None:
        self._link = link
        self._transport = transport
        self._since, self._attempts = time.monotonic(), 0

    async def hear(self, it: Incoming) -> None:
        name, code = parse(it.text)
        claim = self._link.methods["chat.claim"]
        if name in ("pair", "start") and it.private and await claim(code, self._link.name, it.user, it.name):
            text = f"Now confirm it on the machine. Your id is {it.user}."
            await if_possible(self._transport.send(it.user, Outgoing(os.urandom(8).hex(), text, False)))
        else:
            self._log(it)

    def _log(self, it: Incoming) -> None:
        """Nothing that they wrote, not even their name, goes into the log."""
        if time.monotonic() - self._since > 3600:
            self._since, self._attempts = time.monotonic(), 0
        self._attempts += 1
        if self._attempts <= LOGGED:
            what = "a button press" if it.button is not None else "a message"
            last = " No more are logged this hour." if self._attempts == LOGGED else ""
            log.warning(
                "Ignored %s from %s user %d, who is not approved.%s", what, self._link.name, it.user, last
            )
