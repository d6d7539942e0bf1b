"""ntfy and Slack's incoming webhooks on loopback, with the rules that their documentation gives."""

import html
import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOPIC, TOKEN, HOOK = "private-topic-4f9a", "tk_dummy0token0for0tests", "/services/T0/B0/dummy0hook0secret"


class Service:
    def __init__(self):
        self.shown = []
        self.requests = 0
        self.broken = []  # the rules that a client broke
        self.answers = []  # (status, text, headers) to give before any usual one
        self.down = False  # connections are dropped
        self.closed_until = 0
        service = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                service.requests += 1
                if not service.down:
                    status, text, headers = service.answer(self, body)
                    self.send_response(status)
                    for name, value in headers.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(text.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.root = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        assert not self.broken

    def answer(self, request, body):
        if time.monotonic() < self.closed_until:
            self.broken.append("it posted before it might")
        answer = self.answers.pop(0) if self.answers else (*self.take(request, body), {})
        if wait := answer[2].get("retry-after"):
            self.closed_until = time.monotonic() + int(wait)
        return answer


class Ntfy(Service):
    @property
    def url(self):
        return f"{self.root}/{TOPIC}"

    def take(self, request, body):
        if request.headers["authorization"] != f"Bearer {TOKEN}":
            return 403, json.dumps({"code": 40301, "http": 403, "error": "forbidden"})
        if len(body) > 2 * 4096:
            return 413, json.dumps({"code": 41303, "http": 413, "error": "JSON body too large"})
        post = json.loads(body)
        if request.path != "/" or post["topic"] != TOPIC or len(post.get("title", "").encode()) > 1024:
            return 400, json.dumps({"code": 40009, "http": 400, "error": "invalid request"})
        if len(post["message"].encode()) > 4096:
            self.broken.append("a message became an attachment")
        usual = {"host", "accept", "accept-encoding", "connection", "user-agent", "authorization"}
        if {it.lower() for it in request.headers} - usual - {"content-type", "content-length"}:
            self.broken.append("a header changed what was published")
        self.shown.append(post)
        return 200, json.dumps({"id": "a", "event": "message", **post})


class Slack(Service):
    @property
    def url(self):
        return self.root + HOOK

    def take(self, request, body):
        if request.path != HOOK:
            return 404, "no_service"
        if request.headers["content-type"] != "application/json":
            return 400, "invalid_payload"
        post = json.loads(body)
        if not post.get("text"):
            return 400, "no_text"
        faults = {
            "a mention or a hidden link was live": re.search("<.*>", post["text"]) or post.get("link_names"),
            "markup was live": post.get("mrkdwn", True),
            "a link would be fetched": post.get("unfurl_links", True) or post.get("unfurl_media", True),
            "a message was split": len(post["text"].encode("utf-16-le")) > 8000,
        }
        self.broken += [fault for fault, found in faults.items() if found]
        self.closed_until = time.monotonic() + 0.99
        self.shown.append(html.unescape(post["text"]))
        return 200, "ok"
