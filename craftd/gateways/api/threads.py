"""thread.*: conversations, and handing them over in both directions."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from craftd.agents.registry import Found, find_agents
from craftd.config.options import task_from_options
from craftd.core import prompt
from craftd.core.errors import CraftError
from craftd.core.plan import Options
from craftd.core.run import Trigger
from craftd.core.settings import BUILT_IN
from craftd.core.task import Task
from craftd.core.text import iso
from craftd.core.thread import Thread
from craftd.engine.dispatcher import Dispatcher
from craftd.engine.job import Engine
from craftd.engine.retention import forget_thread, start_ref
from craftd.engine.tasks.shelf import Shelf
from craftd.engine.worktrees.base import snapshot
from craftd.engine.worktrees.trees import checkout_git
from craftd.gateways.api.names import find_change, find_shelf, find_thread
from craftd.gateways.api.views import Json, repo_name, run_view
from craftd.store.transcripts import Transcript


@dataclass(eq=False)
class ThreadMethods:
    engine: Engine
    dispatcher: Dispatcher

    async def new(self, name: str = "", options: Options | None = None, cwd: str = "/") -> Json:
        return thread_view(self.engine, await new_thread(self.engine, name, options or {}, cwd))

    async def adopt(
        self, conversation: str = "", name: str = "", options: Options | None = None, cwd: str = "/"
    ) -> Json:
        return thread_view(self.engine, await adopt(self.engine, conversation, name, options or {}, cwd))

    async def send(
        self, thread: str, text: str, budget: int | None = None, cwd: str = "/", caller: str = ""
    ) -> Json:
        engine = self.engine
        found = await find_thread(engine, thread, cwd)
        if not text.strip():
            raise CraftError("The message is empty.")
        if not found.spec.is_agent:  # only shell tasks have posted to it so far
            found.spec = spec_of(find_shelf(engine.catalog, found.repo, "/"), found.name, {})
            engine.ledger.threads.put(found)
        trigger = Trigger("message", chain=self.dispatcher.chain_through(caller))
        return run_view(engine, await engine.threads.send(found, text, trigger, budget))

    async def show(self, thread: str, limit: int = 200, cwd: str = "/") -> Json:
        found = await find_thread(self.engine, thread, cwd)
        entries = await asyncio.to_thread(Transcript(self.engine.paths.state, found.id).latest, max(limit, 0))
        waiting = [message.text for message in self.engine.threads.pending(found.id)]
        return thread_view(self.engine, found) | {"entries": entries, "messages": waiting}

    async def delete(self, thread: str, cwd: str = "/") -> Json:
        found = await find_thread(self.engine, thread, cwd)
        view = thread_view(self.engine, found)
        await delete_thread(self.engine, found)
        return view

    async def reopen(self, thread: str = "", cwd: str = "/") -> Json:
        engine = self.engine
        found = await find_thread(engine, thread or (await find_change(engine, "", cwd)).run, cwd)
        _require_idle(engine, found)
        [agent] = find_agents([found.agent], engine.profile.settings) if found.session else [None]
        if not agent or not agent.driver.reopen or not found.session:
            raise CraftError(
                f"{found.agent or 'Its agent'} cannot reopen this conversation.",
                f"Use `craftd thread send {found.id}`.",
            )
        change = engine.ledger.changes.get(found.change)
        folder = (
            await engine.desk.open(change.id) if change and change.state == "waiting" else Path(found.cwd)
        )
        if not folder.is_dir():
            raise CraftError(f"Its workspace {folder} is gone.", f"Use `craftd thread send {found.id}`.")
        command = [*agent.command, *agent.driver.reopen(found.session)]
        return {"agent": found.agent, "worktree": folder, "command": command, "env": agent.env}

    async def list(self, limit: int = 30) -> list[Json]:
        """The named ones, then the newest of those that a single run began."""
        table = self.engine.ledger.threads
        return [thread_view(self.engine, it) for it in (*table.list("named"), *table.latest(max(limit, 0)))]


def thread_view(engine: Engine, thread: Thread) -> Json:
    runs, change = engine.threads.open_runs(thread.id), engine.ledger.changes.get(thread.change)
    return {
        "id": thread.id,
        "name": thread.name or None,
        "repo": repo_name(engine, thread.repo),
        "task": thread.task,
        "title": thread.spec.title,
        "agent": thread.agent or None,
        "session": thread.session,
        "status": runs[0].status if runs else "idle",
        "run": runs[0].id if runs else None,
        "change": change.id if change and change.state == "waiting" else None,
        "changeRun": change.run if change and change.state == "waiting" else None,
        "createdAt": iso(thread.created),
        "transcript": Transcript(engine.paths.state, thread.id).path,
    }


def spec_of(shelf: Shelf, title: str, options: Options) -> Task:
    """The repo's approved defaults, under these options."""
    return task_from_options(title, options, shelf.approved("config.toml") or b"", shelf.repo.place)


async def new_thread(engine: Engine, name: str, options: Options, cwd: str) -> Thread:
    await engine.catalog.settled()
    shelf = find_shelf(engine.catalog, "", cwd)
    if name and engine.threads.named(str(shelf.repo.path), name):
        raise CraftError(f"{shelf.repo.name} has a thread {name} already.")
    spec = spec_of(shelf, name or "Work from a thread", options)
    return engine.threads.create(str(shelf.repo.path), spec, name=name, named=True)


async def adopt(engine: Engine, conversation: str, name: str, options: Options, cwd: str) -> Thread:
    """Fork the user's conversation, and their files as they are now."""
    repo = find_shelf(engine.catalog, "", cwd).repo
    wanted = options.get("agent")
    agent, folder, original = await _latest(engine, conversation, {repo.path, repo.top, Path(cwd)}, wanted)
    base = await snapshot(repo) if repo.place == "git" else None
    thread = await new_thread(engine, name, {**options, "agent": agent.agent.name}, cwd)
    place = repo.path
    if base and thread.spec.workspace == "worktree":
        sandboxed = engine.profile.settings.sandbox
        place = engine.pool.usual_path(repo, f"thread:{thread.id}", "work", sandboxed=sandboxed) / repo.prefix
        await checkout_git(repo)("update-ref", start_ref(thread.id), base.commit)
        thread.start = base.commit
        engine.threads.post(thread.id, prompt.moved(str(place)), wakes=False)
    assert agent.driver.fork
    adopted = await asyncio.to_thread(agent.driver.fork, original, folder, place, agent.env)
    transcript, redactor = (
        Transcript(engine.paths.state, thread.id),
        engine.profile.redactor(),
    )
    for event in adopted.events:
        transcript.append("", event, redactor)
    thread.agent, thread.session, thread.cwd = agent.agent.name, adopted.session, str(place)
    engine.ledger.threads.put(thread)
    return thread


async def delete_thread(engine: Engine, thread: Thread) -> None:
    _require_idle(engine, thread)
    await forget_thread(engine, thread)


def _require_idle(engine: Engine, thread: Thread) -> None:
    if runs := engine.threads.open_runs(thread.id):
        raise CraftError(f"Run {runs[0].id} is at work in this thread.", "Wait for it, or cancel it.")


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
