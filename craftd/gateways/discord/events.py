"""The fields of Discord's events that craftd reads, and what they mean."""

from msgspec import Struct

from craftd.gateways.chat.transport import Incoming

EPOCH = 1_420_070_400_000  # an id's high bits count the milliseconds since this
WRITTEN = (0, 19)  # the types of a plain message and of a reply, as against a pin or a call
PRESS = 3


def time_of(snowflake: int) -> float:
    return ((snowflake >> 22) + EPOCH) / 1000


def snowflake_at(instant: float) -> int:
    return (round(instant * 1000) - EPOCH) << 22


class Thing(Struct):
    id: int


class User(Struct):
    id: int
    username: str = ""
    bot: bool = False


class Reference(Struct):
    message_id: int = 0


class Message(Struct):
    id: int
    channel_id: int
    author: User
    type: int = 0
    content: str = ""
    guild_id: int | None = None
    message_reference: Reference | None = None

    def incoming(self) -> Incoming | None:
        if self.author.bot or self.guild_id or self.type not in WRITTEN:
            return None
        replied = f"{self.channel_id}/{self.message_reference.message_id}" if self.message_reference else ""
        author = self.author
        return Incoming(
            str(self.id), author.id, author.username, time_of(self.id), True, self.content, replied
        )


class GuildMember(Struct):
    user: User


class Component(Struct):
    custom_id: str = ""


class Interaction(Struct):
    id: int
    type: int
    token: str
    user: User | None = None
    member: GuildMember | None = None  # in place of `user`, on a server
    message: Message | None = None
    data: Component | None = None

    def incoming(self) -> Incoming | None:
        user = self.member.user if self.member else self.user
        if not (self.type == PRESS and user and self.message and self.data):
            return None
        return Incoming(
            str(self.id),
            user.id,
            user.username,
            time_of(self.id),
            post=f"{self.message.channel_id}/{self.message.id}",
            button=self.data.custom_id,
            receipt=f"{self.id}/{self.token}",
        )
