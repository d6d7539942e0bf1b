"""Find the agents that a task asks for. A driver is loaded when it is first needed."""

import importlib
import os
import shutil
from collections.abc import Sequence
from typing import NamedTuple

from craftd.agents.driver import Driver
from craftd.core.errors import CraftError
from craftd.core.settings import BUILT_IN, Agent, Settings


class Found(NamedTuple):
    agent: Agent
    driver: Driver
    command: tuple[str, ...]

    @property
    def env(self) -> dict[str, str]:
        """What tells where the user keeps this agent's files."""
        names = ("HOME", *self.driver.variables)
        return {name: value for name, value in {**os.environ, **self.agent.env}.items() if name in names}


def find_agents(wanted: Sequence[str], settings: Settings) -> list[Found]:
    """Those of the wanted agents that are installed, in order. With none wanted, the first one found."""
    named, found, problems = wanted or settings.agent, [], []
    for name in named or BUILT_IN:
        try:
            found.append(_find(name, BUILT_IN | settings.agents))
        except CraftError as error:
            problems.append(error)
        if found and not named:
            break  # falling back would spend on an account that the user never chose
    if not found:
        raise problems[0]
    return found


def search_path(agent: Agent) -> str:
    return agent.env.get("PATH") or os.environ.get("PATH", os.defpath)


def _find(name: str, known: dict[str, Agent]) -> Found:
    if name not in known:
        remedy = f"Use one of {', '.join(known)}, or add [agents.{name}] to your config.toml."
        raise CraftError(f"There is no agent named {name}.", remedy)
    agent = known[name]
    driver: Driver = importlib.import_module(f"craftd.agents.{agent.driver}").driver(agent)
    program, *arguments = agent.command or (driver.program,)
    program = os.path.expanduser(program)
    if not program or ("/" in program and not os.path.isabs(program)):
        return Found(agent, driver, agent.command)  # it starts none, or one that lies in the workspace
    path = search_path(agent)
    if found := shutil.which(program, path=path):
        return Found(agent, driver, (found, *arguments))
    remedy = (
        f"Install it with: {driver.install}" if driver.install else "Check `command` in your config.toml."
    )
    raise CraftError(f"The agent {name} needs {program}, which is not on the PATH {path}", remedy)
