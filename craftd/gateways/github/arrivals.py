"""Where pushed and polled events meet: which repos one is for, and whether its actor is a collaborator."""

import asyncio
import contextlib

from msgspec import structs

from craftd.config.connections.github import GitHub
from craftd.core.errors import CraftError
from craftd.core.github import Actor, GitHubEvent
from craftd.core.run import Run
from craftd.engine.job import Engine
from craftd.gateways.github.client import Client, GitHubError
from craftd.gateways.github.people import may_write
from craftd.gateways.github.remote import repository_of
from craftd.gateways.site import Site
from craftd.triggers.outside import Outside

ANSWER_WITHIN = 8.0  # seconds; GitHub gives up on a delivery after ten


async def audiences(site: Site, settings: GitHub) -> dict[str, dict[str, set[str]]]:
    """For each repository on GitHub, the repos that are clones of it and the events that each waits for."""
    found: dict[str, dict[str, set[str]]] = {}
    for key, shelf in list(site.engine.catalog.shelves.items()):
        if names := site.events.from_github(key):
            with contextlib.suppress(CraftError):  # `why` tells of a repo that is not on GitHub
                found.setdefault((await repository_of(shelf.repo, settings)).lower(), {})[key] = names
    return found


async def pushed(site: Site, event: GitHubEvent) -> list[Run] | None:
    settings = site.engine.profile.settings.connections.get("github", GitHub())
    audience = (await audiences(site, settings)).get(event.actor.repo.lower(), {})
    if not any(event.name in names for names in audience.values()):
        return []
    return deliver(site, audience, event, await checked(site.engine, event.actor))


def deliver(site: Site, audience: dict[str, set[str]], event: GitHubEvent, actor: Actor) -> list[Run] | None:
    """None if every repo has had it before."""
    outside, event = Outside(site.engine, site.events), structs.replace(event, actor=actor)
    results = [outside.github(repo, event) for repo, names in audience.items() if event.name in names]
    return None if all(it is None for it in results) else [run for it in results for run in it or ()]


async def ask_about(client: Client, actor: Actor) -> Actor:
    if actor.collaborator or not actor.login:
        return actor
    try:
        return structs.replace(actor, collaborator=await may_write(client, actor.repo, actor.login))
    except GitHubError as error:
        if error.status == 403:  # the token may not ask
            return actor
        raise


async def checked(engine: Engine, actor: Actor) -> Actor:
    """For a webhook, which may be all there is: with no token, the payload has the last word."""
    settings = engine.profile.settings.connections.get("github")
    if actor.collaborator or not (token := settings and engine.profile.secrets.get(settings.token)):
        return actor
    assert settings
    try:
        async with asyncio.timeout(ANSWER_WITHIN), Client(settings, token, lambda *_: None) as client:
            return await ask_about(client, actor)
    except TimeoutError:
        raise GitHubError(f"GitHub did not say in time whether {actor.login} is a collaborator.") from None
