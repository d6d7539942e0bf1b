"""Text as styled spans, and those as parts that fit a service once it has marked them up."""

import bisect
import re
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

Style = Literal["plain", "bold", "code", "block"]

# The little of Markdown that is worth showing. All else, a link's brackets too, stays as it was written.
_STYLED = re.compile(
    r"^(?P<indent> *)```[\w+-]*\n(?P<block>(?s:.+?))\n(?P=indent)```$"
    r"|^#{2,4} (?P<heading>\w[^*`\n]*)(?<=\S)$"  # after one #, it may be a comment in a command's output
    r"|(?<![\w*])\*\*`(?P<name>[^`\n]+)`\*\*(?![\w*])"
    r"|(?<!`)`(?P<code>[^`\n]+)`(?!`)"
    r"|(?<![\w*])\*\*(?P<bold>\w[^*`\n]*)(?<=\S)\*\*(?![\w*])",
    re.MULTILINE,
)
_STYLES: dict[str, Style] = {
    "block": "block",
    "heading": "bold",
    "bold": "bold",
    "name": "code",
    "code": "code",
}


class Span(NamedTuple):
    style: Style
    text: str


class Dialect(NamedTuple):
    limit: int  # UTF-16 units in one message
    mark_up: Callable[[Span], str]


class Part(NamedTuple):
    marked: str
    plain: str


def spans(title: str, text: str) -> Iterator[Span]:
    if title:
        yield from (Span("bold", title), Span("plain", "\n"))
    end = 0
    for found in _STYLED.finditer(text):
        group = str(found.lastgroup)
        yield from (Span("plain", text[end : found.start()]), Span(_STYLES[group], found[group]))
        end = found.end()
    yield Span("plain", text[end:])


def split(title: str, text: str, dialect: Dialect) -> list[Part]:
    """Each part's markup is whole, so a style that is cut goes on in the next."""
    parts = [Part("", "")]
    for style, rest in spans(title, text):
        while rest:
            marked, plain = parts[-1]
            cut = _cut(Span(style, rest), dialect.limit - units(marked), dialect)
            if cut:
                parts[-1] = Part(marked + dialect.mark_up(Span(style, rest[:cut])), plain + rest[:cut])
            if rest := rest[cut:]:
                parts.append(Part("", ""))
    return [part for part in parts if part.plain.strip()]  # a blank message is refused


def units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def _cut(span: Span, room: int, dialect: Dialect) -> int:
    """How much of a span to put in that room: all, or up to a late line's end, or to a late word's."""

    def overflows(length: int) -> bool:
        return units(dialect.mark_up(Span(span.style, span.text[:length]))) > room

    if len(span.text) <= room and not overflows(len(span.text)):
        return len(span.text)
    if room < dialect.limit // 4:
        return 0
    most = bisect.bisect_left(range(1, min(len(span.text), room) + 1), True, key=overflows)
    return next((at + 1 for gap in "\n " if (at := span.text.rfind(gap, most // 2, most)) >= 0), most)
