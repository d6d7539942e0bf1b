"""A sender of webhooks to a test's daemon."""

import hashlib
import hmac
import json
import re
import socket
from http.client import HTTPConnection
from typing import NamedTuple

from craftd.config.secrets import read_secrets, write_secrets
from tests.support.basics import until

SECRET = "a dummy secret for tests"


class Answer(NamedTuple):
    code: int
    json: dict
    headers: dict

    @property
    def run(self):
        [run] = self.json["runs"]
        return run


def signed(body, secret=SECRET):
    return {"X-Hub-Signature-256": f"sha256={hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()}"}


class Sender:
    def __init__(self, craftd, routes, **table):
        self.craftd = craftd
        write_secrets(craftd.home, read_secrets(craftd.home) | {"HOOK": SECRET})
        craftd.configure(webhooks={"port": 0, "routes": routes, **table})

    def connection(self):
        return next(
            (it for it in self.craftd.call("daemon.status")["connections"] if it["name"] == "webhooks"), {}
        )

    @property
    def port(self):
        return int(
            until(lambda: re.search(r"http://127.0.0.1:(\d+)", self.connection().get("detail") or ""))[1]
        )

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), 30)

    def raw(self, route, body, headers, method="POST"):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=30)
        connection.request(method, f"/hooks/{route}", body, headers)
        response = connection.getresponse()
        answer = Answer(response.status, json.loads(response.read()), dict(response.getheaders()))
        connection.close()
        return answer

    def post(self, route, data=None, id=None, **headers):
        body = data if isinstance(data, bytes) else json.dumps(data or {}).encode()
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        named = {"Idempotency-Key": id} if id else {}
        return self.raw(route, body, {"authorization": f"Bearer {SECRET}", **named, **headers})

    def as_github(self, event, payload, route="github", id="72d3162e", secret=SECRET):
        body = json.dumps(payload).encode()
        headers = {"X-GitHub-Event": event, "X-GitHub-Delivery": id, "Content-Type": "application/json"}
        return self.raw(route, body, headers | signed(body, secret))
