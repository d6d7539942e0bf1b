"""The work itself: a shell command, or an agent's turns until it has no more to do."""

import time

from craftd.core import goal_prompt, prompt
from craftd.core.run import Over, Run
from craftd.core.text import tail
from craftd.engine.job import Job
from craftd.engine.steps.close import keep_work_so_far
from craftd.engine.steps.commands import SUMMARY, shell
from craftd.engine.turns.choice import consult, take_turn
from craftd.engine.turns.hooks import hooks_of
from craftd.engine.worktrees.merge import pending_merge, save_merge, unresolved

NUDGES = 5  # times that Stop hooks may send the agent back to work
RESOLUTIONS = 2  # times that a conflict which it left may


async def work(job: Job) -> None:
    if not job.task.is_agent:
        return await _command(job)
    while job.run.stage == "working":
        if not await _wait_for_an_answer(job) and _is_paused(job):
            job.engine.threads.post(job.thread.id, job.run.next_prompt, wakes=False)
            job.run.stage = "verifying"
        else:
            await _converse(job)
        job.save()
    return None


async def _converse(job: Job) -> None:
    await take_turn(job)
    if job.run.question:
        return
    if await _is_sent_back(job):
        _withdraw_claim(job.run)
    else:
        job.run.stage = "verifying"


def _is_paused(job: Job) -> bool:
    goal = job.engine.board.of_run(job.run)
    merging = job.workspace and pending_merge(job.workspace)  # its markers must not be left in the files
    return bool(goal and goal.status == "paused" and job.run.is_goals_own and not merging)


def _withdraw_claim(run: Run) -> None:
    """It was made before what the agent is about to be told."""
    if run.facts.claim is not None:
        run.facts.claim, run.next_prompt = None, f"{run.next_prompt}\n\n{goal_prompt.WITHDRAWN}".strip()


async def _command(job: Job) -> None:
    run, threads = job.run, job.engine.threads
    result = await shell(job, job.workspace, "run", job.task.run)
    run.summary = tail(result.output, SUMMARY)
    if job.task.thread and (result.output or result.code):
        posted = (
            f"The task {run.task} exited with code {result.code}.\n{prompt.data(run.task, result.output)}"
        )
        threads.post(threads.bound(run.repo, job.task).id, posted, wakes=False)
    if result.code:
        raise result.failure(passing=True)
    run.stage = "verifying"


async def _wait_for_an_answer(job: Job) -> bool:
    """False if a question goes unanswered. A message from the user will do for an answer."""
    run, engine = job.run, job.engine
    if not (question := run.question):
        return True
    await keep_work_so_far(job)

    def has_message() -> bool:
        return any(it.wakes and not it.outside for it in engine.threads.pending(job.thread.id))

    while question.answer is None and not has_message() and time.time() < question.deadline:
        await job.idle(f"waiting for your answer: {question.text}", engine.news, until=question.deadline)
    unanswered = question.answer is None and not has_message()
    if unanswered:
        run.unanswered += 1
        run.notes.append(f"Nobody answered in time, so it took the default: {question.text}")
    run.next_prompt = prompt.unanswered(question.default) if unanswered else prompt.answered(question.answer)
    run.question = None
    _withdraw_claim(run)
    with engine.ledger.transaction():
        engine.inbox.withdraw(f"question {run.id}")
        job.announce("running")
        job.save()
    return not unanswered


async def _is_sent_back(job: Job) -> bool:
    run, place = job.run, job.workspace
    if place and (merge := pending_merge(place)) and (problem := await unresolved(place, merge)):
        if merge.tries >= RESOLUTIONS:
            raise Over("failed", f"A merge was not resolved. {problem}")
        merge.tries, run.next_prompt = merge.tries + 1, problem
        save_merge(place, merge)
        return True
    if (run.duty and run.duty.chore) or run.facts.wait or run.facts.blocked:
        return False
    reason = await (await hooks_of(job)).objection_to_stopping(lambda question: consult(job, question))
    if reason and run.nudges >= NUDGES:
        run.facts.objection = reason
        run.notes.append(f"A Stop hook still objected after {NUDGES} more turns: {reason}")
    elif reason:
        run.nudges, run.next_prompt = run.nudges + 1, prompt.keep_going(reason)
        job.log.line(f"[Stop hook] {reason}")
        return True
    return False
