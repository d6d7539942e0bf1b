"""One member's private chat: the channel for their notifications, and for the answers to what they send."""

import asyncio
import hashlib
import logging
import os
import time
from collections.abc import Awaitable, Callable
from functools import partial

from msgspec import structs

from craftd.core.chat import Mark, Member, Post
from craftd.core.signal import Signal
from craftd.engine.job import Engine
from craftd.gateways.chat.markup import Part, split
from craftd.gateways.chat.transport import BadMarkup, Outgoing, Transport, if_possible
from craftd.gateways.notifications.channel import Message, Refused, Unreachable
from craftd.gateways.notifications.wording import Wording
from craftd.store.database import LedgerError

log = logging.getLogger(__name__)

POSTS = 2_000  # the latest, which can be replied to
RETRACTED = 50  # how far back buttons are taken off; older ones say that they are out of date
ANSWER_ATTEMPTS = 8


class Line:
    def __init__(self, engine: Engine, transport: Transport, member: Member) -> None:
        self.name = member.channel
        self.appeared = Signal[[]]()
        self._engine = engine
        self._ledger = engine.ledger
        self._transport = transport
        self._user = member.user
        self._speaking = asyncio.Lock()  # so that two messages' parts do not mix
        self._errands = asyncio.Queue[Callable[[], Awaitable[None]]]()

    async def send(self, message: Message) -> None:
        buttons = tuple(it for it in message.buttons if it.act != "open")  # the dashboard is on loopback
        post = Post(
            key=message.key,
            run=message.run,
            thread=message.thread,
            deadline=message.deadline,
            buttons=buttons,
        )
        # A label may have been cut short, and a number is quicker to type.
        options = [f"{n}. {it.text}" for n, it in enumerate(buttons, 1) if it.act == "answer"]
        hint = ["Reply to this message to answer."] if message.asks else []
        text = "\n".join([message.text, *map(Wording(self._engine).tamed, options), *hint])
        await self._say(message.id, message.title, text, post)

    def answer(self, text: str, post: Post) -> None:
        """Answers are not stored: after a restart they would be out of date."""
        text = Wording(self._engine).tamed(text)
        self._errands.put_nowait(partial(self._say, os.urandom(8).hex(), "", text, post))

    def post(self, id: str) -> Post | None:
        return self._ledger.posts.get((self.name, id))

    def disarm(self, post: Post) -> None:
        self._ledger.posts.put(structs.replace(post, buttons=()))
        self._errands.put_nowait(lambda: if_possible(self._transport.remove_buttons(post.id)))

    def retract(self, key: str) -> None:
        async def take_off(post: Post) -> None:
            if (current := self.post(post.id)) and current.buttons:
                self.disarm(current)

        for post in self._ledger.posts.latest(RETRACTED, self.name):
            if post.key == key and post.buttons:
                self._errands.put_nowait(partial(take_off, post))

    async def close(self) -> None:
        pass

    async def run_errands(self) -> None:
        """Apart from listening, which must not wait for a rate limit."""
        while True:
            try:
                await self._insist(await self._errands.get())
            except (Unreachable, Refused, LedgerError) as error:
                log.warning("An answer to %s was not delivered: %s", self.name, error)

    async def _insist(self, errand: Callable[[], Awaitable[None]]) -> None:
        pause = self._engine.profile.settings.reconnect_delay
        for _ in range(ANSWER_ATTEMPTS - 1):
            try:
                return await errand()
            except Unreachable as why:
                await asyncio.sleep(why.retry_in or pause)
            except Refused as refusal:
                if refusal.for_good:
                    raise
                await asyncio.sleep(pause)
        return await errand()

    async def _say(self, id: str, title: str, text: str, post: Post) -> None:
        """Send the parts that an earlier attempt did not. The last has the buttons."""
        ledger, shelf = self._ledger, f"to {self.name}"
        parts = split(title, text, self._transport.dialect)
        async with self._speaking:
            for number, part in enumerate(parts, 1):
                name = hashlib.sha256(f"{id} {number} {part.plain}".encode()).hexdigest()[:24]
                if ledger.marks.get((shelf, name)):
                    continue
                buttons = post.buttons if number == len(parts) else ()
                sent = await self._send_part(name, part, [it.label.strip() or "…" for it in buttons])
                with ledger.transaction():
                    ledger.marks.put(Mark(shelf, name, time.time()))
                    ledger.marks.trim(POSTS, shelf)
                    ledger.posts.put(structs.replace(post, channel=self.name, id=sent, buttons=buttons))
                    ledger.posts.trim(POSTS, self.name)

    async def _send_part(self, id: str, part: Part, labels: list[str]) -> str:
        if self.name not in self._engine.inbox.outbox.channels:
            raise Refused("they have been removed", for_good=True)
        try:
            return await self._transport.send(self._user, Outgoing(id, part.marked, True, labels))
        except BadMarkup:
            return await self._transport.send(self._user, Outgoing(id, part.plain, False, labels))
