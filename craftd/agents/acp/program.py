"""What the protocol leaves to each program. A ready entry overrides what it knows better."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from craftd.agents.acp.calls import by_kind
from craftd.agents.driver import Json, Turn
from craftd.agents.events import Finished
from craftd.core.errors import CraftError
from craftd.core.hooks import ToolCall

OTHER_AGENT = "Remove it, or give this task another agent."


class Program:
    counts_tokens = False  # it emits Spent itself, so the protocol's figures are not needed

    def __init__(self, turn: Turn, give_up: Callable[[Finished], None]) -> None:
        self.turn = turn
        self.give_up = give_up

    def launch(self) -> tuple[list[str], dict[str, str]]:
        """Arguments and variables to add. Refuses what the program cannot honour."""
        name = self.turn.agent.name
        if self.turn.hooks.guards() or self.turn.hooks.follows():
            # The protocol lets an agent choose which calls it asks about.
            raise CraftError(f"The agent {name} cannot be held to a tool hook.", OTHER_AGENT)
        if self.turn.mcp:
            raise CraftError(
                f"craftd cannot choose the MCP servers of {name}.", "Remove `mcp` from the task."
            )
        return [], {}

    def check(self) -> None:
        """The last chance to refuse: a conversation is open, and nothing is spent yet."""

    def billing(self, model: str | None) -> str | None:
        return None

    def translate(self, call: Json) -> ToolCall:
        return by_kind(call)

    async def refusal(self, call: ToolCall) -> str:
        """Why a call that the program asks about may not go ahead. Otherwise the sandbox sets the bounds."""
        return ""

    def hear(self, method: str, params: Json) -> None:
        """Sees each notification, including those of the program's own."""


def workspace_name(cwd: Path) -> str:
    return f"craftd-{hashlib.sha256(bytes(cwd.resolve())).hexdigest()[:16]}"
