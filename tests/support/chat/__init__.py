"""Chat services on loopback. Each holds the bot to the rules that its documentation states."""

import contextlib
import itertools
import json
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.basics import until

TOKEN = "4242:dummy-token-of-the-bot"
ANN, BOB, EVE = 1001, 1002, 6666


@dataclass
class Sent:
    id: int
    user: int
    raw: str
    text: str  # as it is shown
    buttons: dict  # what each label sends. It stays, as on a phone that has not seen the edit
    disarmed: bool = False


def units(text):
    return len(text.encode("utf-16-le")) // 2


class Service:
    """A subclass has `answer`, `write`, `press` and `refusal`."""

    def __init__(self):
        self.sent = []
        self.broken_rules = []
        self.acknowledged = []
        self.script = []  # for the next sends: a status to refuse it with, or None to accept it
        self.refusing = None  # a status for all sends after those
        self.refused = 0
        self.limited_until = 0
        self.closing = False
        self.changed = threading.Condition()
        self.numbers = itertools.count(1)
        self._read = 0
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.service = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        with self.changed:
            self.closing = True
            self.changed.notify_all()
        self._server.shutdown()
        self._server.server_close()
        assert not self.broken_rules

    def require(self, kept, rule):
        if not kept:
            self.broken_rules.append(rule)

    def scripted_refusal(self):
        self.require(time.monotonic() >= self.limited_until, "sent during a rate limit")
        if status := self.script.pop(0) if self.script else self.refusing:
            self.refused += 1
            if status == 429:
                self.limited_until = time.monotonic() + 1
            return self.refusal(status)
        return None

    def next(self, words=""):
        """The first message with these words since the one last returned."""
        place = until(lambda: [n for n, it in enumerate(self.sent) if n >= self._read and words in it.text])[
            0
        ]
        self._read = place + 1
        return self.sent[place]

    def ask(self, text, words="", user=ANN, **how):
        self.write(user, text, **how)
        return self.next(words)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "null")
        service = self.server.service
        with service.changed:
            answer = service.answer(self, body)
        if answer:  # or the connection drops
            status, reply, *headers = answer
            is_page = isinstance(reply, str)
            with contextlib.suppress(ConnectionError):
                self.send_response(status)
                self.send_header("content-type", "text/html" if is_page else "application/json")
                for header in headers:
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write((reply if is_page else json.dumps(reply)).encode())

    do_GET = do_PATCH = do_POST

    def log_message(self, *_):
        pass
