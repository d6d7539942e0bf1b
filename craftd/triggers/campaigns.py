"""Start each campaign's next chore or steps, the moment that there is room."""

import asyncio
import logging
import time

from craftd.core.campaign import Campaign
from craftd.core.errors import CraftError
from craftd.core.run import Run
from craftd.core.task import Task
from craftd.engine.job import Engine
from craftd.store.database import RETRY, LedgerError
from craftd.system.waker import Waker

log = logging.getLogger(__name__)


class Campaigns:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._office = engine.office
        self._waker = Waker(engine.office.changed, engine.pauses.changed, engine.inbox.changed)
        self._disconnect = engine.ledger.runs.saved.connect(
            lambda run: self._waker.wake() if run.duty else None
        )
        self._loop = asyncio.create_task(self._keep_going())

    def close(self) -> None:
        self._disconnect()
        self._loop.cancel()
        self._waker.close()

    async def _keep_going(self) -> None:
        while True:
            await self._waker.sleep(until=await self._round())

    async def _round(self) -> float | None:
        """Returns when to look again, if time alone will change anything."""
        pause = self._engine.pauses.on(None, time.time())
        again = pause.until if pause and self._office.open else None
        for campaign in list(self._office.open.values()):
            try:
                await self._tend(campaign, paused=bool(pause))
            except LedgerError as error:
                log.error("Campaign %s: %s", campaign.id, error)
                again = time.time() + RETRY
        return again

    async def _tend(self, campaign: Campaign, *, paused: bool) -> None:
        try:
            self._follow_review(campaign)
            if campaign.status in ("running", "verifying") and not paused:
                await self._advance(campaign)
        except LedgerError:
            raise
        except (CraftError, OSError) as error:
            self._pause(campaign, str(error))

    async def _advance(self, campaign: Campaign) -> None:
        office = self._office
        if not campaign.chores and not campaign.branch:
            repo = self._engine.catalog.shelves.get(campaign.repo)
            if not repo:
                raise CraftError("its repo was removed")
            campaign.branch = await self._engine.pool.new_branch(
                repo.repo, "campaign", campaign.id, campaign.base
            )
            return office.save(campaign)
        runs = [run for run in office.runs(campaign) if run.duty and run.duty.chore not in ("plan", "chat")]
        needs_tokens = campaign.chores[:1] == ["review"] or (not campaign.chores and campaign.ready())
        if needs_tokens and (limit := office.spent_out(campaign)):
            raise CraftError(limit)
        if campaign.chores:
            if not runs:
                office.start_chore(campaign, campaign.chores[0])
            return None
        self._start_steps(campaign, runs)
        if not runs and "running" not in campaign.statuses().values():
            self._finish_steps(campaign)
        return None

    def _start_steps(self, campaign: Campaign, runs: list[Run]) -> None:
        """Asking for no more slots than there are leaves the next free one to any task that is waiting."""
        settings = self._engine.profile.settings
        room = {True: settings.max_agents, False: settings.max_commands}
        for run in runs:
            if run.spec and not _has_made_room(run, run.spec):
                room[run.spec.is_agent] -= 1
        for step in campaign.ready():
            if room[not step.run] > 0:
                room[not step.run] -= 1
                self._office.start_step(campaign, step)

    def _finish_steps(self, campaign: Campaign) -> None:
        if summary := campaign.standstill():
            raise CraftError(summary)
        campaign.begin_verifying()
        self._office.save(campaign)

    def _follow_review(self, campaign: Campaign) -> None:
        """Its change may be applied or discarded like any other."""
        change = self._engine.ledger.changes.get(campaign.change) if campaign.status == "review" else None
        if change and change.state != "waiting":
            campaign.status = "merged" if change.state == "applied" else "rejected"
            self._office.save(campaign)

    def _pause(self, campaign: Campaign, reason: str) -> None:
        campaign.pause(reason)
        self._office.save(campaign)
        self._office.tell(campaign, f"is paused: {reason}")


def _has_made_room(run: Run, spec: Task) -> bool:
    """A step that only has its merge left keeps its place, for the more urgent steps that it may release."""
    checking = spec.is_agent and run.stage in ("verifying", "closing") and (spec.verify or spec.teardown)
    return bool(run.question or checking)
