"""A Slack incoming webhook."""

import html
import re
from typing import Any

import httpx

MAX_UNITS = 4000  # of UTF-16; the most that Slack advises


class Slack:
    name = "Slack"
    pause = 1.0

    def __init__(self, url: httpx.URL) -> None:
        self.url = url
        self.headers: dict[str, str] = {}

    def payload(self, title: str, text: str, *, urgent: bool) -> dict[str, Any] | None:
        # Mentions and links that hide their address all start with `<`.
        escaped = html.escape(f"{title}\n{text}".strip(), quote=False)
        if len(escaped.encode("utf-16-le")) > 2 * MAX_UNITS:
            return None
        # A preview would have Slack fetch any address that an agent had written.
        return {"text": escaped, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}

    def took(self, response: httpx.Response) -> bool:
        return response.text.strip() == "ok"

    def blames_url(self, response: httpx.Response) -> bool:
        return "invalid_token" in response.text  # a revoked webhook

    def complaint(self, response: httpx.Response) -> str:
        return response.text if re.fullmatch(r"[a-z_]{1,60}", response.text) else ""
