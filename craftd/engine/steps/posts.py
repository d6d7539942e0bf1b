"""A message that a webhook put in a thread. No person sent it, so what binds a trigger binds it."""

import time

from craftd.core.run import Over
from craftd.core.task import TaskId
from craftd.core.thread import Message
from craftd.engine.job import Job


def check_post(job: Job) -> Message:
    if not (message := job.engine.ledger.messages.get(job.run.trigger.subject)):
        raise Over("skipped", "an earlier run took its message")
    if objection := _objection(job):
        raise Over("skipped", f"{objection}, so the message waits for the thread's next turn")
    return message


async def steer_with_post(job: Job) -> None:
    message = check_post(job)
    if (deliver := job.engine.threads.listening.get(message.thread)) and (carrier := await deliver(message)):
        raise Over("skipped", f"handed to run {carrier.id}, which was at work in its thread")


def _objection(job: Job) -> str:
    engine, run, now = job.engine, job.run, time.time()
    if run.repo not in engine.catalog.shelves:
        return "its repo is not registered"
    if (goal := engine.board.open.get(job.thread.id)) and not goal.going:
        return f"its goal is {goal.status}"
    if pause := engine.pauses.on(None, now):
        return pause.reason
    listing = engine.catalog.listing(TaskId(run.repo, job.task.name))  # the task that gave it its settings
    return engine.claims.objection(listing, run.trigger, now) if listing else ""
