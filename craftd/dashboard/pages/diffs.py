"""A diff comes as an outline of its files, and its lines in pieces as they scroll into view."""

import hashlib
import threading

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from craftd.core.errors import CraftError
from craftd.core.text import visible
from craftd.dashboard.diff import File, parse
from craftd.dashboard.highlight import highlighted
from craftd.dashboard.link import call
from craftd.dashboard.render import fragment

PIECE = 100  # lines
KEPT = 16
_parsed: dict[str, list[File]] = {}
_lock = threading.Lock()


def outline_of(kind: str, name: str, *state: object) -> str:
    """An address that changes with `state`, so that a page loads its diff again only then."""
    return f"/diffs/{kind}/{name}?at={_digest(repr(state))}"


def outline(request: Request) -> Response:
    name = request.path_params["id"]
    try:
        of_campaign = request.path_params["kind"] == "campaign"
        patch = (call("campaign.diff", id=name) if of_campaign else call("change.diff", run=name))["diff"]
    except CraftError as error:
        return HTMLResponse(fragment("diff", files=[], nothing=error.message))
    digest = _digest(patch)
    with _lock:
        files = _parsed[digest] = _parsed.pop(digest, []) or parse(patch)
        for old in list(_parsed)[:-KEPT]:
            del _parsed[old]
    values = {"digest": digest, "piece": PIECE, "visible": visible, "nothing": "No file differs."}
    return HTMLResponse(fragment("diff", files=files, **values))


def piece(request: Request) -> Response:
    asked = request.path_params
    try:
        file = _parsed[asked["digest"]][asked["file"]]
    except LookupError:
        return HTMLResponse('<p class="quiet">Reload the page to see these lines.</p>')
    lines = file.lines[asked["piece"] * PIECE :][:PIECE]
    coloured = [(it, highlighted(it.text, "" if it.kind == "note" else file.name)) for it in lines]
    return HTMLResponse(fragment("lines", lines=coloured))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]
