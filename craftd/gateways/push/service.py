"""What differs between the services that are posted to."""

from typing import Any, Protocol

import httpx

from craftd.config.connections.address import LOOPBACK
from craftd.core.errors import CraftError


class Service(Protocol):
    name: str
    url: httpx.URL
    headers: dict[str, str]  # never any of a message's text
    pause: float  # the least seconds between posts

    def payload(self, title: str, text: str, *, urgent: bool) -> dict[str, Any] | None:
        """None if the text is too long."""

    def took(self, response: httpx.Response) -> bool:
        """Whether a success came from the service, and not from a sign-in page or a mistaken URL."""

    def blames_url(self, response: httpx.Response) -> bool:
        """Whether a 400 is about where the message was sent, and so would meet every message."""

    def complaint(self, response: httpx.Response) -> str:
        """The service's own words for an error. Any other page may repeat the URL, so it is not quoted."""


def address(name: str, secret: str) -> httpx.URL:
    remedy = f"Store the whole URL, from https:// on, with `craftd secret set {name}`."
    try:
        url = httpx.URL(secret.strip())
        usable = url.host and url.scheme in ("http", "https") and (url.port or 0) in range(65536)
    except (httpx.InvalidURL, ValueError):
        usable = False
    if not usable:
        raise CraftError(f"The secret {name} is not a URL.", remedy)
    if url.scheme != "https" and url.host not in LOOPBACK:
        raise CraftError(f"The URL in {name} is not https, so anyone on the way could read it.", remedy)
    return url
