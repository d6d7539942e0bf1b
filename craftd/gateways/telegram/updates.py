"""The fields of Telegram's updates that craftd reads, and what they mean."""

import re
import time
from typing import Any

from msgspec import Struct, field

from craftd.gateways.chat.transport import Incoming


class User(Struct):
    id: int
    is_bot: bool = False
    first_name: str = ""
    username: str = ""

    @property
    def name(self) -> str:
        return f"{self.first_name} (@{self.username})" if self.username else self.first_name


class Chat(Struct):
    id: int
    type: str


class Message(Struct):
    message_id: int
    chat: Chat
    date: int
    sender: User | None = field(name="from", default=None)
    text: str = ""
    reply_to_message: "Message | None" = None
    forward_origin: Any = None


class Press(Struct):
    id: str
    sender: User = field(name="from")
    message: Message | None = None
    data: str = ""


class Update(Struct):
    message: Message | None = None
    callback_query: Press | None = None


def post_id(bot: str, message: Message | None) -> str:
    return f"{bot}:{message.chat.id}:{message.message_id}" if message else ""


def incoming(update: Update, bot: str, username: str) -> Incoming | None:
    if press := update.callback_query:
        return Incoming(
            press.id,
            press.sender.id,
            press.sender.name,
            time.time(),  # a press carries no time
            post=post_id(bot, press.message),
            button=press.data,
            receipt=press.id,
        )
    if not (message := update.message) or not message.sender or message.sender.is_bot:
        return None
    # A forwarded message is someone else's words.
    text = "" if message.forward_origin else message.text
    text, addressed = re.subn(rf"(?i)^(/\w+)@{re.escape(username)}(?!\w)", r"\1", text)
    private = message.chat.type == "private"
    if not (private or addressed):
        return None
    sender, replied = message.sender, post_id(bot, message.reply_to_message)
    return Incoming(post_id(bot, message), sender.id, sender.name, message.date, private, text, replied)
