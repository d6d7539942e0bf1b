"""Which of Codex's own files it gets in the sandbox."""

import hashlib
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path

import tomli_w

from craftd.agents.driver import Json
from craftd.core.errors import CraftError
from craftd.system.sandbox import Footprint, installation

# What shapes its behaviour. All of it also runs outside, so none of it is writable.
SETTINGS = (".env", "AGENTS.md", "AGENTS.override.md", "agents", "hooks", "hooks.json", "rules", "skills")
NAMED_FILES = ("model_instructions_file", "model_catalog_json", "experimental_compact_prompt_file")
# Parts of config.toml that hold other projects, MCP servers with their keys, and read-only folders.
LEFT_OUT = ("projects", "mcp_servers", "sqlite_home", "log_dir")
LENT_LOGIN = "CRAFT_CODEX_LOGIN"  # how a turn tells the footprint where its copy of the login is


def footprint(program: Path, cwd: Path, env: Mapping[str, str]) -> Footprint:
    home, config = home_of(env), user_config(env)
    kept = {key: value for key, value in config.items() if key not in LEFT_OUT}
    named = (home / os.path.expanduser(config[key]) for key in NAMED_FILES if key in config)
    return Footprint(
        home=home,
        home_variable="CODEX_HOME",
        seeds={"config.toml": tomli_w.dumps(kept).encode()},
        folders={"sessions": make_sessions(cwd, env)},
        links={"auth.json": Path(env[LENT_LOGIN])} if LENT_LOGIN in env else {},
        readable=(*installation(program, "standalone"), *named, *(home / name for name in SETTINGS)),
    )


def home_of(env: Mapping[str, str]) -> Path:
    return Path(env.get("CODEX_HOME") or Path(env["HOME"], ".codex"))


def make_sessions(cwd: Path, env: Mapping[str, str]) -> Path:
    """A workspace's own folder of conversations. Codex files all by date, but finds an id at any depth."""
    home = home_of(env)
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = home / "sessions" / "craftd" / hashlib.sha256(bytes(cwd.resolve())).hexdigest()[:16]
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def user_config(env: Mapping[str, str]) -> Json:
    path = home_of(env) / "config.toml"
    try:
        return tomllib.loads(path.read_text())
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise CraftError(f"Codex's {path} cannot be read: {error}", "Correct that file.") from None
