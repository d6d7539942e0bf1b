"""opencode. Hooks, token counts, retries and the choice of MCP servers go through a plugin, opencode.js."""

import json
import secrets
import time
from collections.abc import Mapping
from pathlib import Path

from craftd.agents.acp import opencode_login
from craftd.agents.acp.faults import after_retries, fault_of
from craftd.agents.acp.opencode_tools import Tools
from craftd.agents.acp.program import Program, workspace_name
from craftd.agents.acp.session import take_turn
from craftd.agents.driver import Driver, Json, Turn
from craftd.agents.events import Finished, Spent
from craftd.core.errors import CraftError
from craftd.core.hooks import ToolCall
from craftd.core.run import Usage
from craftd.system.sandbox import Footprint, installation

SETTINGS = {
    "plugin": [Path(__file__).with_suffix(".js").as_uri()],
    "autoupdate": False,
    "share": "disabled",
    "snapshot": False,  # craftd keeps the work in git
    "agent": {"title": {"disable": True}},  # a request that it would not count
}
IGNORED = ("node_modules", "package.json", "package-lock.json", "bun.lock", ".gitignore")


class Opencode(Program):
    counts_tokens = True
    _servers: list[str] | None = None  # known once the plugin has loaded

    def launch(self) -> tuple[list[str], dict[str, str]]:
        turn, hooks = self.turn, self.turn.hooks
        plugin: Json = {"before": hooks.guards(), "after": hooks.follows(), "servers": list(turn.mcp)}
        if hooks.guards() or hooks.follows():
            plugin["relay"] = turn.host.relay(Tools(turn).answer)
        return [] if "acp" in turn.command[1:] else ["acp"], {
            "CRAFT_OPENCODE": json.dumps(plugin),
            "OPENCODE_CONFIG_CONTENT": json.dumps(SETTINGS),
            "OPENCODE_DB": str(_conversations(turn.cwd, turn.env) / "opencode.db"),
            # It also listens on a port, where any local user could otherwise give it orders.
            "OPENCODE_SERVER_PASSWORD": secrets.token_hex(),
        }

    def check(self) -> None:
        if self._servers is None:
            problem = "opencode did not load the plugin that carries craftd's hooks and limits."
            raise CraftError(
                problem, "Take --pure and OPENCODE_PURE out of your config.toml, or update opencode."
            )
        if unknown := [name for name in self.turn.mcp if name not in self._servers]:
            raise CraftError(f"opencode has no MCP server {unknown[0]}.", "Add it with `opencode mcp add`.")

    def billing(self, model: str | None) -> str | None:
        return model and model.partition("/")[0]

    def translate(self, call: Json) -> ToolCall:
        return Tools(self.turn).translate(call["name"], call.get("rawInput", {}), call["toolCallId"])[0]

    def hear(self, method: str, params: Json) -> None:
        match method, params:
            case "_craftd/loaded", {"servers": servers}:
                self._servers = servers
            case "_craftd/step", {"tokens": tokens, "cost": cost}:
                output, cache = tokens["output"] + tokens["reasoning"], tokens["cache"]
                self.turn.host.emit(
                    Spent(Usage(tokens["input"], output, cache["write"], cache["read"], cost))
                )
            case "_craftd/retry", {"message": text, "attempt": attempt, "next": due}:
                if finished := after_retries(text, attempt, due / 1000 - time.time()):
                    self.give_up(finished)
            case "_craftd/error", {"name": "APIError", "data": {"message": text, "statusCode": status}}:
                self.give_up(Finished(text, fault_of(text, status)))


async def _take_turn(turn: Turn) -> Finished:
    try:
        return await take_turn(Opencode, turn)
    finally:
        opencode_login.take_back(_data(turn.env))


def footprint(program: Path, cwd: Path, env: Mapping[str, str]) -> Footprint:
    config, login = _folder(env, "XDG_CONFIG_HOME", ".config"), opencode_login.lend(_data(env))
    config.mkdir(mode=0o700, parents=True, exist_ok=True)
    for folder in (config, Path(env["HOME"], ".opencode")):
        if folder.is_dir() and not (folder / ".gitignore").exists():  # it fails if it cannot add this itself
            (folder / ".gitignore").write_text("\n".join(IGNORED))
    return Footprint(
        home=_data(env),
        parent_variable="XDG_DATA_HOME",
        links={opencode_login.REAL: login} if login else {},
        readable=(*installation(program), config),
        writable=(_conversations(cwd, env), _data(env) / "mcp-auth.json", *filter(None, [login])),
    )


def _has_login(env: Mapping[str, str]) -> bool:
    """A config that names a model or a provider may need none."""
    configs = _folder(env, "XDG_CONFIG_HOME", ".config").glob("opencode.json*")
    texts = (env.get("OPENCODE_CONFIG_CONTENT", ""), *(it.read_text(errors="replace") for it in configs))
    chosen = any('"model"' in text or '"provider"' in text for text in texts)
    return chosen or any(name.endswith("_API_KEY") for name in env) or (_data(env) / "auth.json").is_file()


def _conversations(cwd: Path, env: Mapping[str, str]) -> Path:
    """A folder for this workspace's own database. The usual one holds every project's conversations."""
    folder = _data(env) / workspace_name(cwd)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def _data(env: Mapping[str, str]) -> Path:
    return _folder(env, "XDG_DATA_HOME", ".local/share")


def _folder(env: Mapping[str, str], variable: str, usual: str) -> Path:
    return Path(env.get(variable) or Path(env["HOME"], usual), "opencode")


DRIVER = Driver(
    take_turn=_take_turn,
    program="opencode",
    install="npm install -g opencode-ai",
    login="Run `opencode auth login`.",
    has_login=_has_login,
    credentials=("OPENCODE_API_KEY", "OPENROUTER_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"),
    variables=("XDG_CONFIG_HOME", "XDG_DATA_HOME"),
    footprint=footprint,
)
