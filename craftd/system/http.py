"""The daemon's HTTP clients. httpx is heavy, so only a feature that is in use imports this."""

import logging
import re
import time
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from craftd.core.errors import CraftError

NO_PROXY = ("all://localhost", "all://127.0.0.1", "all://[::1]")

logging.getLogger("httpx").setLevel(logging.WARNING)  # it logs each URL, and a bot's or a webhook's is secret


def http_client(**options: Any) -> httpx.AsyncClient:
    """It follows the environment's proxy settings, except to loopback."""
    try:
        return httpx.AsyncClient(mounts=dict.fromkeys(NO_PROXY), **options)
    except (ImportError, ValueError, OSError, httpx.InvalidURL) as error:
        raise CraftError(f"The daemon's proxy or certificate settings cannot be used: {error}") from error


def token_in(name: str, secret: str, alphabet: str = "!-~") -> str:
    """The secret as it can go into a header, or with a narrower `alphabet` into a URL."""
    if not re.fullmatch(f"[{alphabet}]+", token := secret.strip(), re.ASCII):
        message = f"The secret {name} has characters that no token has."
        raise CraftError(message, f"Store it again with `craftd secret set {name}`.")
    return token


def retry_after(response: httpx.Response, longest: float) -> float | None:
    """The seconds that a service asks for, by a number or by a date."""
    text = response.headers.get("retry-after", "")
    try:
        seconds = int(text) if text.isdecimal() else parsedate_to_datetime(text).timestamp() - time.time()
    except (ValueError, OverflowError):
        return None
    return min(max(seconds, 0), longest)
