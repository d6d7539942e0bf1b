"""Bind a task to a thread by editing its file, as the user's editor would. The daemon never does."""

import json
import re
import stat
from pathlib import Path

from craftd.config import frontmatter
from craftd.core.errors import CraftError
from craftd.system.files import write_atomically


def bind(task: Path, thread: str) -> None:
    """Set the `thread` key, or remove it for an empty name. Every other line stays as it is."""
    if not thread.isprintable():
        raise CraftError(f"{thread!r} cannot name a thread.")
    task = task.resolve()
    text, mode = task.read_bytes().decode("utf-8-sig"), stat.S_IMODE(task.stat().st_mode)
    edit = _bound_toml if task.suffix == ".toml" else _bound_markdown
    edited = edit(text.replace("\r\n", "\n"), thread and json.dumps(thread, ensure_ascii=False))
    write_atomically(task, edited.replace("\n", "\r\n" if "\r\n" in text else "\n").encode())
    task.chmod(mode)


def _bound_markdown(text: str, value: str) -> str:
    keys, _, body_line = frontmatter.split(text)
    if keys is None:
        return f"---\nthread: {value}\n---\n{text}" if value else text
    lines = text.split("\n")
    old = next((key for key in keys if key.name == "thread"), None)
    start = old.line - 1 if old else body_line - 2
    below = [line for line in (old.more if old else ()) if line.strip()[:1] in ("", "#")]
    first = lines[keys[0].line - 1] if keys else ""
    new = [f"{first[: len(first) - len(first.lstrip())]}thread: {value}"] if value else []
    lines[start : start + (1 + len(old.more) if old else 0)] = [*new, *below]
    return "\n".join(lines)


def _bound_toml(text: str, value: str) -> str:
    # Long strings are matched too, so that a line of a prompt is never taken for the key.
    pattern = r"""(?s:"{3}.*?"{3}|'{3}.*?'{3})|^\[(?s:.*)|(?P<key>^[ \t]*thread[ \t]*=.*\n?)"""
    rest = re.sub(pattern, lambda it: "" if it["key"] else it[0], text, flags=re.MULTILINE)
    return f"thread = {value}\n{rest}" if value else rest
