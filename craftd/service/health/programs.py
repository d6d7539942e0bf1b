"""Ask a program for its version."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from craftd.core.errors import CraftError
from craftd.system.process import output_of

PATIENCE = 20.0  # seconds


async def version_of(program: str, cwd: Path, env: Mapping[str, str]) -> str | None:
    """Only the number, so that nothing else that the program prints gets into a report."""
    try:
        code, said = await output_of([program, "--version"], cwd, env, PATIENCE, err=_ignore)
    except CraftError:
        return None
    found = re.search(rb"\d+(\.\d+)+", said)
    return found[0].decode() if found and not code else None


def missing_interpreter(program: str, path: str) -> str | None:
    """What a script's first line names, if that cannot be found."""
    try:
        with open(program, "rb") as file:
            line = file.readline(512).decode(errors="replace")
    except OSError:
        return None
    words = line[2:].split() if line.startswith("#!") else []
    needed = next((it for it in words if Path(it).name != "env" and it[0] != "-" and "=" not in it), None)
    return needed if needed and not shutil.which(needed, path=path) else None


def _ignore(_: bytes) -> None:
    """Warnings on stderr have numbers of their own."""
