"""GitHub's REST API, used by its rules: one request at a time, conditionally, and never during a limit."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from typing import Any, NamedTuple

import httpx
import msgspec

from craftd import __version__
from craftd.config.connections.github import GitHub
from craftd.core.text import Tail
from craftd.gateways.connections import State
from craftd.gateways.github.errors import GitHubError, limit_ends, limited, refusal
from craftd.system.http import http_client, token_in

__all__ = ["Client", "GitHubError", "Page"]

VERSION = "2022-11-28"
WRITE_PAUSE = 1.0
MAX_PAGES = 30
MAX_REDIRECTS = 5
LOG_TAIL = 200_000  # bytes
REMEMBERED = 256  # pages


class Page(NamedTuple):
    data: Any
    etag: str = ""
    next: str = ""  # the next page's URL
    poll_interval: float = 0.0  # the least time that GitHub wants between looks at it
    changed: bool = True  # since this client last asked


class Client:
    def __init__(self, settings: GitHub, token: str, report: Callable[[State, str], None]) -> None:
        self.token = token_in(settings.token, token)
        self._settings = settings
        self._report = report
        self._api = httpx.URL(settings.api_url)
        self._pages: dict[str, Page] = {}
        self._turn = asyncio.Lock()
        self._limited_until, self._limits, self._wrote = 0.0, 0, -WRITE_PAUSE
        headers = {
            "authorization": f"Bearer {self.token}",
            "accept": "application/vnd.github+json",
            "x-github-api-version": VERSION,
            "user-agent": f"craftd/{__version__}",
        }
        self._http = http_client(headers=headers, timeout=30)

    async def __aenter__(self) -> "Client":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._http.aclose()

    async def get(self, path: str, **query: str | int) -> Any:
        return (await self.page(path, **query)).data

    async def page(self, path: str, **query: str | int) -> Page:
        """What has not changed comes from memory, and costs nothing of the rate limit."""
        url = self._url(path).copy_merge_params(query)
        known = self._pages.get(str(url))
        response = await self._send("GET", url, headers={"if-none-match": known.etag} if known else {})
        interval = response.headers.get("x-poll-interval", "")
        links = response.links.get("next", {}).get("url", "")
        if known and response.status_code == 304:
            page = known._replace(changed=False)
        else:
            page = Page(_json(response), response.headers.get("etag", ""), links)
        page = page._replace(poll_interval=float(interval)) if interval.isdecimal() else page
        self._pages.pop(str(url), None)
        if page.etag:
            self._pages[str(url)] = page
        if len(self._pages) > REMEMBERED:
            del self._pages[next(iter(self._pages))]
        return page

    async def pages(self, path: str, **query: str | int) -> AsyncIterator[Page]:
        page = await self.page(path, **{"per_page": 100, **query})
        for _ in range(MAX_PAGES):
            yield page
            if not page.next:
                return
            page = await self.page(page.next)
        raise GitHubError(f"GitHub's list {path} is longer than {MAX_PAGES} pages.", status=413)

    async def all(self, path: str, within: str = "", **query: str | int) -> list[Any]:
        """Every item of a list. Some lists come `within` a field of an object."""
        pages = [page.data async for page in self.pages(path, **query)]
        return [item for data in pages for item in (data[within] if within else data)]

    async def write(self, method: str, path: str, **body: object) -> Any:
        """Never repeated here: after a passing error, it may or may not have taken effect."""
        return _json(await self._send(method, self._url(path), body, writes=True))

    async def query(self, text: str, **variables: object) -> Any:
        """GraphQL, for what REST does not tell."""
        url = httpx.URL(self._settings.api_url.removesuffix("/v3") + "/graphql")
        answer = _json(await self._send("POST", url, {"query": text, "variables": variables}))
        if errors := answer.get("errors"):
            raise GitHubError(f"GitHub refused a query: {errors[0].get('message')}", status=422)
        return answer["data"]

    async def download(self, path: str) -> str:
        """The end of a log. GitHub keeps those on another host, at an address that needs no token."""
        response = await self._send("GET", self._url(path), follow=False)
        end = Tail(LOG_TAIL)
        try:
            async with (
                http_client(timeout=30) as plain,
                plain.stream("GET", response.headers["location"]) as log,
            ):
                async for data in log.raise_for_status().aiter_bytes():
                    end.write(data)
        except (httpx.HTTPError, KeyError) as error:
            raise GitHubError(f"The log {path} could not be read.") from error
        return str(end)

    def _url(self, path: str) -> httpx.URL:
        return httpx.URL(self._settings.api_url + path if path.startswith("/") else path)

    async def _send(
        self,
        method: str,
        url: httpx.URL,
        body: object = None,
        headers: dict[str, str] | None = None,
        *,
        follow: bool = True,
        writes: bool = False,
    ) -> httpx.Response:
        async with self._turn:
            if time.time() < self._limited_until:
                raise limited(self._limited_until)
            if writes:
                await asyncio.sleep(self._wrote + WRITE_PAUSE - time.monotonic())
                self._wrote = time.monotonic()
            try:
                response = await self._request(method, url, body, headers or {}, follow)
                self._judge(response)
            except GitHubError as error:
                if error.passing or error.status == 401:
                    self._report("degraded" if error.passing else "failed", str(error))
                else:
                    self._report("connected", "")
                raise
            self._report("connected", "")
            return response

    async def _request(
        self, method: str, url: httpx.URL, body: object, headers: dict[str, str], follow: bool
    ) -> httpx.Response:
        """A renamed repository redirects. httpx would turn a redirected write into a read."""
        for _ in range(MAX_REDIRECTS):
            if (url.scheme, url.netloc) != (self._api.scheme, self._api.netloc):
                raise GitHubError(f"GitHub pointed to {url.host}, where the token is not sent.", status=400)
            try:
                response = await self._http.request(method, url, json=body, headers=headers)
            except httpx.HTTPError as error:
                why = str(error) or type(error).__name__
                raise GitHubError(f"{self._api.host} is out of reach: {why}") from error
            if not (follow and response.has_redirect_location):
                return response
            url = url.join(response.headers["location"])
        raise GitHubError(f"GitHub keeps redirecting {url.path}.", status=400)

    def _judge(self, response: httpx.Response) -> None:
        self._limited_until = limit_ends(response, self._limits, time.time())
        self._limits = self._limits + 1 if self._limited_until else 0
        if self._limited_until:
            raise limited(self._limited_until)
        if response.is_error:
            raise refusal(response, self._settings.token)


def _json(response: httpx.Response) -> Any:
    try:
        return msgspec.json.decode(response.content or b"null")
    except msgspec.DecodeError:
        message = f"The answer from {response.url.host} is not JSON."
        raise GitHubError(message, "Check `api_url` under [github], and any proxy or sign-in page.") from None
