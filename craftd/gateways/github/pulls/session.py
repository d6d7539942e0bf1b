"""What every dealing with a pull request needs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from craftd.config.connections.github import GitHub
from craftd.core.pull import Pull
from craftd.engine.job import Engine
from craftd.engine.worktrees.trees import checkout_git
from craftd.gateways.github.client import Client
from craftd.gateways.github.pulls.origin import Origin


@dataclass(frozen=True)
class Session:
    engine: Engine
    settings: GitHub
    client: Client

    def origin(self, pull: Pull) -> Origin:
        url = f"{self.settings.web_url}/{pull.repository}.git"
        return Origin(checkout_git(pull.repo), url, self.engine.paths.state, self.client.token)


@asynccontextmanager
async def session_for(engine: Engine) -> AsyncIterator[Session]:
    """For a command, or a run with no daemon: neither can wait for the connection."""
    token, settings = engine.pulls.token(), engine.profile.settings.connections["github"]
    async with Client(settings, token, lambda *_: None) as client:
        yield Session(engine, settings, client)


def path_of(pull: Pull) -> str:
    return f"/repos/{pull.repository}/pulls/{pull.number}"
