"""Who may ask, and what a browser may do with the answer.

The token comes in a header. A cookie would also be sent to every other port of this host, where an agent
may be listening.
"""

import hmac
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from craftd.dashboard.launch import Address, note_use

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self';"
    " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
# Any port, since a tunnel may end on another. No name that somebody else could point here.
LOOPBACK = re.compile(r"http://(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
# The empty frame holds nothing of the user's, and a link to evidence carries its own signature.
TOKENLESS = ("/static/", "/evidence/")


class Guard:
    def __init__(self, app: ASGIApp, address: Address) -> None:
        self._app = app
        self._address = address
        self.under_way = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        headers, path = Headers(scope=scope), scope["path"]
        answer: ASGIApp
        if not self._is_from_here(headers, scope["method"], path):
            answer = PlainTextResponse("Only the dashboard's own pages may ask.", 403)
        elif path == "/" or path.startswith(TOKENLESS):
            answer = self._app
        elif not self._has_token(headers):
            answer = PlainTextResponse("Open the dashboard with `craftd ui`.", 401)
        else:
            answer = self._serve_the_user
        await answer(scope, receive, send_safely)

    async def _serve_the_user(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.under_way += 1
        try:
            await self._app(scope, receive, send)
        finally:
            self.under_way -= 1
            note_use()

    def _is_from_here(self, headers: Headers, method: str, path: str) -> bool:
        origin = f"http://{headers.get('host')}"
        return (
            LOOPBACK.fullmatch(origin) is not None
            and headers.get("origin", origin if method == "GET" else "") == origin
            # The way in is from a file, which counts as another site.
            and (path == "/" or headers.get("sec-fetch-site", "none") in ("same-origin", "none"))
        )

    def _has_token(self, headers: Headers) -> bool:
        return hmac.compare_digest(
            headers.get("authorization", "").encode(), f"Bearer {self._address.token}".encode()
        )
