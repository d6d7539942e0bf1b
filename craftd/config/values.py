"""The kinds of value that a key can take: how each is parsed, and how it looks in a JSON Schema."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from craftd.config.clock import parse_window, parse_zone
from craftd.config.events import parse_event
from craftd.config.frontmatter import Style, Value
from craftd.config.globs import parse_globs
from craftd.config.schedules import parse_schedules
from craftd.core.errors import CraftError
from craftd.core.units import parse_duration, parse_size, parse_tokens

MAX_ITEMS = 256
MAX_LIST = 25_000  # characters
MAX_WORD = 500

_FLAGS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_STRING = {"type": "string"}
_STRINGS = {"type": ["string", "array"], "items": _STRING}


class Kind(NamedTuple):
    parse: Callable[[Value], Any]  # raises CraftError
    schema: dict[str, Any]
    style: Style = "data"


def _text(value: Value) -> str:
    if not isinstance(value, str):
        raise CraftError("It takes one value, not a list or a table.", "Give it as text.")
    return _clean(value).strip()


def _clean(text: str) -> str:
    if "\0" in text:
        raise CraftError("It holds a NUL character.", "Remove the escape, or use single quotes.")
    return text


def _command(value: Value) -> str:
    if not isinstance(value, str):
        raise CraftError(
            "It takes one shell command, not a list.", "Write one line, joining steps with `&&`."
        )
    return _text(value)


def _word(value: Value) -> str:
    if not (text := _text(value)):
        raise CraftError("It has no value.", "Give it one, or remove the line.")
    if len(text) > MAX_WORD:
        raise CraftError(f"It is longer than {MAX_WORD} characters.", "Shorten it.")
    return text


def _items(value: Value) -> list[str]:
    if isinstance(value, dict):
        raise CraftError("It takes a value or a list, not a table.", "Give it as text.")
    items = value.split("\n") if isinstance(value, str) else value
    if len(items) > MAX_ITEMS:
        raise CraftError(f"It has more than {MAX_ITEMS} items.", "Use fewer.")
    if sum(map(len, items)) > MAX_LIST:
        raise CraftError(f"It is longer than {MAX_LIST:,} characters.", "Shorten it.")
    return [text for item in items if (text := _text(item))]


def _names(value: Value) -> tuple[str, ...]:
    names = (name.strip().strip("\"'") for item in _items(value) for name in item.split(","))
    return tuple(dict.fromkeys(filter(None, names)))


def _words(value: Value) -> tuple[str, ...]:
    return tuple(word for name in _names(value) for word in name.split())


def _flag(value: Value) -> bool:
    if (flag := _FLAGS.get(_word(value).lower())) is None:
        raise CraftError(f"`{value}` is neither true nor false.", "Write `true` or `false`.")
    return flag


def _if_changed(value: Value) -> tuple[str, ...]:
    if isinstance(value, str) and value.lower() in _FLAGS:
        return ("**",) if _flag(value) else ()
    return parse_globs(_items(value))


def _variables(value: Value) -> tuple[str, ...]:
    """NAME or NAME=VALUE. A comma in a value stays there unless a space and another name follow."""
    if isinstance(value, dict):
        items = [f"{name}={_clean(text)}" for name, text in value.items()]
    else:
        items = [_unquoted(variable) for item in _items(value) for variable in _split(item, value)]
    for item in items:
        if not re.fullmatch(_NAME, item.partition("=")[0]):
            raise CraftError(
                f"`{item.partition('=')[0]}` is not a variable's name.", "Write NAME or NAME=VALUE."
            )
    return tuple(dict.fromkeys(items))


def _split(item: str, whole: Value) -> list[str]:
    if "=" not in item:
        return list(_words(item))
    separator = r""",\s+(?=[A-Z_][A-Z0-9_]*(?:,|$)|\w+=)(?=[^"]*+(?>(?:"[^"]*+"[^"]*+)*)$)"""
    return re.split(separator, item) if isinstance(whole, str) else [item]


def _unquoted(variable: str) -> str:
    quoted = re.fullmatch(r"""(\w+=)("[^"]*"|'[^']*')""", variable)
    return quoted[1] + quoted[2][1:-1] if quoted else variable


def _positive(parse: Callable[[str], float]) -> Callable[[Value], float]:
    def checked(value: Value) -> float:
        if not (number := parse(_word(value))):
            raise CraftError("Zero would let nothing run.", "Give a larger value, or remove the line.")
        return number

    return checked


def _secret_name(value: Value) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name := _text(value)):
        raise CraftError(
            "This is a secret's name, not its value.", "Store the value with `craftd secret set NAME`."
        )
    return name


def count(least: int) -> Kind:
    def parse(value: Value) -> int:
        if not re.fullmatch(r"\+?[0-9]{1,6}", text := _word(value)) or int(text) < least:
            raise CraftError(
                f"`{text}` is not a usable count.", f"Give a whole number from {least} to 999999."
            )
        return int(text)

    return Kind(parse, {"type": "integer", "minimum": least})


def choice(*options: str) -> Kind:
    def parse(value: Value) -> str:
        if (text := _word(value).lower()) not in options:
            raise CraftError(f"`{value}` is not one of its values.", f"Use {' or '.join(options)}.")
        return text

    return Kind(parse, {"enum": list(options)})


TEXT = Kind(_text, _STRING)
PROSE = Kind(_text, _STRING, "prose")
COMMAND = Kind(_command, _STRING, "command")
FLAG = Kind(_flag, {"type": "boolean"})
NAMES = Kind(_names, _STRINGS)
WORDS = Kind(_words, _STRINGS)
EVENTS = Kind(lambda value: tuple(dict.fromkeys(map(parse_event, _names(value)))), _STRINGS)
GLOBS = Kind(lambda value: parse_globs(_items(value)), _STRINGS)
FLAG_OR_GLOBS = Kind(_if_changed, {"type": ["boolean", "string", "array"], "items": _STRING})
SCHEDULES = Kind(lambda value: parse_schedules(_items(value)), _STRINGS)
ZONE = Kind(lambda value: "" if _text(value).lower() in ("", "local") else parse_zone(_text(value)), _STRING)
SECRET_NAME = Kind(_secret_name, _STRING)
WINDOW = Kind(lambda value: parse_window(_word(value)), _STRING)
DELAY = Kind(lambda value: parse_duration(_word(value)), _STRING)
TIME_LIMIT = Kind(_positive(parse_duration), _STRING)
TOKENS = Kind(lambda value: parse_tokens(_word(value)), {"type": ["string", "integer"]})
TOKEN_LIMIT = Kind(_positive(parse_tokens), TOKENS.schema)
SIZE = Kind(lambda value: parse_size(_word(value)), TOKENS.schema)
VARIABLES = Kind(_variables, {"type": ["string", "array", "object"], "items": _STRING}, "pairs")
