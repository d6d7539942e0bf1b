"""GitHub on loopback, laid out like an Enterprise Server, with the rules that its documentation gives.

Each resource is a module of this package. Its `ROUTES` maps "METHOD /path/{name}" to a function of
(request, **names) that returns JSON or a `Reply`, or raises `Refusal`. A path under /repos/{repo} gives its
function the `Repository`. Authentication, versions, ETags, paging and rate limits are handled here.
"""

import hashlib
import importlib
import json
import pkgutil
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from craftd.config.secrets import read_secrets, write_secrets
from tests.support.github.hosting import Repository, serve_git

TOKEN = "ghp_dummy0token0for0tests"
API = "/api/v3"


@dataclass
class Request:
    github: "GitHub"
    method: str
    path: str  # without the API's prefix
    query: dict
    headers: dict
    body: bytes
    status: int = 0

    @property
    def json(self):
        return json.loads(self.body)

    def paged(self, items, within=""):
        size, number = min(int(self.query.get("per_page", 30)), 100), int(self.query.get("page", 1))
        part = items[(number - 1) * size : number * size]
        url = f"{self.github.api_url}{self.path}?{urlencode(self.query | {'page': number + 1})}"
        headers = {"link": f'<{url}>; rel="next"'} if number * size < len(items) else {}
        return Reply({"total_count": len(items), within: part} if within else part, headers=headers)


@dataclass
class Reply:
    data: object
    status: int = 200
    headers: dict = field(default_factory=dict)


class Refusal(Exception):
    def __init__(self, status, message, headers=None, **more):
        self.reply = Reply({"message": message, **more}, status, headers or {})


class GitHub:
    def __init__(self, folder):
        self.folder = folder
        self.token = TOKEN
        self.repos = {}
        self.requests = []
        self.files = {}  # by path; they stand for another host, which must not be given the token
        self.remaining, self.reset = 5000, int(time.time()) + 3600
        self.down = False  # connections are dropped
        self.intercept = None  # a function of (request, answer), where answer() gives the usual Reply
        self.lock = threading.RLock()
        modules = [importlib.import_module(f"{__name__}.{it.name}") for it in pkgutil.iter_modules(__path__)]
        self._routes = [(_pattern(k), f) for it in modules for k, f in getattr(it, "ROUTES", {}).items()]
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.api_url = self.url + API

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def connect(self, craftd, **table):
        """Give a daemon the token and a [github] table."""
        write_secrets(craftd.home, read_secrets(craftd.home) | {"GITHUB_TOKEN": self.token})
        craftd.configure(github={"api_url": self.api_url, "poll": "100ms", **table})

    def host(self, checkout, name="acme/shop"):
        """Make a repository from a checkout, and make it that checkout's origin."""
        self.repos[name] = Repository(self, name, checkout)
        return self.repos[name]

    def asked(self, method, ending=""):
        return [it for it in self.requests if it.method == method and it.path.endswith(ending)]

    def answer(self, request):
        try:
            reply = self._intercepted(request)
        except Refusal as refusal:
            reply = refusal.reply
        body, headers = json.dumps(reply.data).encode(), {"content-type": "application/json"}
        request.status = reply.status
        if (request.method, reply.status) == ("GET", 200):
            headers["etag"] = f'W/"{hashlib.sha256(body).hexdigest()}"'
            if request.headers.get("if-none-match") == headers["etag"]:
                request.status, body = 304, b""
        if request.status != 304 and request.path != "/rate_limit":
            self.remaining = max(self.remaining - 1, 0)
        headers |= {"x-ratelimit-remaining": self.remaining, "x-ratelimit-reset": self.reset}
        self.requests.append(request)
        return request.status, headers | reply.headers, body if request.status != 204 else b""

    def _intercepted(self, request):
        intercept = self.intercept
        return intercept(request, lambda: self._reply(request)) if intercept else self._reply(request)

    def _reply(self, request):
        self._admit(request)
        for pattern, function in self._routes:
            if found := pattern.fullmatch(f"{request.method} {request.path}"):
                names = {name: unquote(value) for name, value in found.groupdict().items()}
                if "repo" in names and not (repo := self.repos.get(names["repo"])):
                    break
                with self.lock:
                    result = function(request, **names | ({"repo": repo} if "repo" in names else {}))
                return result if isinstance(result, Reply) else Reply(result)
        raise Refusal(404, "Not Found")

    def _admit(self, request):
        if not request.headers.get("user-agent"):
            raise Refusal(403, "Please make sure your request has a User-Agent header")
        if request.headers.get("authorization") not in (f"Bearer {self.token}", f"token {self.token}"):
            raise Refusal(401, "Bad credentials")
        if request.headers.get("x-github-api-version", "2022-11-28") != "2022-11-28":
            raise Refusal(400, "Not a supported version")
        if time.time() >= self.reset:
            self.remaining, self.reset = 5000, int(time.time()) + 3600
        if not self.remaining and request.path != "/rate_limit":
            raise Refusal(403, "API rate limit exceeded")


def _pattern(route):
    return re.compile(re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", route.replace("{repo}", "(?P<repo>[^/]+/[^/]+)")))


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        github, url = self.server.github, urlsplit(self.path)
        if github.down:
            return
        path = url.path.removeprefix(API).removeprefix("/api")
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(github, self.command, path, dict(parse_qsl(url.query)), headers, self._body())
        if path in github.files:
            status, headers, body = (
                400 if "authorization" in headers else 200,
                {},
                github.files[path].encode(),
            )
        else:
            status, headers, body = github.answer(request) if url.path != path else serve_git(request)
        try:
            self.send_response(status)
            for name, value in (headers | {"content-length": len(body)}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:
            pass  # the daemon was ended

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = serve

    def _body(self):
        return self.rfile.read(int(self.headers.get("content-length", 0)))

    def log_message(self, *_):
        pass
