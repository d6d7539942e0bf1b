"""Everything that comes before the work, cheapest refusal first, so that no token is spent for nothing."""

from craftd.core import prompt
from craftd.core.run import Over
from craftd.core.workspace import Workspace
from craftd.engine.goals.help import campaign_news
from craftd.engine.goals.turn import begin_turn, join_goal
from craftd.engine.job import Job
from craftd.engine.steps import gates, workspace
from craftd.engine.steps.briefing import briefing
from craftd.engine.steps.budget import check_budgets
from craftd.engine.steps.commands import shell
from craftd.engine.steps.verify import note_checks
from craftd.engine.threads import follow_up
from craftd.engine.turns.choice import ready_agent
from craftd.engine.turns.hooks import hooks_of
from craftd.engine.worktrees.work import note_leftovers
from craftd.system import sandbox


async def prepare(job: Job) -> None:
    join_goal(job)
    run, task = job.run, job.task
    sandboxed = task.is_confined and job.engine.profile.settings.sandbox and not run.trigger.no_sandbox
    gates.check_overlap(job)
    gates.check_pending(job)
    if task.is_agent:
        await _check_agent(job)
    if sandboxed:
        await sandbox.require()
    base = await workspace.choose_base(job)
    await gates.check_changed(job, base)
    place = await workspace.lease(job, base, sandboxed=sandboxed)
    await _set_up(job, place)
    gate_output = await gates.ask(job, place)
    if task.is_agent:
        await _brief(job, gate_output)
        await note_checks(job, place)
        await begin_turn(job, place)
        run.next_prompt = "\n\n".join(filter(None, [run.next_prompt, campaign_news(job)]))
    if base and job.has_run_commands:
        await note_leftovers(place)
    run.stage = "working"
    if run.workspace:
        job.save()


async def _check_agent(job: Job) -> None:
    run = job.run
    prompt.require_inputs(job.task.prompt, run.trigger.inputs)
    if run.trigger.kind in ("message", "request", "helper") and not any(
        it.wakes for it in job.engine.threads.pending(job.thread.id)
    ):
        raise Over("skipped", "an earlier run took its message")
    check_budgets(job, daily="skipped")
    await ready_agent(job)
    await job.take(job.engine.command_slots)


async def _set_up(job: Job, place: Workspace) -> None:
    """A worktree that a thread is still working in is set up already."""
    task = job.task
    if (
        not task.setup
        or (task.duty and task.duty.since)
        or (place.set_up == task.setup and not task.teardown)
    ):
        return
    if (result := await shell(job, place, "setup", task.setup)).code:
        raise result.failure()
    if place.kind == "worktree":
        place.set_up = task.setup
        job.engine.ledger.workspaces.put(place)


async def _brief(job: Job, gate_output: str) -> None:
    run, task, engine = job.run, job.task, job.engine
    context = await shell(job, None, "context", task.context) if task.context else None
    if context and context.code:
        raise context.failure()
    from_hooks = await (await hooks_of(job)).before_run()
    if not run.thread:
        run.thread = engine.threads.create(run.repo, task).id
        await job.take(engine.lanes.of(run.thread))
    elif run.trigger.from_file and not run.goal:  # a goal's rules must not outlive it in the thread
        job.thread.spec = follow_up(task)
        engine.ledger.threads.put(job.thread)
    run.next_prompt = briefing(job, task, gate_output, context.start if context else "", from_hooks)
