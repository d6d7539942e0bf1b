"""The [github] table."""

from urllib.parse import urlsplit

from msgspec import Struct

from craftd.config import values as v
from craftd.config.frontmatter import Value
from craftd.config.section import Section
from craftd.config.table import Key, Table
from craftd.core.errors import CraftError

LOOPBACK = ("localhost", "127.0.0.1", "::1")


class GitHub(Struct, frozen=True, kw_only=True):
    token: str = "GITHUB_TOKEN"  # the name of a secret
    api_url: str = "https://api.github.com"
    poll: float = 60.0  # seconds between looks at whatever is followed

    @property
    def web_url(self) -> str:
        """Where the repositories are. An Enterprise Server has its API under a path of the same host."""
        url = urlsplit(self.api_url)
        return f"{url.scheme}://{url.netloc if url.path else url.netloc.removeprefix('api.')}"


def _api_url(value: Value) -> str:
    remedy = 'Write it like "https://github.example.com/api/v3".'
    try:
        url = urlsplit(v.TEXT.parse(value).rstrip("/"))
        usable = url.hostname and url.port != 0 and not (url.username or url.query or url.fragment)
    except ValueError:
        usable = False
    if not usable:
        raise CraftError("This is not the address of an API.", remedy)
    if url.scheme != "https" and (url.scheme != "http" or url.hostname not in LOOPBACK):
        raise CraftError("The token is only sent over https.", remedy)
    return url.geturl()


_TABLE = Table(
    [
        Key("token", v.SECRET_NAME, mistakes=("secret", "key")),
        Key("api_url", v.Kind(_api_url, {}), mistakes=("url", "host", "base_url")),
        Key("poll", v.TIME_LIMIT),
    ]
)


def read(section: Section) -> GitHub | None:
    given = section.read(_TABLE)
    return None if given is None else GitHub(**given)
