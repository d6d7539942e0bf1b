"""The [webhooks] table, and a table under it for each route."""

import ipaddress
import re

from msgspec import Struct

from craftd.config import values as v
from craftd.config.frontmatter import Value
from craftd.config.section import Section
from craftd.config.table import Key, Table
from craftd.core.errors import CraftError

RATE = 60  # requests a minute
GITHUB_RATE = 600  # GitHub does not send a refused delivery again, and much of what it sends starts nothing


class Route(Struct, frozen=True, kw_only=True):
    """With no task and no thread, it takes GitHub's events for every task that names them."""

    token: str = ""  # the name of a secret, as is `signature`
    signature: str = ""
    task: str = ""
    thread: str = ""
    rate: int = 0

    @property
    def secret(self) -> str:
        return self.token or self.signature

    @property
    def is_githubs(self) -> bool:
        return not (self.task or self.thread)

    @property
    def per_minute(self) -> int:
        return self.rate or (GITHUB_RATE if self.is_githubs else RATE)


class Webhooks(Struct, frozen=True, kw_only=True):
    routes: dict[str, Route]
    host: str = "127.0.0.1"
    port: int = 8765
    timeout: float = 10.0  # seconds that a sender gets for one request

    @property
    def secrets(self) -> tuple[str, ...]:
        return tuple(it.secret for it in self.routes.values())


def _host(value: Value) -> str:
    text = v.TEXT.parse(value)
    try:
        return str(ipaddress.ip_address("127.0.0.1" if text == "localhost" else text))
    except ValueError:
        raise CraftError(f"`{text}` is not an IP address.", 'Write it like "127.0.0.1".') from None


def _port(value: Value) -> int:
    if not re.fullmatch(r"[0-9]{1,5}", text := v.TEXT.parse(value)) or int(text) > 65535:
        raise CraftError(f"`{text}` is not a port.", "Give a number up to 65535, or 0 for any free one.")
    return int(text)


_LISTENER = Table(
    [
        Key("host", v.Kind(_host, {}), mistakes=("listen", "bind", "address")),
        Key("port", v.Kind(_port, {})),
        Key("timeout", v.TIME_LIMIT),
    ]
)
_ROUTE = Table(
    [
        Key("token", v.SECRET_NAME, mistakes=("bearer",)),
        Key("signature", v.SECRET_NAME, mistakes=("secret", "hmac")),
        Key("task", v.TEXT),
        Key("thread", v.TEXT, mistakes=("goal",)),
        Key("rate", v.count(1)),
    ]
)


def read(section: Section) -> Webhooks | None:
    tables = section.take("routes")
    routes = {it.name: route for it in (tables.each() if tables else ()) if (route := _route(it))}
    given = section.read(_LISTENER)
    if not (tables and tables.items):
        section.refuse("[webhooks] has no route. Add one under [webhooks.routes.NAME].")
    return Webhooks(routes=routes, **given) if routes and given is not None else None


def _route(section: Section) -> Route | None:
    if (given := section.read(_ROUTE)) is None:
        return None
    if fault := _fault(section.name, route := Route(**given)):
        section.refuse(f"The route `{section.name}` {fault}")
    return None if fault else route


def _fault(name: str, route: Route) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]+", name):
        return "needs a name that fits in a URL. Use letters, digits, - and _."
    if not route.secret:
        return 'would be open to anyone. Name a secret in `token` or `signature`, like token = "HOOK_TOKEN".'
    if route.token and route.signature:
        return "has both `token` and `signature`. Keep the one that its sender uses."
    if route.task and route.thread:
        return "has both `task` and `thread`. Keep one, or give the task a `thread` in its own file."
    if route.token and route.is_githubs:
        return "leads nowhere. Give it a `task` or a `thread`, or use `signature` for GitHub's events."
    return ""
