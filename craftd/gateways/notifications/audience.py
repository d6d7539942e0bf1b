"""Whom news is kept for. The config and the pairings decide, whether or not a connection is up."""

from craftd.core.chat import SERVICES, Member
from craftd.engine.job import Engine


def members(engine: Engine, service: str) -> dict[int, Member]:
    settings = engine.profile.settings.connections.get(service)
    listed = {user: Member(service, user) for user in (settings.users if settings else ())}
    return listed | {it.user: it for it in engine.ledger.members.list(service)}


def follow_audience(engine: Engine) -> None:
    """A connection that delivers notifications names its `channels` in its settings."""
    connections = engine.profile.settings.connections
    named = [name for it in connections.values() for name in getattr(it, "channels", ())]
    chats = [it.channel for name in SERVICES if name in connections for it in members(engine, name).values()]
    engine.inbox.outbox.keep_for(["desktop", *named, *chats])
