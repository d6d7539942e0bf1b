"""gitignore-style globs, plus the `{a,b}` that people expect and gitignore lacks."""

import functools
import re

from craftd.core.errors import CraftError

MAX_GLOBS = 256
MAX_LENGTH = 1000

_GLOB = re.compile(r"(?>(?:\\.|\{(?>(?:[^{}]|\{[^{}]*\})*)\}|\[[^\[\]]*\]|[^,])+)")
_BRACES = re.compile(r"(?<!\\)\{([^{},]*+,[^{}]*+)\}")
# Known to be good, which spares most tasks the import of pathspec and a compiled expression.
_PLAIN = re.compile(r"!?/?[\w*.-][\w*./-]*")


def parse_globs(items: list[str]) -> tuple[str, ...]:
    pending = [glob.strip().strip("\"'") for item in items for glob in _GLOB.findall(item)]
    globs: list[str] = []
    while pending:
        if len(globs) + len(pending) > MAX_GLOBS:
            raise CraftError(f"There are more than {MAX_GLOBS} globs.", "Use fewer, wider ones.")
        glob = pending.pop(0)
        if len(glob) > MAX_LENGTH:
            raise CraftError(f"A glob is longer than {MAX_LENGTH:,} characters.", "Make it a list.")
        if match := _BRACES.search(glob):
            pending[:0] = [glob[: match.start()] + part + glob[match.end() :] for part in match[1].split(",")]
        elif glob:
            globs.append(_checked(glob))
    if globs and all(glob.startswith("!") for glob in globs):
        raise CraftError("Every glob excludes, so nothing matches.", "Put `**` first.")
    return tuple(globs)


@functools.lru_cache(maxsize=1024)
def _checked(typed: str) -> str:
    glob = "**" if typed in (".", "./") else re.sub(r"^(!?)\./", r"\1/", typed)
    if ".." in glob.lstrip("!").split("/") or glob.startswith("~/"):
        raise CraftError(f"`{typed}` is outside the repo.", "Give a path from the repo's folder down.")
    if " " in glob and re.search(r"(\*[^\s*]*|/) +\S*(\*|/$)", glob):
        raise CraftError(
            f"`{typed}` looks like several globs.", "Put commas between them; `?` matches a space."
        )
    if not _PLAIN.fullmatch(glob) and not _accepted(glob):
        raise CraftError(f"`{typed}` is not a valid glob.", "Write it as in .gitignore, like `src/**/*.py`.")
    return glob


def _accepted(glob: str) -> bool:
    import pathspec

    try:
        patterns = pathspec.GitIgnoreSpec.from_lines([glob]).patterns
    except (ValueError, re.error):
        return False
    return any(pattern.include is not None for pattern in patterns)
