"""Colour code, a line at a time: a hunk can start inside a string, which would invert all that follows."""

from functools import lru_cache
from html import escape
from pathlib import PurePosixPath

from markupsafe import Markup
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, String, _TokenType
from pygments.util import ClassNotFound

from craftd.core.text import visible

LONGEST = 400  # characters; some lexers take very long over a minified line
CLASSES = {
    Comment: "c",
    Keyword: "k",
    String: "s",
    Number: "n",
    Name.Function: "f",
    Name.Class: "f",
    Name.Tag: "k",
}


def highlighted(text: str, file: str) -> Markup:
    text, path = visible(text.removesuffix("\r")), PurePosixPath(file)
    lexer = _lexer(f"file{path.suffix}" if path.suffix else path.name) if len(text) <= LONGEST else None
    tokens = (
        [(_class_of(kind), part) for _, kind, part in lexer.get_tokens_unprocessed(text + "\n")]
        if lexer
        else []
    )
    if "".join(part for _, part in tokens) != text + "\n":  # colour is never worth showing other text
        return Markup.escape(text)
    spans = (f'<span class="{name}">{escape(part)}</span>' if name else escape(part) for name, part in tokens)
    return Markup("".join(spans).replace("\n", ""))


@lru_cache(maxsize=256)
def _class_of(kind: _TokenType) -> str:
    return next((name for group, name in CLASSES.items() if kind[: len(group)] == group), "")


@lru_cache(maxsize=256)
def _lexer(file: str) -> Lexer | None:
    try:
        return get_lexer_for_filename(file)
    except ClassNotFound:
        return None
