"""Repositories: bare ones on disk, served by git's own HTTP backend. Anyone reads; only the token pushes."""

import base64
import itertools
import json
import os
import subprocess
from collections import defaultdict
from datetime import UTC, datetime
from urllib.parse import urlencode

from tests.support.basics import git


class Records:
    """What GitHub keeps of a repository beside its commits."""

    def __init__(self, name):
        self.name = name
        self.lists = defaultdict(list)  # each resource's items, oldest first, under a name of its choosing
        self.permissions = {"owner": "admin"}  # by login; anyone else may read
        self.numbers = itertools.count(1)  # issues and pull requests share them
        self.now = 1_798_761_600

    def tick(self):
        self.now += 1
        return f"{datetime.fromtimestamp(self.now, UTC):%Y-%m-%dT%H:%M:%SZ}"


class Repository(Records):
    def __init__(self, github, name, checkout):
        super().__init__(name)
        self.github = github
        self.merge_methods = {"merge", "squash", "rebase"}
        self.bare = github.folder / f"{name}.git"
        self.url = f"{github.url}/{name}.git"
        git(checkout, "clone", "-q", "--bare", ".", self.bare)
        self.default_branch = git(self.bare, "symbolic-ref", "--short", "HEAD")
        # The user's own fetches and pushes go straight to the folder, as if over ssh.
        git(checkout, "remote", "add", "origin", f"git@127.0.0.1:{name}.git")
        git(checkout, "config", f"url.{self.bare}.insteadOf", f"git@127.0.0.1:{name}.git")
        git(checkout, "fetch", "-q", "origin")

    def tip(self, branch):
        return git(self.bare, "rev-parse", "-q", "--verify", f"refs/heads/{branch}", check=False)


def serve_git(request):
    github = request.github
    pushing = "git-receive-pack" in (request.query.get("service"), request.path.rpartition("/")[2])
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    password = base64.b64decode(given).decode().partition(":")[2] if scheme.lower() == "basic" else ""
    if (pushing or given) and password != github.token:
        return 401, {"www-authenticate": 'Basic realm="GitHub"'}, b""
    if "/info/lfs/" in request.path:
        return _lfs(request) if given else (401, {}, b"{}")
    env = {
        "PATH": os.environ["PATH"],
        "GIT_PROJECT_ROOT": str(github.folder),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("git-protocol", ""),
        "REMOTE_USER": "owner",
        "REQUEST_METHOD": request.method,
        "PATH_INFO": request.path,
        "QUERY_STRING": urlencode(request.query),
        "CONTENT_TYPE": request.headers.get("content-type", ""),
        "HTTP_CONTENT_ENCODING": request.headers.get("content-encoding", ""),
    }
    output = subprocess.run(["git", "http-backend"], env=env, input=request.body, capture_output=True).stdout
    head, _, body = output.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return int(headers.pop("Status", "200")[:3]), headers, body


def _lfs(request):
    """Only uploads, which land in `files`."""
    github, (folder, _, name) = request.github, request.path.rpartition("/")
    if request.method == "PUT":
        github.files[f"/lfs/{name}"] = request.body.decode()
    if name != "batch":
        return 200, {}, b""
    objects = [
        it | {"actions": {"upload": {"href": f"{github.url}{folder}/{it['oid']}"}}}
        for it in request.json["objects"]
    ]
    return 200, {"content-type": "application/vnd.git-lfs+json"}, json.dumps({"objects": objects}).encode()


def _repository(request, repo):
    allowed = {"allow_merge_commit": "merge", "allow_squash_merge": "squash", "allow_rebase_merge": "rebase"}
    about = {"full_name": repo.name, "default_branch": repo.default_branch, "private": False}
    return about | {field: method in repo.merge_methods for field, method in allowed.items()}


def _permission(request, repo, login):
    return {"permission": repo.permissions.get(login, "read"), "user": {"login": login}}


def _rate_limit(request):
    return {"resources": {"core": {"remaining": request.github.remaining, "reset": request.github.reset}}}


ROUTES = {
    "GET /rate_limit": _rate_limit,
    "GET /repos/{repo}": _repository,
    "GET /repos/{repo}/collaborators/{login}/permission": _permission,
}
