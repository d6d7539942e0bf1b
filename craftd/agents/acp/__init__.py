"""Any program that speaks the Agent Client Protocol, with ready entries for opencode and Gemini CLI."""

from functools import partial
from pathlib import Path

from craftd.agents.acp import gemini, opencode
from craftd.agents.acp.program import Program
from craftd.agents.acp.session import take_turn
from craftd.agents.driver import Driver
from craftd.core.settings import Agent
from craftd.system.sandbox import Footprint, installation

READY = {"opencode": opencode.DRIVER, "gemini": gemini.DRIVER}
OTHER = Driver(
    take_turn=partial(take_turn, Program),
    login="Log in with that agent's own program.",
    footprint=lambda program, *_: Footprint(readable=installation(program)),
)


def driver(agent: Agent) -> Driver:
    program = Path(agent.command[0]).stem if agent.command else ""
    return READY.get(program) or READY.get(agent.name) or OTHER
