"""The address of an API that is sent a token."""

from urllib.parse import urlsplit

from craftd.config import values as v
from craftd.config.frontmatter import Value
from craftd.core.errors import CraftError

LOOPBACK = ("localhost", "127.0.0.1", "::1")


def api_url(example: str) -> v.Kind:
    return v.Kind(lambda value: _parse(value, f'Write it like "{example}".'), {})


def _parse(value: Value, remedy: str) -> str:
    try:
        url = urlsplit(v.TEXT.parse(value).rstrip("/"))
        usable = url.hostname and url.port != 0 and not (url.username or url.query or url.fragment)
    except ValueError:
        usable = False
    if not usable:
        raise CraftError("This is not the address of an API.", remedy)
    if url.scheme != "https" and (url.scheme != "http" or url.hostname not in LOOPBACK):
        raise CraftError("The token is only sent over https.", remedy)
    return str(url.geturl())
