"""Parse TOML from outside. tomllib's time and memory grow with the square of a dotted key's length."""

import re
from typing import Any

MOST_DOTS = 32

STRING = r""""(?:[^"\\\n]|\\.)*+"?|'[^'\n]*+'?"""
LONG_STRING = r'"{3}(?:[^"\\]|\\.|"(?!""))*+"{0,5}' + r"|'{3}(?:[^']|'(?!''))*+'{0,5}"
_PART = rf"[\w-]++|{STRING}"
_DEEP = rf"(?:(?>{_PART})[ \t]*+\.[ \t]*+){{{MOST_DOTS}}}"
_UNTIL_DEEP = rf"(?s)(?:{LONG_STRING}|\#[^\n]*+|(?!{_DEEP})(?:{_PART}|.))*+"


def loads(text: str) -> dict[str, Any]:
    """Raises only ValueError, worded as tomllib's own."""
    import tomllib

    shallow = re.match(_UNTIL_DEEP, text) if text.count(".") >= MOST_DOTS else None
    if shallow and shallow.end() < len(text):
        line = text.count("\n", 0, shallow.end()) + 1
        raise ValueError(f"The key is nested too deeply (at line {line})")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("The values are nested too deeply (at line 1)") from None
