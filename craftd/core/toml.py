"""Parse TOML from outside. tomllib takes a kilobyte a table, and the square of a dotted key's length."""

import re
from typing import Any

MOST_DOTS = 32
MOST_ENTRIES = 50_000

# An unclosed one runs to its end, so that no search starts over inside it.
STRING_OR_COMMENT = "|".join(
    [
        r'"{3}(?>(?:[^"\\]++|\\[\s\S]|"(?!""))*)"{0,5}',
        r"'{3}(?>(?:[^']++|'(?!''))*)'{0,5}",
        r'"(?>(?:[^"\\\n]++|\\.)*)"?',
        r"'[^'\n]*+'?",
        r"\#[^\n]*",
    ]
)
_DEEP = rf"(?<![\w-])(?:[\w-]++[ \t]*+\.[ \t]*+){{{MOST_DOTS}}}"


def loads(text: str) -> dict[str, Any]:
    """Raises only ValueError, worded as tomllib's own."""
    import tomllib

    if text.count(".") >= MOST_DOTS or len(text) > MOST_ENTRIES:
        _refuse_the_costly(re.sub(STRING_OR_COMMENT, lambda it: "s" + "\n" * it[0].count("\n"), text))
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("The values are nested too deeply (at line 1)") from None


def _refuse_the_costly(skeleton: str) -> None:
    if sum(map(skeleton.count, ".=[{")) > MOST_ENTRIES:
        raise ValueError(f"It has more than {MOST_ENTRIES:,} keys, tables and lists (at line 1)")
    if deep := re.search(_DEEP, skeleton):
        line = skeleton.count("\n", 0, deep.start()) + 1
        raise ValueError(f"The key is nested too deeply (at line {line})")
