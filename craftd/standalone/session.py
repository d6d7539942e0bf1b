"""The two calls of `craftd run --standalone`: read the task, then run those very bytes."""

import time
from pathlib import Path

from msgspec import structs

from craftd.config.inputs import check_inputs
from craftd.core.errors import CraftError
from craftd.core.run import Over, Run, Trigger
from craftd.engine import housekeeping
from craftd.engine.dispatcher import Dispatcher
from craftd.engine.job import Engine
from craftd.engine.tasks.shelf import Listing
from craftd.gateways.api.goal_views import goal_view
from craftd.gateways.api.logs import send_log
from craftd.gateways.api.names import find_task
from craftd.gateways.api.repos import task_preview
from craftd.gateways.api.views import Json, run_view, usage_view
from craftd.rpc.server import Peer
from craftd.standalone import consent, folder
from craftd.standalone.errand import STOPPED, Errand
from craftd.store.ledger import Ledger
from craftd.system.paths import Paths


class Session:
    def __init__(self, engine: Engine, dispatcher: Dispatcher, usual: Paths, users_ledger: Ledger) -> None:
        self._engine = engine
        self._usual = usual
        self._users_ledger = users_ledger
        self._dispatcher = dispatcher
        self._listing: Listing | None = None
        self.errand = Errand(engine, dispatcher)

    async def read(self, task: str, path: str) -> Json:
        shelf = await self._engine.catalog.visit(Path(path))
        if not shelf.listings:
            raise CraftError(f"There are no tasks in {shelf.repo.craft}.", "Run it in the task's repo.")
        listing = self._listing = await find_task(self._engine.catalog, task, path)
        if listing.invalid or not listing.task:
            raise CraftError(f"{task} cannot run: {listing.invalid}")
        return {
            "approved": consent.is_approved(self._users_ledger, shelf, listing),
            "tasks": [task_preview(listing.task)],
            "otherFiles": [it for it in listing.manual if it != listing.file],
            "problems": [],
        }

    async def run(
        self,
        peer: Peer,
        inputs: dict[str, str],
        force: bool,
        no_sandbox: bool,
        budget: int | None,
        from_actions: bool,
    ) -> Json:
        engine, listing = self._engine, self._listing
        assert listing and listing.task
        async with self.errand.at_work:
            task, notes = listing.task, list[str]()
            trigger = Trigger("manual", inputs=inputs, force=force, no_sandbox=no_sandbox, budget=budget)
            sandboxed = engine.profile.settings.sandbox and not no_sandbox
            consent.keep_out_of_the_way(self._usual, self._users_ledger, listing, task, sandboxed=sandboxed)
            try:
                if from_actions:
                    from craftd.standalone import actions

                    notes += actions.staleness(listing.repo, task)
                    task, trigger = await actions.prepare(engine, listing.repo, task, trigger)
                if self.errand.stopped:
                    raise Over("skipped", STOPPED)
            except Over as over:
                return self._skipped(listing, trigger, over.why) | {"notes": notes}
            notes += check_inputs(task, trigger.inputs)
            if task.deliver == "pr":
                engine.pulls.token()  # before a token is spent
            first = engine.claims.claim_own(*listing.id, trigger, structs.replace(task, window=None))
            last = await self.errand.see_through(
                first, lambda it: send_log(peer, engine, self._dispatcher, it.id, follow=True)
            )
            delivery = await self._deliver()
            if from_actions:
                notes += await actions.keep_undelivered(engine)
            return await self._result(first, last, notes) | delivery

    async def _deliver(self) -> Json:
        if not (pull := next(iter(self._engine.pulls.live.values()), None)):
            return {}
        from craftd.standalone.delivery import deliver

        return await deliver(self._engine, pull, lambda: self.errand.stopped)

    def _skipped(self, listing: Listing, trigger: Trigger, why: str) -> Json:
        run = self._engine.claims.skip(listing.id, trigger, why, time.time())
        return run_view(self._engine, run) | {"goal": None}

    async def _result(self, first: Run, last: Run, notes: list[str]) -> Json:
        engine = self._engine
        said = await housekeeping.clean(engine, time.time(), idle_for=0)
        notes += [line for line in said if not line.startswith("Removed")]
        notes += [f"An earlier run left its files in {it}" for it in folder.abandoned(self._usual)]
        changes = engine.ledger.changes.list("waiting")
        notes += [f"More work is on the branch {it.branch}" for it in changes if it.thread != last.thread]
        view = run_view(engine, last) | {"notes": [*last.notes, *notes], "goal": None}
        if goal := engine.board.of_run(first):
            state, spent = goal_view(engine, goal), engine.ledger.runs.spent_on(goal.id)
            done = goal.status == "complete" and not state["changedSince"]
            why = "\n".join(dict.fromkeys(filter(None, [state["reason"], last.error])))
            view |= {
                "status": "succeeded" if done else "cancelled" if self.errand.stopped else "failed",
                "error": None if done or self.errand.stopped else f"Its goal was not reached: {why}",
                "startedAt": run_view(engine, first)["startedAt"],
                "tokensUsed": spent.tokens,
                "usage": usage_view(spent),
                "verification": None if state["verification"] == "judged" else state["verification"],
                "branch": state["branch"],
                "goal": state | {"sidecar": None},
            }
        return view
