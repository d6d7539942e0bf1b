"""The connection to GitHub: one client, and the parts that share it."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from craftd.config.connections.github import GitHub
from craftd.gateways.connections import Link
from craftd.gateways.github.client import Client, GitHubError
from craftd.gateways.github.exports import follow_exports
from craftd.gateways.github.polling import poll
from craftd.gateways.github.pulls.following import follow
from craftd.system.clock import sleep_until

# A part runs until it is cancelled or has nothing left to do. If one raises, all are started again.
Part = Callable[[Link, GitHub, Client], Coroutine[Any, Any, None]]


async def _greet(link: Link, settings: GitHub, client: Client) -> None:
    """Have `status` tell of a bad token before any work needs it. This request counts against no limit."""
    while True:
        try:
            await client.get("/rate_limit")
        except GitHubError as error:
            if error.passing:
                await sleep_until(error.next_try(settings.poll))
                continue
        return


PARTS: list[Part] = [
    _greet,
    follow,
    poll,
    follow_exports,
]


async def serve(link: Link, settings: GitHub) -> None:
    async with Client(settings, link.secret(settings.token), link.report) as client:
        try:
            async with asyncio.TaskGroup() as group:
                for part in PARTS:
                    group.create_task(part(link, settings, client))
                await asyncio.Event().wait()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
