"""Begin a thread for the user: an empty one, or a fork of a conversation of their own."""

import asyncio
from pathlib import Path

from craftd.agents.registry import Found, find_agents
from craftd.core import prompt
from craftd.core.errors import CraftError
from craftd.core.plan import Options
from craftd.core.settings import BUILT_IN
from craftd.core.thread import Thread
from craftd.engine.job import Engine
from craftd.engine.retention import start_ref
from craftd.engine.tasks.shelf import Shelf
from craftd.engine.worktrees.base import snapshot
from craftd.engine.worktrees.trees import checkout_git
from craftd.store.transcripts import Transcript

UNTITLED = "Work from a thread"


def new_thread(engine: Engine, shelf: Shelf, name: str, options: Options) -> Thread:
    if name and engine.threads.named(str(shelf.repo.path), name):
        raise CraftError(f"{shelf.repo.name} has a thread {name} already.")
    spec = shelf.spec(name or UNTITLED, options)
    return engine.threads.create(str(shelf.repo.path), spec, name=name, named=True)


async def adopt(
    engine: Engine, shelf: Shelf, conversation: str, name: str, options: Options, cwd: str
) -> Thread:
    """Fork the user's conversation, and their files as they are now."""
    repo = shelf.repo
    wanted = options.get("agent")
    agent, folder, original = await _latest(engine, conversation, {repo.path, repo.top, Path(cwd)}, wanted)
    base = await snapshot(repo) if repo.place == "git" else None
    thread = new_thread(engine, shelf, name, {**options, "agent": agent.agent.name})
    place = repo.path
    if base and thread.spec.workspace == "worktree":
        sandboxed = engine.profile.settings.sandbox
        place = engine.pool.usual_path(repo, f"thread:{thread.id}", "work", sandboxed=sandboxed) / repo.prefix
        await checkout_git(repo)("update-ref", start_ref(thread.id), base.commit)
        thread.start = base.commit
        engine.threads.post(thread.id, prompt.moved(str(place)), wakes=False)
    assert agent.driver.fork
    adopted = await asyncio.to_thread(agent.driver.fork, original, folder, place, agent.env)
    transcript, redactor = Transcript(engine.paths.state, thread.id), engine.profile.redactor()
    for event in adopted.events:
        transcript.append("", event, redactor)
    thread.agent, thread.session, thread.cwd = agent.agent.name, adopted.session, str(place)
    engine.ledger.threads.put(thread)
    return thread


async def _latest(
    engine: Engine, prefix: str, folders: set[Path], wanted: str | list[str] | None
) -> tuple[Found, Path, str]:
    settings = engine.profile.settings
    names = [wanted] if isinstance(wanted, str) else wanted or [*settings.agent, *settings.agents, *BUILT_IN]
    ours = {it.session for it in (*engine.ledger.threads.list("named"), *engine.ledger.threads.list())}
    found = [
        (used, agent, folder, name)
        for agent in find_agents(list(dict.fromkeys(names)), settings)
        for folder in folders
        for name, used in (await asyncio.to_thread(agent.driver.conversations, folder, agent.env)).items()
        if name.startswith(prefix) and name not in ours
    ]
    if not found:
        raise CraftError(
            f"No Claude Code or Codex conversation {prefix and prefix + ' '}was found in this repo."
        )
    return max(found, key=lambda it: it[0])[1:]
