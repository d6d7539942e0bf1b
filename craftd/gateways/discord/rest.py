"""Discord's REST API, within the limits that its answers state."""

from msgspec import Struct, field

from craftd import __version__
from craftd.gateways.chat.web import Web


class _Error(Struct):
    message: str = ""
    retry_after: float | None = None
    everywhere: bool = field(name="global", default=False)


class Rest:
    def __init__(self, web: Web) -> None:
        self._web = web
        self._headers = {
            "authorization": f"Bot {web.token}",
            "user-agent": f"DiscordBot (craftd, {__version__})",
        }

    async def call(self, method: str, path: str, body: object = None) -> bytes:
        web = self._web
        # Limits count by channel. Taking a channel's routes as one can only make us wait longer.
        lane = "/".join(path.split("/")[1 : 3 if path.startswith("/channels/") else 2])
        response = await web.request(method, path, body, lane=lane, headers=self._headers)
        status, headers = response.status_code, response.headers
        if headers.get("x-ratelimit-remaining") == "0":
            web.hold(lane, web.read(headers.get("x-ratelimit-reset-after", "1"), float))
        if response.is_success:
            return response.content
        error = web.read(response.content, _Error) if "json" in headers.get("content-type", "") else _Error()
        if status == 429:
            seconds = error.retry_after or web.read(headers.get("retry-after", "0"), float)
            raise web.limit("" if error.everywhere else lane, seconds)
        if status == 401 and lane != "interactions":
            raise web.barred()
        raise web.refusal(status, error.message)
