"""What GitHub's refusals mean, and what to do about each."""

import time

import httpx
import msgspec

from craftd.core.backoff import backoff
from craftd.core.errors import CraftError
from craftd.core.github import ALLOW_PULLS
from craftd.core.text import head, plain
from craftd.system.http import retry_after

SECONDARY_WAIT = 60.0  # the least that GitHub asks for when it names no time
LONGEST_WAIT = 3600.0


class GitHubError(CraftError):
    def __init__(self, message: str, remedy: str = "", *, status: int = 0, retry_at: float = 0.0) -> None:
        super().__init__(message, remedy)
        self.status = status  # 0 if no answer came
        self.retry_at = retry_at  # when a rate limit ends

    @property
    def passing(self) -> bool:
        """Whether the same request may work later, with nothing changed."""
        return not self.status or self.status >= 500 or bool(self.retry_at)

    def next_try(self, delay: float) -> float:
        return max(self.retry_at, time.time() + delay)


class _Detail(msgspec.Struct):
    message: str = ""
    field: str = ""
    code: str = ""


class _Refusal(msgspec.Struct):
    message: str = ""
    errors: list[_Detail | str] = []


def said(response: httpx.Response) -> str:
    try:
        body = msgspec.json.decode(response.content, type=_Refusal)
    except msgspec.DecodeError:
        return response.reason_phrase
    details = [it if isinstance(it, str) else it.message or f"{it.field} is {it.code}" for it in body.errors]
    return head(plain(": ".join([body.message, *details])), 400).rstrip(".")


def limit_ends(response: httpx.Response, streak: int, now: float) -> float:
    """When to ask again after a rate limit, or 0 if this is none. `streak` counts those just before it."""
    if response.status_code not in (403, 429):
        return 0.0
    if (seconds := retry_after(response, LONGEST_WAIT)) is not None:
        return now + seconds
    reset = response.headers.get("x-ratelimit-reset", "")
    if response.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return min(max(int(reset), now + 1), now + LONGEST_WAIT)
    if response.status_code == 429 or "rate limit" in said(response).lower():
        return now + backoff(SECONDARY_WAIT, streak, LONGEST_WAIT)
    return 0.0


def limited(until: float) -> GitHubError:
    at = time.strftime("%H:%M:%S", time.localtime(until))
    return GitHubError(f"GitHub's rate limit holds requests until {at}.", status=429, retry_at=until)


def refusal(response: httpx.Response, secret: str) -> GitHubError:
    request, status = response.request, response.status_code
    needed = response.headers.get("x-accepted-github-permissions")
    remedy = {
        401: f"Store a valid token with `craftd secret set {secret}`.",
        403: f"The token in {secret} needs the permission {needed}." if needed else "",
        404: f"Check that it exists, and that the token in {secret} may see it.",
    }.get(status, "")
    if "Actions is not permitted to create" in said(response):  # no permission of the token's would help
        remedy = ALLOW_PULLS
    message = f"GitHub answered {status} to {request.method} {request.url.path}: {said(response)}."
    return GitHubError(message, remedy, status=status)
