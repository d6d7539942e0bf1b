"""Wait until a run may start, or start again."""

import time

from msgspec import structs

from craftd.core.run import Over
from craftd.core.slots import ON_TIME
from craftd.core.task import Task
from craftd.core.text import first_line
from craftd.core.units import format_duration
from craftd.core.wording import commands_of
from craftd.engine.job import Job
from craftd.engine.steps.briefing import briefing
from craftd.engine.steps.close import keep_work_so_far
from craftd.engine.steps.posts import check_post, steer_with_post
from craftd.engine.worktrees.merge import take_back_merge
from craftd.store.database import LedgerError
from craftd.system.clock import zone_named

LONGEST_BACKOFF = 1800.0


async def admit(job: Job) -> None:
    job.check()
    await (_admit_new if job.run.stage == "claimed" else _admit_again)(job)


async def wait_to_retry(job: Job, fault: Over) -> Over | None:
    """Back off after a passing fault, with no slot held. Returns the outcome if there is to be no retry."""
    run = job.run
    if not fault.passing or not run.spec or run.retries >= job.task.retries:
        return fault
    delay = min(job.engine.profile.settings.retry_delay * 10**run.retries, LONGEST_BACKOFF)
    run.retries += 1
    run.backing_off = True
    try:
        reason = f"will try again in {format_duration(delay)}: {first_line(fault.why)}"
        job.log.line(f"[{reason}]")
        await job.idle(reason, job.engine.back_online, awake=delay)
    except Over as stopped:
        return stopped
    except LedgerError:
        return fault
    finally:
        run.backing_off = False
    return None


async def _admit_new(job: Job) -> None:
    run, engine = job.run, job.engine
    await _hand_to_a_busy_thread(job)
    while True:
        if not run.spec:
            await job.take(engine.lanes.of(run.task_id))
            await _join_thread(job, await _approved_task(job))
        elif run.thread:
            await job.take(engine.lanes.of(run.thread))
        await job.take(engine.command_slots)
        await engine.catalog.reach(run.repo)
        task = await _approved_task(job)
        if not await _wait_for_window(job, task):
            break
    run.spec = structs.replace(task, budget=run.trigger.budget or task.budget)
    run.stage, run.started, run.status, run.reason = "preparing", time.time(), "running", None
    if run.trigger.slot and (delay := run.started - run.trigger.slot) > ON_TIME:
        run.notes.append(f"Started {format_duration(round(delay))} late.")
    # A slot that a power cut forgot would be run twice.
    with engine.ledger.transaction(durable=run.trigger.slot is not None):
        job.save()


async def _admit_again(job: Job) -> None:
    run, engine = job.run, job.engine
    for key in filter(None, (run.trigger.from_file and run.task_id, run.thread)):
        await job.take(engine.lanes.of(key))
    if job.workspace:
        await take_back_merge(job.workspace, told=run.stage != "verifying")
    await keep_work_so_far(job)
    await engine.catalog.settled(run.repo)
    # The task's own copy is stored, but a command outside the sandbox reads its scripts from the checkout.
    listing = engine.catalog.listing(run.task_id) if run.trigger.from_file else None
    if listing and listing.held and (run.stage == "preparing" or not job.task.is_agent):
        raise Over("cancelled", engine.claims.objection(listing, run.trigger, time.time()))
    while not run.trigger.manual and (pause := engine.pauses.on(run.task_id, time.time())):
        await job.idle(pause.reason, engine.pauses.changed, until=pause.until)
    await job.take(engine.command_slots)
    job.announce("running")


async def _approved_task(job: Job) -> Task:
    if job.run.trigger.kind == "post":
        check_post(job)
    if job.run.spec:
        return job.run.spec  # work that comes from no file brings its own
    await job.engine.catalog.settled(job.run.repo)
    job.check()
    listing = job.engine.catalog.listing(job.run.task_id)
    if not listing:
        raise Over("skipped", "the task was removed")
    if objection := job.engine.claims.objection(listing, job.run.trigger, time.time()):
        raise Over("skipped", objection)
    assert listing.task
    return listing.task


async def _join_thread(job: Job, task: Task) -> None:
    if task.thread and task.is_agent:
        job.run.thread = job.engine.threads.bound(job.run.repo, task).id
        await job.take(job.engine.lanes.of(job.run.thread))


async def _hand_to_a_busy_thread(job: Job) -> None:
    """An event for a bound task reaches the turn under way, unless a gate or a command must come first."""
    run, threads = job.run, job.engine.threads
    if run.trigger.kind == "post":
        await steer_with_post(job)
    if run.spec or not run.trigger.is_event:
        return
    task = await _approved_task(job)
    thread = threads.named(run.repo, task.thread) if task.thread and task.is_agent else None
    gated = task.if_changed or commands_of(task).keys() & {"when", "unless", "context"}
    if thread and not gated and (deliver := threads.listening.get(thread.id)):
        told, message = run.trigger, threads.post(thread.id, briefing(job, task), wakes=True)
        if (carrier := await deliver(message)) and run.trigger is told:  # else another event has folded in
            raise Over("skipped", f"handed to run {carrier.id}, which was at work in its thread")
        job.engine.ledger.messages.delete(message.id)


async def _wait_for_window(job: Job, task: Task) -> bool:
    """Whether there was a wait. It also ends when a task is edited, since the window may have moved."""
    window = None if job.run.trigger.manual else job.engine.claims.window(task)
    if not window or window.contains(time.time(), zone := zone_named(task.timezone)):
        return False
    job.leave()
    await job.idle(
        f"waiting for the window {window}",
        job.engine.catalog.changed,
        until=window.next_open(time.time(), zone),
    )
    return True
