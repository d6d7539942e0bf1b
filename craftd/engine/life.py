"""The life of a run. Every kind of work goes down this one path, and can go on from any stored stage."""

import logging

from craftd.core.errors import CraftError
from craftd.core.faults import is_network_fault
from craftd.core.run import Over
from craftd.engine.campaigns.integrate import integrate, notice_a_merge
from craftd.engine.goals.turn import assess, end_turn
from craftd.engine.job import Job
from craftd.engine.steps.admit import admit, wait_to_retry
from craftd.engine.steps.close import close, leave_no_markers, save_work, suspend
from craftd.engine.steps.insist import insist
from craftd.engine.steps.prepare import prepare
from craftd.engine.steps.record import record
from craftd.engine.steps.verify import verify_or_send_back
from craftd.engine.steps.work import work

log = logging.getLogger(__name__)


async def live(job: Job) -> None:
    outcome = await _attempt_until_over(job)
    if outcome.status == "interrupted" and await suspend(job):
        return
    await leave_no_markers(job)
    await end_turn(job)
    await notice_a_merge(job)
    await insist(job, lambda job: close(job, outcome))
    await insist(job, record)


async def _attempt(job: Job) -> None:
    await admit(job)
    if job.run.stage == "preparing":
        await prepare(job)
    while job.run.stage != "closing":
        if job.run.stage == "working":
            await work(job)
        tip = await save_work(job)
        await _judge(job, tip)
        await integrate(job, tip)


async def _judge(job: Job, tip: str | None) -> None:
    """A goal's turn is judged by its goal, and any other run by its `verify`."""
    goal = job.engine.board.of_run(job.run)
    if goal and not goal.loop:
        await assess(job, goal, tip)
    else:
        await verify_or_send_back(job, tip)


async def _attempt_until_over(job: Job) -> Over:
    while True:
        try:
            await _attempt(job)
            return Over("succeeded", "")
        except Over as over:
            fault = over
        except (CraftError, OSError) as error:
            fault = Over("failed", str(error), passing=is_network_fault(str(error)))
        except Exception as error:
            log.exception("Run %s met a bug", job.run.id)
            fault = Over("failed", f"craftd met a bug: {error!r}. See {job.engine.paths.daemon_log}")
        if final := await wait_to_retry(job, fault):
            return final
