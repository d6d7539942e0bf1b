"""run.*: start runs, and see what they did."""

import time

from craftd.config.inputs import check_inputs
from craftd.core.errors import CraftError
from craftd.core.run import Trigger
from craftd.core.text import printable
from craftd.engine.questions import answer_question
from craftd.gateways.api import Group
from craftd.gateways.api.logs import send_log
from craftd.gateways.api.names import find_run, find_task
from craftd.gateways.api.views import Json, run_view
from craftd.rpc.server import Peer
from craftd.store.transcripts import Transcript


class RunMethods(Group):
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
        if follow and (job := self.dispatcher.job(found.id)):
            found = job.run  # the copy that goes on changing
        await send_log(peer, self.engine, self.dispatcher, found.id, follow=follow)
        return run_view(self.engine, found)

    async def show(self, run: str, seen: bool = False, cwd: str = "/") -> Json:
        """`seen` says that a person is reading it, which takes its result out of the inbox."""
        engine = self.engine
        found = await find_run(engine, run, cwd)
        view = run_view(engine, found) | {"verifyOutput": found.verify_output}
        view["transcript"] = Transcript(engine.paths.state, found.thread).path if found.thread else None
        change = engine.ledger.changes.get(found.change)
        if change and change.state == "waiting" and (standing := await engine.desk.branches.standing(change)):
            view |= {
                "tip": standing.tip,
                "latestRun": change.run,
                "worktree": standing.worktree,
                "commitsAhead": standing.ahead,
                "uncommitted": [printable(path) for path in standing.uncommitted],
                "stat": (await engine.desk.branches.diff(change, "--stat=100")).decode(errors="replace"),
            }
            if standing.uncommitted or standing.tip != change.verified:
                view["verification"] = None
        for notice in engine.inbox.notices():
            if seen and notice.kind == "result" and notice.run == found.id:
                engine.inbox.withdraw(notice.key)
        return view

    async def answer(self, answer: str, run: str = "", cwd: str = "/") -> Json:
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
        answer_question(self.engine, asking[0], answer)
        return run_view(self.engine, asking[0])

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
