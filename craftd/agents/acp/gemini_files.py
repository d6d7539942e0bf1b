"""Gemini CLI's own files: what they say, and which of them it gets in the sandbox."""

import tomllib
from collections.abc import Mapping
from pathlib import Path

from craftd.agents.acp.program import workspace_name
from craftd.agents.driver import Json
from craftd.core.errors import CraftError
from craftd.system.sandbox import Footprint, installation

# What shapes its behaviour. All of it also runs outside, so none of it is writable.
SETTINGS = (
    "settings.json",
    ".env",
    "GEMINI.md",
    "commands",
    "extensions",
    "hooks",
    "policies",
    "skills",
    "tmp/bin",
)
LOGINS = ("oauth_creds.json", "gemini-credentials.json", "google_accounts.json", "mcp-oauth-tokens.json")
OWNER = ".project_root"  # the file by which it finds a folder's conversations


def footprint(program: Path, cwd: Path, env: Mapping[str, str]) -> Footprint:
    home = _home(env)
    project = _project(home, cwd.resolve())
    (project / "chats").mkdir(exist_ok=True)
    return Footprint(
        home=home,
        parent_variable="GEMINI_CLI_HOME",
        readable=(
            *installation(program),
            project / OWNER,
            project / "memory",
            *(home / it for it in SETTINGS),
        ),
        writable=(project / "chats", *(home / name for name in LOGINS)),
    )


def login_kind(env: Mapping[str, str]) -> str:
    match _read(_home(env) / "settings.json"):
        case {"security": {"auth": {"selectedType": str(kind)}}}:
            return kind
    return "gemini-api-key"


def has_login(env: Mapping[str, str]) -> bool:
    saved = ("oauth_creds.json", "gemini-credentials.json", ".env")
    given = env.keys() & {"GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT"}
    return bool(given) or any((_home(env) / name).is_file() for name in saved)


def mcp_servers(cwd: Path, env: Mapping[str, str]) -> set[str]:
    extensions = _home(env).glob("extensions/*/gemini-extension.json")
    sources = (_home(env) / "settings.json", cwd / ".gemini/settings.json", *extensions)
    return {name for source in sources for name in _read(source).get("mcpServers") or ()}


def rules(env: Mapping[str, str]) -> list[Json]:
    """Those of the user's own policies."""
    found = []
    for path in sorted(_home(env).glob("policies/*.toml")):
        try:
            found += tomllib.loads(path.read_text()).get("rule", [])
        except (OSError, ValueError) as error:
            raise CraftError(f"{path} cannot be read: {error}", "Correct it, or remove it.") from error
    return found


def _project(home: Path, cwd: Path) -> Path:
    for owner in home.glob(f"tmp/*/{OWNER}"):
        if owner.read_bytes().strip() == bytes(cwd):
            return owner.parent
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    project = home / "tmp" / workspace_name(cwd)
    project.mkdir(parents=True, exist_ok=True)
    (project / OWNER).write_bytes(bytes(cwd))
    return project


def _home(env: Mapping[str, str]) -> Path:
    return Path(env.get("GEMINI_CLI_HOME") or env["HOME"], ".gemini")


def _read(path: Path) -> Json:
    """JSON with comments. The workspace's may be anything, even a pipe."""
    import pyjson5

    try:
        return dict(pyjson5.decode(path.read_text())) if path.is_file() else {}
    except (OSError, TypeError, ValueError, pyjson5.Json5Exception):
        return {}
