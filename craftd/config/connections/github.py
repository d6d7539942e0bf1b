"""The [github] table."""

from urllib.parse import urlsplit

from msgspec import Struct

from craftd.config import values as v
from craftd.config.connections.address import api_url
from craftd.config.section import Section
from craftd.config.table import Key, Table


class GitHub(Struct, frozen=True, kw_only=True):
    token: str = "GITHUB_TOKEN"  # the name of a secret
    api_url: str = "https://api.github.com"
    poll: float = 60.0  # seconds between looks at whatever is followed

    @property
    def secrets(self) -> tuple[str, ...]:
        return (self.token,)

    @property
    def web_url(self) -> str:
        """Where the repositories are. An Enterprise Server has its API under a path of the same host."""
        url = urlsplit(self.api_url)
        return f"{url.scheme}://{url.netloc if url.path else url.netloc.removeprefix('api.')}"


_TABLE = Table(
    [
        Key("token", v.SECRET_NAME, mistakes=("secret", "key")),
        Key("api_url", api_url("https://github.example.com/api/v3"), mistakes=("url", "host", "base_url")),
        Key("poll", v.TIME_LIMIT),
    ]
)


def read(section: Section) -> GitHub | None:
    given = section.read(_TABLE)
    return None if given is None else GitHub(**given)
