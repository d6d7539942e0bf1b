"""The user's config.toml."""

import importlib
import shlex
from pathlib import Path
from typing import Any

from craftd.config import tomlfile
from craftd.config import values as v
from craftd.config.folder import read_file
from craftd.config.frontmatter import Value
from craftd.config.problems import LineError, Problem, from_error, has_errors
from craftd.config.section import Section
from craftd.config.table import Key, Table
from craftd.config.text import decode
from craftd.core.errors import CraftError
from craftd.core.settings import BUILT_IN, Agent, Settings

# Each driver, which is also its module in `agents`, and the keys that an agent using it must give.
DRIVERS = {"claude": (), "codex": (), "acp": ("command",), "api": ("base_url",), "command": ("command",)}
# Each outside service: its table here, its module in `config.connections`, and its package in `gateways`.
CONNECTIONS = ("webhooks", "github", "telegram", "discord", "push")
EXAMPLES = {"command": 'command = ["sh", "agent.sh"]', "base_url": 'base_url = "http://localhost:11434/v1"'}


def _arguments(value: Value) -> tuple[str, ...]:
    if isinstance(value, list):
        return tuple(value)
    try:
        return tuple(shlex.split(v.TEXT.parse(value)))
    except ValueError:
        raise CraftError("A quote is never closed.", 'Write it as a list, like ["sh", "agent.sh"].') from None


def _environment(value: Value) -> dict[str, str]:
    items = v.VARIABLES.parse(value)
    if not all("=" in item for item in items):
        raise CraftError("Each variable needs a value.", 'Write it like { LANG = "C.UTF-8" }.')
    return dict(item.split("=", 1) for item in items)


_SETTINGS = Table(
    [
        Key("agent", v.WORDS),
        Key("max_agents", v.count(1)),
        Key("max_commands", v.count(1)),
        Key("daily_budget", v.TOKENS, mistakes=("budget",)),
        Key("sandbox", v.FLAG),
        Key("campaigns", v.FLAG),
        Key("window", v.WINDOW),
        Key("retry_delay", v.DELAY),
        Key("stall_timeout", v.TIME_LIMIT),
        Key("min_free_space", v.SIZE),
    ]
)
_AGENT = Table(
    [
        Key("driver", v.choice(*DRIVERS)),
        Key("command", v.Kind(_arguments, {})),
        Key("env", v.Kind(_environment, {})),
        Key("model", v.TEXT),
        Key("base_url", v.TEXT, mistakes=("url", "endpoint", "api_base")),
        Key("key", v.SECRET_NAME, mistakes=("api_key", "token")),
        Key("context_window", v.TOKEN_LIMIT),
    ]
)


def load_settings(path: Path) -> tuple[Settings, list[Problem]]:
    """What has an error keeps its default, so a caller should not start work on settings with errors."""
    file, data = str(path), read_file(path)
    if not data:
        return Settings(), []
    try:
        table, lines = tomlfile.parse(decode(data))
    except LineError as error:
        return Settings(), [from_error(file, 1, error)]
    root = Section(file, lines, _SETTINGS, table)
    agents, connections = _agents(root.take("agents")), _connections(root)
    whole = not has_errors(root.problems)
    settings = Settings(agents=agents, connections=connections, **root.read_the_rest(_SETTINGS)[0])
    for name in settings.agent:
        if name not in agents and name not in BUILT_IN and whole:
            root.refuse(f"There is no agent `{name}`. Define it under [agents.{name}].", "agent")
    return settings, sorted(root.problems)


def _agents(tables: Section | None) -> dict[str, Agent]:
    agents = {}
    for section in tables.each() if tables else ():
        if (given := section.read(_AGENT)) is not None:
            name = section.name
            fields: dict[str, Any] = {"driver": BUILT_IN[name].driver if name in BUILT_IN else name}
            agent = Agent(name=name, **fields | given)
            if lack := _lack(agent):
                section.refuse(lack)
            else:
                agents[name] = agent
    return agents


def _connections(root: Section) -> dict[str, Any]:
    read = {
        name: importlib.import_module(f"craftd.config.connections.{name}").read(section)
        for name in CONNECTIONS
        if (section := root.take(name))
    }
    return {name: it for name, it in read.items() if it is not None}


def _lack(agent: Agent) -> str | None:
    if agent.driver not in DRIVERS:
        return f"Agent `{agent.name}` has no `driver`. Set it to {' or '.join(DRIVERS)}."
    ready = agent.name in BUILT_IN and BUILT_IN[agent.name].driver == agent.driver
    for key in () if ready else DRIVERS[agent.driver]:
        if not getattr(agent, key):
            return f"Agent `{agent.name}` has no `{key}`. Add one, like {EXAMPLES[key]}."
    return None
