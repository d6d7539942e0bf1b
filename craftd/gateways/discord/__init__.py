"""Discord: direct messages, heard through its gateway and sent through its REST API."""

import re
from collections.abc import Callable
from contextlib import aclosing

from craftd.config.connections.bot import Bot
from craftd.gateways.chat import converse
from craftd.gateways.chat.markup import Dialect, Span
from craftd.gateways.chat.transport import Listener, Outgoing
from craftd.gateways.chat.web import Web
from craftd.gateways.connections import Link
from craftd.gateways.discord.events import Interaction, Message, Thing, snowflake_at
from craftd.gateways.discord.gateway import Gateway
from craftd.gateways.discord.rest import Rest
from craftd.gateways.notifications.channel import Refused

MISSED = 50  # of a chat's latest messages, which are looked at after a gap
SUPPRESS_EMBEDS = 1 << 2
ROW, BUTTON, GREY, PER_ROW = 1, 2, 2, 5
DEFERRED_UPDATE = 6

_SHAPES: dict[str, type[Message | Interaction]] = {
    "MESSAGE_CREATE": Message,
    "INTERACTION_CREATE": Interaction,
}
# A backslash inside an address would break it.
_MARKUP = re.compile(r"https?://[\w./:?=&%#+~-]+|([\\*_~`|<>\[\]#@]|^-)", re.MULTILINE)


async def serve(link: Link, settings: Bot) -> None:
    await converse(link, settings, Discord)


def mark_up(span: Span) -> str:
    if span.style == "block":
        return "```\n" + re.sub("`(?=`)", "`\u200b", span.text) + "\n```"  # nothing else escapes a fence
    if span.style == "code":
        return f"`{span.text}`"
    text = _MARKUP.sub(lambda it: f"\\{it[1]}" if it[1] else it[0], span.text)
    return f"**{text}**" if span.style == "bold" else text


class Discord:
    dialect = Dialect(2000, mark_up)

    def __init__(self, web: Web) -> None:
        self._web = web
        self._rest = Rest(web)
        self._gateway = Gateway(web, self._rest)
        self._chats: dict[int, int] = {}  # by user
        self._name = ""
        self._behind = False

    async def listen(self, listener: Listener, connected: Callable[[str], None]) -> None:
        async with aclosing(self._gateway.events()) as events:
            async for kind, data in events:
                if kind == "READY":
                    self._name, self._behind = data["user"]["username"], True
                if self._behind:
                    await self._catch_up(listener)
                if kind in ("READY", "RESUMED"):
                    connected(self._name)
                event = self._web.read_event(data, _SHAPES[kind]) if kind in _SHAPES else None
                if event and (heard := event.incoming()):
                    await listener.hear(heard)

    async def send(self, user: int, message: Outgoing) -> str:
        buttons = [
            {"type": BUTTON, "style": GREY, "label": label, "custom_id": str(n)}
            for n, label in enumerate(message.buttons)
        ]
        rows = [buttons[n : n + PER_ROW] for n in range(0, len(buttons), PER_ROW)]
        body = {
            "content": message.text,
            "components": [{"type": ROW, "components": row} for row in rows],
            "allowed_mentions": {"parse": []},
            "flags": SUPPRESS_EMBEDS,
            "nonce": message.id,  # so a message whose confirmation was lost is not shown twice
            "enforce_nonce": True,
        }
        chat = await self._chat_with(user)
        sent = self._web.read(await self._rest.call("POST", f"/channels/{chat}/messages", body), Thing)
        return f"{chat}/{sent.id}"

    async def remove_buttons(self, post: str) -> None:
        chat, message = post.split("/")
        await self._rest.call("PATCH", f"/channels/{chat}/messages/{message}", {"components": []})

    async def acknowledge(self, receipt: str) -> None:
        await self._rest.call("POST", f"/interactions/{receipt}/callback", {"type": DEFERRED_UPDATE})

    async def _catch_up(self, listener: Listener) -> None:
        """A new session is not told what was written while there was none."""
        for user, since in listener.heard_until().items():
            try:
                path = f"/channels/{await self._chat_with(user)}/messages?limit={MISSED}"
                latest = self._web.read(await self._rest.call("GET", path), list[Message])
            except Refused as refusal:
                if refusal.for_good:
                    continue  # one closed chat must not keep the others out
                raise
            for message in sorted(latest, key=lambda it: it.id):
                if message.id >= snowflake_at(since) and (heard := message.incoming()):
                    await listener.hear(heard)
        self._behind = False

    async def _chat_with(self, user: int) -> int:
        if user not in self._chats:
            made = await self._rest.call("POST", "/users/@me/channels", {"recipient_id": str(user)})
            self._chats[user] = self._web.read(made, Thing).id
        return self._chats[user]
