"""Events that a task names and that nothing can bring to it."""

from craftd.core.errors import CraftError
from craftd.engine.job import Engine
from craftd.engine.tasks.shelf import Listing


async def unheard(engine: Engine, listing: Listing) -> list[str]:
    kinds = {on.partition(":")[0] for on in listing.task.on} if listing.task and not listing.dormant else ()
    said = [
        _without_route(engine, listing) if "webhook" in kinds else "",
        await _without_github(engine, listing) if "github" in kinds else "",
    ]
    return list(filter(None, said))


def _without_route(engine: Engine, listing: Listing) -> str:
    webhooks, name = engine.profile.settings.connections.get("webhooks"), listing.id.name
    full = f"{listing.repo.name}/{name}"
    secrets = [it.secret for it in (webhooks.routes.values() if webhooks else ()) if it.task in (name, full)]
    if not secrets:
        return f'No webhook leads to it. Add a [webhooks.routes.NAME] with task = "{full}" to your config.'
    return _without_secret(engine, secrets, "No webhook can reach it")


async def _without_github(engine: Engine, listing: Listing) -> str:
    connections = engine.profile.settings.connections
    github, webhooks = connections.get("github"), connections.get("webhooks")
    secrets = [github.token] if github else []
    secrets += [it.secret for it in (webhooks.routes.values() if webhooks else ()) if it.is_githubs]
    trouble = "GitHub's events cannot reach it"
    if not secrets:
        return f"{trouble}. Add [github], or a webhook route for GitHub, to your config."
    from craftd.config.connections.github import GitHub
    from craftd.gateways.github.remote import repository_of

    try:
        await repository_of(listing.repo, github or GitHub())
    except CraftError as error:
        return f"{trouble}: {error.message} {error.remedy}"
    return _without_secret(engine, secrets, trouble)


def _without_secret(engine: Engine, names: list[str], trouble: str) -> str:
    if any(map(engine.profile.secrets.get, names)):
        return ""
    return f"{trouble} until you run `craftd secret set {names[0]}`."
