"""What a request must be to get in: proven, small, shallow and not one too many."""

import hashlib
import hmac
import math
from collections import deque
from typing import Any
from urllib.parse import parse_qs

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from craftd.config.connections.webhooks import Route

MAX_BODY = 256_000
MAX_GITHUB_BODY = 2_000_000  # only a few of its fields are kept
MAX_DEPTH = 32
SHORTEST_SECRET = 16  # an agent can reach the listener, and has all night to guess
ID_HEADERS = ("idempotency-key", "x-github-delivery", "webhook-id")


class Allowance:
    """So many requests in any minute."""

    def __init__(self, per_minute: int) -> None:
        self._times: deque[float] = deque(maxlen=per_minute)

    def spend(self, now: float) -> None:
        if len(self._times) == self._times.maxlen and (wait := self._times[0] + 60 - now) > 0:
            message = f"This route takes {self._times.maxlen} requests a minute."
            raise HTTPException(429, message, {"retry-after": str(math.ceil(wait))})
        self._times.append(now)


def signature_of(secret: str, body: bytes) -> str:
    return f"sha256={hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()}"


async def proven_body(request: Request, route: Route, secret: str) -> bytes:
    if route.token:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not _same(token.strip(), secret):
            message = "This route needs its token, as `Authorization: Bearer TOKEN`."
            raise HTTPException(401, message, {"www-authenticate": "Bearer"})
        return await _body(request, MAX_BODY)
    if not (signature := request.headers.get("x-hub-signature-256")):
        raise HTTPException(401, "This route needs the body's signature, in X-Hub-Signature-256.")
    body = await _body(request, MAX_GITHUB_BODY if route.is_githubs else MAX_BODY)
    if not _same(signature, signature_of(secret, body)):
        raise HTTPException(401, "The signature is not that of this body and the route's secret.")
    return body


def id_of(request: Request) -> str:
    """The body cannot stand in for one: the same alert may well be sent again tomorrow."""
    return next(filter(None, map(request.headers.get, ID_HEADERS)), "")


def fields_of(request: Request, body: bytes) -> dict[str, Any]:
    """A JSON object's own fields. Other JSON is `value`, and what is not JSON is `text`."""
    text, kind = body.decode("utf-8-sig", errors="replace"), request.headers.get("content-type", "").lower()
    if "x-github-event" in request.headers and text.startswith("payload="):
        text = parse_qs(text).get("payload", [""])[0]
    too_deep = HTTPException(400, f"The JSON is nested more than {MAX_DEPTH} deep.")
    try:
        value = msgspec.json.decode(text.strip() or "{}")
    except RecursionError:
        raise too_deep from None
    except msgspec.DecodeError as error:
        if kind.partition(";")[0].strip().endswith("json"):
            raise HTTPException(400, f"The body cannot be read: {error}.") from None
        return {"text": text}
    if _is_deeper(value, MAX_DEPTH):
        raise too_deep
    return value if isinstance(value, dict) else {"value": value}


def _is_deeper(value: object, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return not depth or any(_is_deeper(it, depth - 1) for it in inner)


def _same(header: str, wanted: str) -> bool:
    return hmac.compare_digest(header.encode("latin-1"), wanted.encode())


async def _body(request: Request, limit: int) -> bytes:
    too_large, body = HTTPException(413, f"The body is larger than {limit:,} bytes."), bytearray()
    if request.headers.get("content-encoding", "identity") != "identity":
        raise HTTPException(415, "Send the body without compression.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise too_large
    except ClientDisconnect:
        raise HTTPException(400, "The body was cut short.") from None
    return bytes(body)
