"""ntfy, in its JSON form, which keeps a message's text out of the request's headers."""

import re
from typing import Any

import httpx
import msgspec

from craftd.core.errors import CraftError

# A longer message becomes an attachment, and older servers hold the whole request to this too.
MAX_BYTES = 4096
HIGH, USUAL = 4, 3  # priorities
_BAD_TOPIC = (40009, 40010)  # the codes for one that is invalid, and one that is reserved


class _Answer(msgspec.Struct):
    event: str = ""
    code: int = 0
    error: str = ""


class Ntfy:
    name = "ntfy"
    pause = 0.0

    def __init__(self, secret: str, url: httpx.URL, headers: dict[str, str]) -> None:
        root, _, self._topic = url.path.rstrip("/").rpartition("/")
        if not re.fullmatch(r"[-\w]{1,64}", self._topic, re.ASCII):
            remedy = f"Store one like https://ntfy.sh/TOPIC with `craftd secret set {secret}`."
            raise CraftError(f"The URL in {secret} does not end in a topic.", remedy)
        self.url = url.copy_with(path=f"{root}/")
        self.headers = headers

    def payload(self, title: str, text: str, *, urgent: bool) -> dict[str, Any] | None:
        # An empty message would be shown as "triggered".
        words = {"title": title, "message": text} if text else {"message": title}
        payload = {"topic": self._topic, **words, "priority": HIGH if urgent else USUAL}
        return payload if len(msgspec.json.encode(payload)) < MAX_BYTES else None

    def took(self, response: httpx.Response) -> bool:
        return _answer(response).event == "message"

    def blames_url(self, response: httpx.Response) -> bool:
        return _answer(response).code in _BAD_TOPIC

    def complaint(self, response: httpx.Response) -> str:
        words = _answer(response).error.partition(";")[0]
        return words if re.fullmatch(r"[\w :,'-]{1,100}", words) and self._topic not in words else ""


def _answer(response: httpx.Response) -> _Answer:
    try:
        return msgspec.json.decode(response.content, type=_Answer)
    except (msgspec.DecodeError, UnicodeError):
        return _Answer()
