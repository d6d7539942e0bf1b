"""thread.*: conversations, and handing them over in both directions."""

import asyncio
from pathlib import Path

from craftd.agents.registry import find_agents
from craftd.core.errors import CraftError
from craftd.core.plan import Options
from craftd.core.run import Trigger
from craftd.core.text import iso
from craftd.core.thread import Thread
from craftd.engine.job import Engine
from craftd.engine.new_threads import adopt, new_thread
from craftd.engine.retention import forget_thread
from craftd.gateways.api import Group
from craftd.gateways.api.names import find_change, find_shelf, find_thread
from craftd.gateways.api.views import Json, repo_name, run_view
from craftd.store.transcripts import Transcript


class ThreadMethods(Group):
    async def new(self, name: str = "", options: Options | None = None, cwd: str = "/") -> Json:
        await self.engine.catalog.settled()
        shelf = find_shelf(self.engine.catalog, "", cwd)
        return thread_view(self.engine, new_thread(self.engine, shelf, name, options or {}))

    async def adopt(
        self, conversation: str = "", name: str = "", options: Options | None = None, cwd: str = "/"
    ) -> Json:
        await self.engine.catalog.settled()
        shelf = find_shelf(self.engine.catalog, "", cwd)
        return thread_view(
            self.engine, await adopt(self.engine, shelf, conversation, name, options or {}, cwd)
        )

    async def send(
        self, thread: str, text: str, budget: int | None = None, cwd: str = "/", caller: str = ""
    ) -> Json:
        engine = self.engine
        found = await find_thread(engine, thread, cwd)
        if not text.strip():
            raise CraftError("The message is empty.")
        if not found.spec.is_agent:  # only shell tasks have posted to it so far
            found.spec = find_shelf(engine.catalog, found.repo, "/").spec(found.name, {})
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


async def delete_thread(engine: Engine, thread: Thread) -> None:
    _require_idle(engine, thread)
    await forget_thread(engine, thread)


def _require_idle(engine: Engine, thread: Thread) -> None:
    if runs := engine.threads.open_runs(thread.id):
        raise CraftError(f"Run {runs[0].id} is at work in this thread.", "Wait for it, or cancel it.")
