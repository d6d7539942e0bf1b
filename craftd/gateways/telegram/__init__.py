"""Telegram's Bot API, by long polling."""

import asyncio
import html
import re
import time
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from craftd.config.connections.bot import Bot
from craftd.gateways.chat import converse
from craftd.gateways.chat.commands import LOOKING
from craftd.gateways.chat.markup import Dialect, Span
from craftd.gateways.chat.transport import BadMarkup, Listener, Outgoing
from craftd.gateways.chat.web import Web
from craftd.gateways.connections import Link
from craftd.gateways.telegram.updates import Message, Update, User, incoming, post_id

# In seconds:
POLL = 50  # the longest that Telegram holds one
FIRST_POLL = 2  # only a poll that has ended shows that nobody else is polling
BURST = 10  # messages to one chat, after which Telegram asks for one a second

_TAGS = {"bold": "b", "code": "code", "block": "pre"}
# Telegram makes links of @names and /commands, but not inside code. Those that only look are safe to tap.
_LIVE = re.compile(
    r"https?://\S+"
    rf"|(?<!\w)((?:@|(?<!/)(?<!&lt;)/(?!(?:{'|'.join(LOOKING)})(?![\w/@])))\w+(?:[@/.-]+\w+)*)"
)
_MARKUP_REFUSED = re.compile("entit(y|ies)", re.IGNORECASE)


async def serve(link: Link, settings: Bot) -> None:
    await converse(link, settings, Telegram)


def mark_up(span: Span) -> str:
    text = html.escape(span.text, quote=False)
    if span.style == "plain" or (span.style == "bold" and _LIVE.search(text)):
        return _LIVE.sub(lambda it: f"<code>{it[1]}</code>" if it[1] else it[0], text)
    return f"<{_TAGS[span.style]}>{text}</{_TAGS[span.style]}>"


class _Parameters(Struct):
    retry_after: float | None = None


class _Reply(Struct):
    ok: bool
    result: Any = None
    description: str = ""
    parameters: _Parameters | None = None


class Telegram:
    dialect = Dialect(4096, mark_up)

    def __init__(self, web: Web) -> None:
        self._web = web
        self._bot = web.token.partition(":")[0]  # its public id. Another bot numbers its messages anew
        self._booked: dict[int, float] = {}  # by chat: until when its one message a second is used up

    async def listen(self, listener: Listener, connected: Callable[[str], None]) -> None:
        me = self._web.read(await self._call("getMe", {}, lane="poll"), User)
        confirm: dict[str, int] = {}
        lasts = FIRST_POLL
        while True:
            poll = {**confirm, "timeout": lasts, "allowed_updates": ["message", "callback_query"]}
            result = await self._call("getUpdates", poll, lane="poll", lasts=lasts)
            connected(f"@{me.username}")
            # No offset is kept: after a quiet week the ids start anew, and may start below it.
            confirm, lasts = {}, POLL
            for data in self._web.read(result, list[dict[str, Any]]):
                update = self._web.read_event(data, Update)
                if update and (heard := incoming(update, self._bot, me.username)):
                    await listener.hear(heard)
                confirm = {"offset": data["update_id"] + 1}

    async def send(self, user: int, message: Outgoing) -> str:
        body: dict[str, Any] = {"chat_id": user, "text": message.text}
        body["link_preview_options"] = {"is_disabled": True}
        if message.marked:
            body["parse_mode"] = "HTML"
        if message.buttons:
            rows = [[{"text": label, "callback_data": str(n)}] for n, label in enumerate(message.buttons)]
            body["reply_markup"] = {"inline_keyboard": rows}
        await asyncio.sleep(self._booked.get(user, 0) - time.monotonic() - BURST + 1)
        sent = self._web.read(await self._call("sendMessage", body), Message)
        self._booked[user] = max(self._booked.get(user, 0), time.monotonic()) + 1
        return post_id(self._bot, sent)

    async def remove_buttons(self, post: str) -> None:
        bot, chat, message = post.split(":")
        if bot == self._bot:
            await self._call("editMessageReplyMarkup", {"chat_id": int(chat), "message_id": int(message)})

    async def acknowledge(self, receipt: str) -> None:
        await self._call("answerCallbackQuery", {"callback_query_id": receipt})

    async def _call(self, method: str, body: dict[str, Any], *, lane: str = "send", lasts: float = 0) -> Any:
        web = self._web
        response = await web.request("POST", f"/bot{web.token}/{method}", body, lane=lane, lasts=lasts)
        status = response.status_code
        is_json = "json" in response.headers.get("content-type", "")  # a proxy's error page is not
        reply = web.read(response.content, _Reply) if is_json else _Reply(ok=False)
        if reply.ok:
            return reply.result
        if status == 429:
            raise web.limit(lane, reply.parameters.retry_after if reply.parameters else None)
        if status in (401, 404) and is_json:
            raise web.barred()
        if status == 400 and _MARKUP_REFUSED.search(reply.description):
            raise BadMarkup(str(web.refusal(status, reply.description)), for_good=True)
        hint = "Another program uses this bot, and each needs its own. " if status == 409 else ""
        raise web.refusal(status, hint + reply.description)
