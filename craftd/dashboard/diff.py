"""A patch as files of numbered lines."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_NOTED = ("new file", "deleted file", "rename from", "new mode", "Binary files")
_KINDS = {"100644": "file", "100755": "executable", "120000": "symlink"}


class Line(NamedTuple):
    kind: str  # added, removed, same or note
    old: int | None
    new: int | None
    text: str


@dataclass
class File:
    name: str
    notes: list[str] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)

    def count(self, kind: str) -> int:
        return sum(line.kind == kind for line in self.lines)


def parse(patch: str) -> list[File]:
    return [_file(part) for part in re.split(r"^diff --git ", patch, flags=re.MULTILINE)[1:]]


def numbered(hunks: str) -> list[Line]:
    lines, old, new = [], 0, 0
    for row in hunks.removesuffix("\n").split("\n") if hunks else ():
        if row[:1] == "+":
            lines.append(Line("added", None, new := new + 1, row[1:]))
        elif row[:1] == "-":
            lines.append(Line("removed", old := old + 1, None, row[1:]))
        elif row[:1] == " ":
            lines.append(Line("same", old := old + 1, new := new + 1, row[1:]))
        else:
            if hunk := _HUNK.match(row):
                old, new = int(hunk[1]) - 1, int(hunk[2]) - 1
            lines.append(Line("note", None, None, row))
    return lines


def _file(part: str) -> File:
    header, mark, hunks = part.partition("\n@@")
    names, *rows = header.split("\n")
    renamed = next((row.removeprefix("rename to ") for row in rows if row.startswith("rename to ")), None)
    # Unless it was renamed, the first line is the same name twice.
    name = _unquoted(renamed) if renamed else _unquoted(names[len(names) // 2 + 1 :]).removeprefix("b/")
    return File(name, [_note(row) for row in rows if row.startswith(_NOTED)], numbered(mark[1:] + hunks))


def _note(row: str) -> str:
    if row.startswith("Binary"):
        return "binary"
    if row.startswith(("rename", "new mode")):
        return row
    verb, _, mode = row.partition(" file mode ")
    return f"{verb} {_KINDS.get(mode, f'file mode {mode}')}"


def _unquoted(name: str) -> str:
    """git writes an unusual name as a C string of its bytes."""
    if not name.startswith('"'):
        return name
    return name[1:-1].encode().decode("unicode_escape").encode("latin-1").decode(errors="replace")
