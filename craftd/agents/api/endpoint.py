"""Ask a chat-completions endpoint for one reply."""

import asyncio
import time
from collections.abc import AsyncIterator

import httpx
import msgspec

from craftd.agents.api.refusals import Refused, refusal
from craftd.agents.api.reply import Reply
from craftd.agents.driver import Json, Turn
from craftd.agents.lines import LONGEST_LINE, Lines
from craftd.agents.stdio import MALFORMED
from craftd.core.errors import CraftError
from craftd.core.text import head
from craftd.system.http import http_client

SHORT_WAIT = 30  # seconds; a longer limit is the engine's to wait for, with no slot held
MAX_WAITS = 4
# A local model may think for minutes before its first byte. The engine's stall deadline bounds that.
TIMEOUT = httpx.Timeout(None, connect=20)
LONGEST_REPLY = 100_000_000  # bytes on the wire, where each token takes a few hundred


class Endpoint:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._key = _key(turn)
        self._url = _url(turn)
        self.host = self._url.host
        headers = {"authorization": f"Bearer {self._key}"} if self._key else {}
        self._client = http_client(headers=headers, timeout=TIMEOUT)

    async def __aenter__(self) -> "Endpoint":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.aclose()

    async def complete(self, messages: list[Json], tools: list[Json]) -> Reply:
        chosen = {"model": self._turn.model, "reasoning_effort": self._turn.effort}
        request: Json = {name: value for name, value in chosen.items() if value}
        request |= {
            "messages": messages,
            "tools": tools,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        for _ in range(MAX_WAITS):
            try:
                return await self._attempt(request)
            except Refused as refused:
                resets_at = refused.finished.resets_at
                if resets_at is None or resets_at - time.time() > SHORT_WAIT:
                    raise
                await asyncio.sleep(resets_at - time.time())
        return await self._attempt(request)

    async def _attempt(self, request: Json) -> Reply:
        reply = Reply()
        try:
            async with self._client.stream("POST", self._url, json=request) as response:
                await self._receive(response, reply)
        except httpx.HTTPError as error:
            why = str(error) or type(error).__name__
            raise Refused(
                f"The connection to {self._url.netloc.decode()} failed: {why}", "passing"
            ) from error
        finally:
            if spent := reply.spent(request):  # a reply that broke off has been paid for too
                self._turn.host.emit(spent)
        if reply.ending == "content_filter":
            raise Refused("The endpoint's content filter stopped the reply.", "error")
        if reply.ending in ("", "error"):
            raise Refused("The endpoint's reply broke off.", "passing")
        return reply

    async def _receive(self, response: httpx.Response, reply: Reply) -> None:
        self._turn.host.alive()
        if response.status_code != 200:
            raise self._refusal(response, await self._body(response))
        if "event-stream" not in response.headers.get("content-type", ""):
            self._take(response, await self._body(response), reply)
            return
        async for line in self._lines(response):
            name, _, data = (part.strip() for part in line.partition(b":"))
            if name == b"error":  # as older llama.cpp servers send it
                raise self._refusal(response, data)
            if name == b"data" and data == b"[DONE]":
                reply.ending = reply.ending or "stop"
                return
            if name == b"data" and data:
                self._take(response, data, reply)

    async def _body(self, response: httpx.Response) -> bytes:
        return b"\n".join([line async for line in self._lines(response, LONGEST_LINE)])

    async def _lines(self, response: httpx.Response, most: int = LONGEST_REPLY) -> AsyncIterator[bytes]:
        """httpx's own lines also end at U+2028, which JSON may hold."""
        lines = Lines(most)
        async for data in response.aiter_bytes():
            self._turn.host.alive()
            for line in lines.feed(data):
                yield line
        yield lines.feed(b"\n")[0]

    def _take(self, response: httpx.Response, data: bytes, reply: Reply) -> None:
        try:
            chunk = msgspec.json.decode(data, type=Json)
            reply.take(chunk)
        except (msgspec.DecodeError, *MALFORMED) as error:
            shown = head(self._text(data), 200)
            raise Refused(f"The endpoint's reply is not a chat completion: {shown}", "passing") from error
        if chunk.get("error") or reply.ending == "error":
            raise self._refusal(response, data)

    def _refusal(self, response: httpx.Response, body: bytes) -> Refused:
        return refusal(response.status_code, response.headers, self._text(body), time.time())

    def _text(self, body: bytes) -> str:
        """Some servers quote the key that they refuse. A short one is a placeholder, and may be any word."""
        text = body.decode(errors="replace")
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text


def _key(turn: Turn) -> str:
    name = turn.agent.key
    if not name:
        return ""
    key = (turn.agent.env.get(name) or turn.secrets.get(name, "")).strip()
    if not (key and key.isascii() and key.isprintable()):
        problem = "has characters that no key has" if key else "is not set"
        message = f"The agent {turn.agent.name} needs the secret {name}, which {problem}."
        raise CraftError(message, f"Run `craftd secret set {name}`.")
    return key


def _url(turn: Turn) -> httpx.URL:
    try:
        base = httpx.URL(turn.agent.base_url)
    except httpx.InvalidURL:
        base = httpx.URL()
    if base.scheme not in ("http", "https") or not base.host or not 0 <= (base.port or 0) < 65_536:
        remedy = 'Write it like this in your config.toml: base_url = "http://localhost:11434/v1"'
        raise CraftError(f"The base_url of the agent {turn.agent.name} is not an http or https URL.", remedy)
    return base.copy_with(path=base.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions")
