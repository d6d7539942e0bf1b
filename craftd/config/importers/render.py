"""A job as the text of a task file."""

import json
import re
import textwrap

import tomli_w

from craftd.core.prompt import literal

Keys = dict[str, str | bool | list[str]]

# What reading a file as text would strip or refuse: a space at the end of a line, or a conflict marker.
_FRAGILE = re.compile(r"[^\S\n]$|\r|^[<>](?=[<>]{6}(?: |$))", re.MULTILINE)


def render(name: str, comments: list[str], keys: Keys, prompt: str) -> tuple[str, str]:
    """The file's path under .craft, and its text. Only TOML's escapes can keep a fragile prompt whole."""
    prompt = literal(prompt.replace("\r\n", "\n").strip())
    first, *rest = map(one_line, comments)
    above = [f"# {line}" for line in (first, *(line for it in rest for line in textwrap.wrap(it, 100)))]
    if _FRAGILE.search(prompt):
        toml = tomli_w.dumps({**keys, "prompt": prompt}, multiline_strings=True)
        escaped = _FRAGILE.sub(lambda match: f"\\u{ord(match[0]):04x}", toml)
        return f"automations/{name}.toml", "\n".join([*above, escaped])
    lines = [f"{key}:{_value(value)}" for key, value in keys.items()]
    return f"tasks/{name}.md", "\n".join(["---", *above, *lines, "---", prompt, ""])


def one_line(text: str) -> str:
    return " ".join("".join(it if it.isprintable() else " " for it in text).split())


def _value(value: str | bool | list[str]) -> str:
    if isinstance(value, list):
        return _value(value[0]) if len(value) == 1 else "".join(f"\n  -{_value(it)}" for it in value)
    bare = isinstance(value, str) and re.fullmatch(r"\w[\w ./*,+-]*(?::\d\d[\w ,-]*)*", value)
    return f" {value if bare else json.dumps(value, ensure_ascii=False)}"
