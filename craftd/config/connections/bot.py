"""What the tables of all chat services hold."""

import re

from msgspec import Struct

from craftd.config import values as v
from craftd.config.connections.address import api_url
from craftd.config.frontmatter import Value
from craftd.config.section import Section
from craftd.config.table import Key, Table
from craftd.core.errors import CraftError


class Bot(Struct, frozen=True, kw_only=True):
    token: str  # the name of a secret
    api_url: str
    users: tuple[int, ...] = ()  # approved without pairing

    @property
    def secrets(self) -> tuple[str, ...]:
        return (self.token,)


def _users(value: Value) -> tuple[int, ...]:
    words = v.WORDS.parse(value)
    for word in words:
        if not re.fullmatch(r"[1-9][0-9]{0,18}", word):
            raise CraftError(f"`{word}` is not a user's numeric id.", "`craftd chat pair` finds it for you.")
    return tuple(map(int, words))


_TABLE = Table(
    [
        Key("token", v.SECRET_NAME, mistakes=("secret", "key", "bot_token")),
        Key("users", v.Kind(_users, {}), mistakes=("allow", "allowlist", "allowed_users", "chat_id")),
        Key("api_url", api_url("https://api.telegram.org"), mistakes=("url", "host", "base_url")),
    ]
)


def read_bot(section: Section, **defaults: str) -> Bot | None:
    given = section.read(_TABLE)
    return None if given is None else Bot(**{**defaults, **given})
