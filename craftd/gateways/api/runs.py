"""run.*: start runs, and see what they did."""

import asyncio
import codecs
import contextlib
import time
from dataclasses import dataclass
from pathlib import Path

from craftd.config.inputs import check_inputs
from craftd.core.errors import CraftError
from craftd.core.run import Trigger
from craftd.core.text import printable
from craftd.engine.dispatcher import Dispatcher
from craftd.engine.job import Engine
from craftd.gateways.api.names import find_run, find_task
from craftd.gateways.api.views import Json, run_view
from craftd.rpc.server import Peer
from craftd.store.output import log_path
from craftd.store.transcripts import Transcript


@dataclass(eq=False)
class RunMethods:
    engine: Engine
    dispatcher: Dispatcher

    async def start(
        self,
        task: str,
        inputs: dict[str, str] | None = None,
        force: bool = False,
        no_sandbox: bool = False,
        budget: int | None = None,
        wait: bool = False,
        cwd: str = "/",
        caller: str = "",
    ) -> Json:
        listing = await find_task(self.engine.catalog, task, cwd)
        if listing.held:
            raise CraftError(
                f"{task} is held: .craft/{listing.held[0]} is not approved.",
                f"Read it with `craftd approve {task}`.",
            )
        if listing.invalid or not listing.task:
            raise CraftError(f"{task} cannot run: {listing.invalid}")
        notes = check_inputs(listing.task, inputs or {})
        chain = self.dispatcher.chain_through(caller)
        trigger = Trigger(
            "manual", inputs=inputs or {}, chain=chain, force=force, no_sandbox=no_sandbox, budget=budget
        )
        run = self.engine.claims.request(listing, trigger, time.time())
        assert run
        run.notes += notes
        if wait:
            await self.dispatcher.finished(run.id)
        return run_view(self.engine, run)

    async def logs(self, peer: Peer, run: str, follow: bool = False, cwd: str = "/") -> Json:
        """Send the log as `output` notifications, and with `follow` each new `status` until the run ends."""
        found = await find_run(self.engine, run, cwd)
        reader = _Reader(log_path(self.engine.paths.state, found.id))
        if follow and (job := self.dispatcher.job(found.id)):
            found, woken, told = job.run, asyncio.Event(), None
            with contextlib.ExitStack() as stack:
                stack.callback(job.log.grew.connect(woken.set))
                stack.callback(self.dispatcher.ended.connect(lambda it: woken.set() if it is found else None))
                stack.callback(
                    self.engine.ledger.runs.saved.connect(lambda it: woken.set() if it is found else None)
                )
                woken.set()
                while await peer.stays_for(woken) and self.dispatcher.job(found.id):
                    await reader.send_to(peer)
                    if told != (told := (found.status, found.reason, found.usage.tokens)):
                        await peer.notify("status", run_view(self.engine, found))
        await reader.send_to(peer)
        return run_view(self.engine, found)

    async def show(self, run: str, seen: bool = False, cwd: str = "/") -> Json:
        """`seen` says that a person is reading it, which takes its result out of the inbox."""
        engine = self.engine
        found = await find_run(engine, run, cwd)
        view = run_view(engine, found) | {"verifyOutput": found.verify_output}
        view["transcript"] = Transcript(engine.paths.state, found.thread).path if found.thread else None
        change = engine.ledger.changes.get(found.change)
        if change and change.state == "waiting" and (standing := await engine.desk.standing(change)):
            view |= {
                "tip": standing.tip,
                "latestRun": change.run,
                "worktree": standing.worktree,
                "commitsAhead": standing.ahead,
                "uncommitted": [printable(path) for path in standing.uncommitted],
                "stat": (await engine.desk.diff(change, "--stat=100")).decode(errors="replace"),
            }
            if standing.uncommitted or standing.tip != change.verified:
                view["verification"] = None
        for notice in engine.inbox.notices():
            if seen and notice.kind == "result" and notice.run == found.id:
                engine.inbox.withdraw(notice.key)
        return view

    async def answer(self, answer: str, run: str = "", cwd: str = "/") -> Json:
        """An option's number will do for its text."""
        wanted = (await find_run(self.engine, run, cwd)).id if run else None
        asking = [
            it
            for it in self.dispatcher.runs()
            if it.question and it.question.answer is None and wanted in (None, it.id)
        ]
        if len(asking) != 1:
            ids = ", ".join(it.id for it in asking)
            raise CraftError(
                f"Several runs have a question. Name one of {ids}." if asking else "No question is waiting."
            )
        [found] = asking
        assert found.question
        numbered = {str(n): option for n, option in enumerate(found.question.options, 1)}
        found.question.answer = answer if answer in found.question.options else numbered.get(answer, answer)
        with self.engine.ledger.transaction(durable=True):
            self.engine.ledger.runs.put(found)
            self.engine.inbox.withdraw(f"question {found.id}")
        self.engine.news.emit()
        return run_view(self.engine, found)

    async def cancel(self, run: str, cwd: str = "/") -> Json:
        """By a task's name, also the runs that wait behind its current one."""
        found = await find_run(self.engine, run, cwd)
        if not self.dispatcher.job(found.id):
            raise CraftError(f"Run {found.id} has already ended: it is {found.status}.")
        by_task = not found.id.startswith(run)
        ids = [
            it.id
            for it in self.dispatcher.runs()
            if it.id == found.id or (by_task and it.task_id == found.task_id)
        ]
        await self.dispatcher.cancel(ids, "cancelled by you")
        return run_view(self.engine, self.engine.ledger.runs.get(found.id) or found)

    async def list(self, task: str = "", limit: int = 20, cwd: str = "/") -> list[Json]:
        task_id = (await find_task(self.engine.catalog, task, cwd)).id if task else None
        return [run_view(self.engine, run) for run in self.engine.ledger.runs.latest(max(limit, 0), task_id)]


class _Reader:
    """Reading from the file, at the client's pace, keeps no backlog in memory."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    async def send_to(self, peer: Peer) -> None:
        with contextlib.suppress(FileNotFoundError), self._path.open("rb") as file:
            file.seek(self._offset)
            while chunk := file.read(65536):
                self._offset += len(chunk)
                await peer.notify("output", {"text": self._decoder.decode(chunk)})
