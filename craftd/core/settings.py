"""The user's config, with every default filled in."""

from typing import Any

from msgspec import Struct

from craftd.core.window import Window


class Agent(Struct, frozen=True, kw_only=True):
    name: str
    driver: str
    command: tuple[str, ...] = ()  # empty for the driver's usual program
    env: dict[str, str] = {}
    model: str = ""
    base_url: str = ""  # this and the next two are for the `api` driver
    key: str = ""  # the name of the secret that holds the endpoint's key
    context_window: int = 0  # tokens; 0 leaves it to the driver


# The agents that need no table, in the order in which they are looked for.
BUILT_IN = {
    name: Agent(name=name, driver=driver)
    for name, driver in (("claude", "claude"), ("codex", "codex"), ("opencode", "acp"), ("gemini", "acp"))
}


class Settings(Struct, frozen=True, kw_only=True):
    agent: tuple[str, ...] = ()
    agents: dict[str, Agent] = {}
    connections: dict[str, Any] = {}  # by outside service, each as its module in `config` read it
    max_agents: int = 3
    max_commands: int = 8
    daily_budget: int = 10_000_000
    sandbox: bool = True
    campaigns: bool = True
    window: Window | None = None
    retry_delay: float = 30.0
    stall_timeout: float = 600.0
    min_free_space: int = 1_000_000_000  # bytes

    @property
    def reconnect_delay(self) -> float:
        """The first wait after an outside service fails. Such a retry costs no tokens, so it comes sooner."""
        return self.retry_delay / 6
