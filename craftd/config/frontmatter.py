"""Front matter: YAML's shapes, with values that mean what was typed.

A YAML loader rejects `*/5 * * * *`, reads `17:30` as 1050 and cuts `echo "a #1"` short. So lines and lists
are split here, and YAML is asked only about escapes and `|` blocks. There are no anchors, aliases or tags.
"""

import re
from typing import Literal, NamedTuple

from craftd.config.problems import LineError
from craftd.core.errors import CraftError

Value = str | list[str] | dict[str, str]
# A command is kept whole. Prose may end in a `# comment`. Data may also be a list, and pairs a mapping.
Style = Literal["command", "prose", "data", "pairs"]

MAX_LINES = 1000
MAX_LINE = 10_000

_KEY = re.compile(r"""["']?(\w[\w .-]{0,60}?)["']?\s*:(.*)""")
# Groups are atomic rather than possessive, which Python matches wrongly before 3.11.5.
_QUOTED = r"""(?<![\w\\])(?:"(?>(?:[^"\\]|\\.)*)"|'(?>(?:[^']|'')*)')"""
_SCALAR = re.compile(rf"({_QUOTED})(?:\s+#.*)?", re.DOTALL)
_BLOCK = re.compile(r"[|>][-+\d]{0,2}(\s+#.*)?")
_COMMENTS = {
    "prose": re.compile(rf"{_QUOTED}|((?:^|\s)#(?:\s|$))"),  # not the # of `Fix issue #12`
    "data": re.compile(rf"{_QUOTED}|((?:^|\s)#)"),
}
_NESTED = r"\{[^{}]*\}|\[[^\[\]]*\]"
_FLOW = re.compile(rf"\[((?>(?:{_QUOTED}|{_NESTED}|[^\[\]])*))\]")
# The commas of `0 9,17 * * *` and `daily 7:00, 13:00` stay in their items.
_INNER_COMMA = r""",(?![\s"']|$)|,(?= \d\d?(?:[:.]\d\d| ?[aApP][mM]))"""
_ITEM = re.compile(rf"""\s*+((?:{_QUOTED})(?=\s*(?:,|$))|(?>(?:{_QUOTED}|{_NESTED}|[^,]|{_INNER_COMMA})+))""")


class Written(NamedTuple):
    """One key as it stands in the file."""

    name: str
    line: int
    head: str  # what follows the colon
    more: list[str]  # the lines below that belong to it


def split(text: str) -> tuple[list[Written] | None, str, int]:
    """The keys (None with no front matter), the body, and the line on which the body starts."""
    lines = text.split("\n")
    start = next((number for number, line in enumerate(lines) if line), 0)
    if lines[start].strip() == "+++":
        raise LineError(start + 1, "Front matter is YAML, not TOML.", "Use `---` lines and `key: value`.")
    if not _is_fence(lines[start].strip()):
        return None, text, 1
    fence = lines[start]
    for end in range(start + 1, min(len(lines), start + MAX_LINES + 2)):
        if lines[end] in (fence, "...") or _is_fence(lines[end]):
            return _keys(lines[start + 1 : end], start + 2), "\n".join(lines[end + 1 :]), end + 2
    remedy = f"End it with a line of `---`, within {MAX_LINES} lines."
    raise LineError(start + 1, "The front matter is never closed.", remedy)


def _is_fence(line: str) -> bool:
    return line.startswith("---") and not line.strip("-")


def _keys(lines: list[str], first: int) -> list[Written]:
    keys: list[Written] = []
    margin = ""
    for number, line in enumerate(lines, first):
        if len(line) > MAX_LINE:
            raise LineError(number, f"The line is longer than {MAX_LINE:,} characters.", "Shorten it.")
        if not keys:
            if line.lstrip()[:1] in ("", "#"):
                continue
            margin = line[: -len(line.lstrip())]
        line = line.removeprefix(margin)
        if match := _KEY.fullmatch(line):
            keys.append(Written(match[1], number, match[2].strip(), []))
        elif keys and (not line or line[0].isspace() or line[0] in "#-]}"):
            keys[-1].more.append(line)
        else:
            remedy = "Write `key: value`, or close the front matter with `---` above this line."
            raise LineError(number, f"`{line}` is not a key and a value.", remedy)
    return keys


def value_of(written: Written, style: Style) -> Value:
    head = written.head
    if head[:1] in ("|", ">") and _BLOCK.fullmatch(head):
        return _yaml("\n".join([head, *written.more, ""])).strip("\n")
    if not written.more:
        return _inline(head, style)
    lines = [line for line in map(str.strip, written.more) if line and line[0] != "#"]
    if not lines:
        return _inline(head, style)
    if head and head[0] != "#":
        return _continued([head, *lines], style)
    if style != "prose" and all(line == "-" or line.startswith(("- ", "-\t")) for line in lines):
        return [_scalar(line[1:].strip(), style) for line in lines]
    if style == "pairs" and _KEY.fullmatch(lines[0]):
        return _pairs(lines)
    return _continued(lines, style)


def _continued(lines: list[str], style: Style) -> Value:
    """Several lines that make one value. Only prose, quotes and brackets say clearly that they do."""
    joined = " ".join(lines if style == "command" else [_uncommented(line, style) for line in lines])
    bracketed = style != "command" and joined[0] + joined[-1] in ("[]", "{}")
    if len(lines) == 1 or bracketed or _SCALAR.fullmatch(joined):
        return _inline(joined, style)
    if style == "prose" and not any(re.match(r"[a-z_]+:(\s|$)", line) for line in lines[1:]):
        return joined
    how = "put `- ` before each item of a list" if style in ("data", "pairs") else "use `|` for several lines"
    raise CraftError(f"It is unclear how `{lines[1]}` belongs to it.", f"Unindent a key, or {how}.")


def _inline(text: str, style: Style) -> Value:
    if style in ("data", "pairs") and text.startswith(("[", "{")):
        text = _uncommented(text, style)
        if flow := _FLOW.fullmatch(text):
            return [_scalar(item, style) for item in _items(flow[1])]
        if style == "pairs" and text[0] + text[-1] == "{}":
            return _pairs(_items(text[1:-1]))
        if text.count("[") > text.count("]"):
            raise CraftError("The list is never closed.", "End it with `]`.")
    if style == "command" and re.fullmatch(r"""\[\s*("[^"]*"|'[^']*')\s*(,.*)?(?<! )\]""", text):
        return _items(text[1:-1])  # an argument list, which no shell would run
    return _scalar(text, style)


def _items(text: str) -> list[str]:
    return [item for match in _ITEM.finditer(text) if (item := match[1].strip().lstrip(","))]


def _pairs(lines: list[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for line in lines:
        match = _KEY.fullmatch(line)
        if not match or match[1] in pairs:
            raise CraftError(f"`{line}` is not a new name with a value.", "Give each `NAME: value` once.")
        pairs[match[1]] = _scalar(match[2].strip(), "data")
    return pairs


def _scalar(text: str, style: Style) -> str:
    if style != "prose" and text.startswith(("\u201c", "\u2018")):
        raise CraftError("It starts with a curly quote.", "Use straight quotes, or none.")
    if text.startswith(('"', "'")):
        if quoted := _SCALAR.fullmatch(text):
            return _unquoted(quoted[1])
        if style != "prose" and not re.match(_QUOTED, text):
            raise CraftError("The quote is never closed.", f"End it with {text[0]}.")
    return text if style == "command" and not text.startswith("#") else _uncommented(text, style)


def _unquoted(quoted: str) -> str:
    if quoted[0] == "'":
        return quoted[1:-1].replace("''", "'")
    return _yaml(quoted) if "\\" in quoted else quoted[1:-1]


def _uncommented(text: str, style: Style) -> str:
    if "#" in text:
        for match in _COMMENTS["prose" if style == "prose" else "data"].finditer(text):
            if match[1]:
                return text[: match.start()].rstrip()
    return text


def _yaml(scalar: str) -> str:
    import yaml

    try:
        return str(yaml.load(f"key: {scalar}", getattr(yaml, "CBaseLoader", yaml.BaseLoader))["key"])
    except yaml.YAMLError as error:
        remedy = "Use single quotes or none." if scalar[0] == '"' else "Indent each line alike, with spaces."
        raise CraftError(f"YAML cannot read it: {getattr(error, 'problem', error)}.", remedy) from None
