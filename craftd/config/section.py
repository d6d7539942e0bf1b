"""One table of the user's config.toml, which notes what is wrong with it as it is read."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from craftd.config import tomlfile
from craftd.config.problems import Problem, has_errors
from craftd.config.table import Table


@dataclass(frozen=True)
class Section:
    file: str
    lines: tomlfile.Lines
    top: Table  # the keys that belong above the first table
    items: dict[str, Any]
    path: tuple[str, ...] = ()
    problems: list[Problem] = field(default_factory=list)  # shared by the whole file

    @property
    def name(self) -> str:
        return self.path[-1]

    def take(self, name: str) -> "Section | None":
        """Remove the table of that name from this one, before `read` would call it an unknown key."""
        key = next((it for it in self.items if it.lower() == name), None)
        return None if key is None else self._inner(key, self.items.pop(key), f"[{self._dotted(key)}]")

    def each(self) -> Iterator["Section"]:
        """The tables in one that holds nothing else, as [agents] does."""
        inner = (self._inner(key, it, f"[{self._dotted('NAME')}]") for key, it in self.items.items())
        return filter(None, inner)

    def read(self, table: Table) -> dict[str, Any] | None:
        """The values given, or None if any has an error."""
        values, found = self.read_the_rest(table)
        return None if found else values

    def read_the_rest(self, table: Table) -> tuple[dict[str, Any], bool]:
        """The values that have no error, and whether any has."""
        # A line added to the end of a TOML file lands in its last table.
        strays = [key for key in self.items if not table.find(key) and self.top.find(key)]
        for key in strays:
            where = f"`{key}` is under [{self._dotted()}], where it does nothing."
            self.refuse(f"{where} Move it above the first table.", key)
        items = [(key, self._line(key), it) for key, it in self.items.items() if key not in strays]
        given, found = table.read(self.file, items)
        self.problems.extend(found)
        return {name: it.value for name, it in given.items()}, bool(strays) or has_errors(found)

    def refuse(self, message: str, *key: str) -> None:
        self.problems.append(Problem(self.file, self._line(*key), "error", message))

    def _inner(self, key: str, items: object, header: str) -> "Section | None":
        if isinstance(items, dict):
            return replace(self, items=items, path=(*self.path, key))
        self.refuse(f"`{self._dotted(key)}` must be a table. Start it with a line such as {header}.", key)
        return None

    def _line(self, *key: str) -> int:
        return tomlfile.line_of(self.lines, *self.path, *key)

    def _dotted(self, *key: str) -> str:
        return ".".join((*self.path, *key))
