"""Which of Claude Code's own files it gets in the sandbox."""

import json
import re
import struct
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from craftd.core.errors import CraftError
from craftd.system.sandbox import Footprint, installation

# What shapes its behaviour. All of it also runs outside, so none of it is writable.
SETTINGS = (
    "settings.json",
    "CLAUDE.md",
    "agents",
    "commands",
    "hooks",
    "output-styles",
    "plugins",
    "rules",
    "skills",
)
# Parts of .claude.json that hold other projects' prompts, and MCP servers with their keys.
PRIVATE = ("projects", "mcpServers", "githubRepoPaths")
LONGEST_NAME = 200


def footprint(program: Path, cwd: Path, env: Mapping[str, str]) -> Footprint:
    home, transcripts = home_of(env), transcripts_of(cwd, env)
    # Memory is read as instructions by whoever next opens Claude Code in this folder.
    memory = transcripts / "memory"
    for folder in (home, transcripts, memory):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    account = {key: value for key, value in _read(state_file(env)).items() if key not in PRIVATE}
    return Footprint(
        home=home,
        home_variable="CLAUDE_CONFIG_DIR",
        temp_variable="CLAUDE_CODE_TMPDIR",
        seeds={".claude.json": json.dumps(account).encode()},
        readable=(*installation(program), memory, *(home / name for name in SETTINGS)),
        # It saves a login by renaming, and writes in place when a mount makes that fail.
        writable=(home / ".credentials.json", transcripts),
    )


def transcripts_of(folder: Path, env: Mapping[str, str]) -> Path:
    return home_of(env) / "projects" / _project_name(folder.resolve())


def mcp_servers(names: Sequence[str], repo: Path, env: Mapping[str, str]) -> dict[str, Any]:
    """These of the servers that Claude Code would offer in the user's checkout, nearest scope first."""
    state = _read(state_file(env))
    scopes = (state, _read(repo / ".mcp.json"), state.get("projects", {}).get(str(repo), {}))
    known = {name: server for scope in scopes for name, server in scope.get("mcpServers", {}).items()}
    if unknown := [name for name in names if name not in known]:
        raise CraftError(f"Claude Code has no MCP server {unknown[0]}.", "Add it with `claude mcp add`.")
    return {name: known[name] for name in names}


def home_of(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or Path(env["HOME"], ".claude"))


def state_file(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or env["HOME"], ".claude.json")


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, TypeError, ValueError):
        return {}


def _project_name(cwd: Path) -> str:
    """The folder that Claude Code picks for transcripts. It counts in JavaScript's UTF-16 units."""
    units = [unit for (unit,) in struct.iter_unpack("<H", str(cwd).encode("utf-16-le", "replace"))]
    name = re.sub("[^a-zA-Z0-9]", "-", "".join(map(chr, units)))
    return name if len(name) <= LONGEST_NAME else f"{name[:LONGEST_NAME]}-{_digest(units)}"


def _digest(units: list[int]) -> str:
    """The size of the usual signed 32-bit string hash, in base 36."""
    number = 0
    for unit in units:
        number = (31 * number + unit) % 2**32
    number, digits = min(number, 2**32 - number), ""
    while number:
        number, digit = divmod(number, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return digits or "0"
