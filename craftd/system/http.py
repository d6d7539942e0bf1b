"""The daemon's HTTP clients. httpx is heavy, so only a feature that is in use imports this."""

import logging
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
