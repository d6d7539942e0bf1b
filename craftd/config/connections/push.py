"""The [push.NAME] tables: where notifications are posted."""

import re

from msgspec import Struct

from craftd.config import values as v
from craftd.config.section import Section
from craftd.config.table import Key, Table

# Each service, which is also its module in `gateways.push`, and the secret that holds its URL by default.
SERVICES = {"ntfy": "NTFY_URL", "slack": "SLACK_WEBHOOK_URL"}


class Target(Struct, frozen=True, kw_only=True):
    name: str
    service: str
    url: str  # the name of a secret, since whoever has the URL can post there, or read
    token: str = ""  # the name of a secret
    titles_only: bool = False

    @property
    def channel(self) -> str:
        return f"push.{self.name}"


class Push(Struct, frozen=True):
    targets: tuple[Target, ...]

    @property
    def secrets(self) -> tuple[str, ...]:
        return tuple(name for it in self.targets for name in (it.url, it.token) if name)

    @property
    def channels(self) -> tuple[str, ...]:
        return tuple(it.channel for it in self.targets)


_TABLE = Table(
    [
        Key("service", v.Kind(lambda value: v.TEXT.parse(value).lower(), {}), mistakes=("kind", "type")),
        Key("url", v.SECRET_NAME, mistakes=("webhook", "webhook_url", "topic", "server")),
        Key("token", v.SECRET_NAME, mistakes=("secret", "password")),
        Key("titles_only", v.FLAG),
    ]
)


def read(section: Section) -> Push | None:
    if not section.items:
        section.refuse("[push] names no target. Start one with a line such as [push.ntfy].")
    targets = tuple(filter(None, map(_target, section.each())))
    return Push(targets) if targets else None


def _target(section: Section) -> Target | None:
    if (given := section.read(_TABLE)) is None:
        return None
    service = given.pop("service", section.name.lower())
    if not re.fullmatch(r"[\w-]{1,40}", section.name):
        section.refuse("A target's name takes letters, digits and hyphens. Write it like [push.phone].")
    elif service not in SERVICES:
        section.refuse(f"Target `{section.name}` needs a `service`. Set it to {' or '.join(SERVICES)}.")
    elif service == "slack" and "token" in given:
        section.refuse("A Slack webhook has no token but its URL. Remove the line.", "token")
    else:
        return Target(name=section.name, service=service, **{"url": SERVICES[service], **given})
    return None
