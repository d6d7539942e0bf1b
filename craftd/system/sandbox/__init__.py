"""One sandbox around all that an agent task runs: bubblewrap on Linux, Seatbelt on macOS."""

import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from craftd.core.errors import CraftError
from craftd.system.process import output_of
from craftd.system.sandbox.access import Access, Footprint, installation
from craftd.system.sandbox.allow import allowance
from craftd.system.sandbox.variables import cache_variables, environment

if sys.platform == "darwin":
    from craftd.system.sandbox import seatbelt as _backend
else:
    from craftd.system.sandbox import bubblewrap as _backend

__all__ = [
    "Access",
    "Footprint",
    "allowance",
    "cache_variables",
    "confine",
    "environment",
    "installation",
    "require",
]

_proven = False


def confine(argv: Sequence[str], access: Access, env: Mapping[str, str]) -> list[str]:
    """The command line that runs `argv` in the sandbox. Start it once, with the same `env`."""
    return _backend.command(argv, access, env)


async def require() -> None:
    """Refuse unless a sandbox really starts: an installed one may still be forbidden by the kernel."""
    global _proven
    if not _proven:
        with tempfile.TemporaryDirectory(prefix="craftd-") as folder:
            await _try(Path(folder))
        _proven = True


async def _try(folder: Path) -> None:
    argv = confine(["/bin/sh", "-c", ":"], Access(cwd=folder, temp=folder), {})
    code, said = await output_of(argv, folder, {}, timeout=30)
    if code:
        reason = said.decode(errors="replace").strip() or "it gave no reason"
        raise CraftError(f"Agent tasks need a sandbox, and it does not start: {reason}", _backend.remedy())
