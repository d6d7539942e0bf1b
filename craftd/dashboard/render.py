"""Templates to HTML. Everything is escaped, and an agent's Markdown has no links, images or tags."""

from functools import cache, lru_cache
from typing import Any

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse

from craftd.client import NotRunning
from craftd.core.statuses import FINISHED, GOING
from craftd.core.text import counted, first_line, head, plain, tail, visible
from craftd.core.units import format_cost, format_duration, format_tokens
from craftd.dashboard import words
from craftd.dashboard.link import Json, call

LONGEST_PROSE = 20_000
RULES = "backticks blockquote emphasis escape fence heading hr list newline table"


def page(template: str, **values: Any) -> HTMLResponse:
    return HTMLResponse(fragment(template, status=call("daemon.status"), **values))


def fragment(template: str, **values: Any) -> str:
    return _templates().get_template(f"{template}.html").render(values)


def trouble(_request: Request, error: Exception) -> HTMLResponse:
    status: Json | None
    try:
        status = call("daemon.status")
    except NotRunning:
        status = None
    return HTMLResponse(fragment("trouble", status=status, error=str(error)), 404 if status else 503)


@lru_cache(maxsize=512)
def prose(text: str) -> Markup:
    return Markup(_markdown().render(head(plain(text), LONGEST_PROSE)))


@cache
def _markdown() -> MarkdownIt:
    return MarkdownIt("zero").enable(RULES.split())


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("craftd.dashboard"),
        autoescape=True,
        auto_reload=False,
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        it.__name__: it for it in (*words.FILTERS, prose, counted, first_line, head, tail, plain)
    }
    templates.filters |= {"tokens": format_tokens, "duration": format_duration, "money": format_cost}
    templates.globals |= {"GOING": GOING, "FINISHED": FINISHED}
    return templates


def _shown(value: object) -> object:
    if type(value) is str:
        return visible(value.replace("\r\n", "\n"))
    return "" if value is None else value
