"""Store a run's outcome together with whatever the user must hear of it."""

import time
from functools import partial

from msgspec import structs

from craftd.core.run import Run
from craftd.core.state import Memo, NoticeKind, Pause, notice_of
from craftd.core.task import TaskId
from craftd.core.text import first_line, printable
from craftd.engine.campaigns.outcomes import tell_campaign
from craftd.engine.job import Engine, Job

FAILURES_TO_PAUSE = 5


async def record(job: Job) -> None:
    run, ledger = job.run, job.engine.ledger
    run.next_prompt, run.finished = "", time.time()
    run.error = run.error and printable(run.error)
    job.log.close()
    ledger.runs.settle(run, time.time())
    with ledger.transaction():
        ledger.unless_stored(partial(setattr, run, "status", run.status))
        _store(job)


def resume(engine: Engine, task: TaskId | None) -> None:
    """Lift a pause, and give the task its five chances again."""
    with engine.ledger.transaction():
        if task and (memo := engine.ledger.memos.get(task)):
            engine.ledger.memos.put(structs.replace(memo, failures=0))
        engine.inbox.withdraw(f"paused {task}")
        engine.pauses.resume(task)
        if not task:
            engine.holds.lift()


def is_worth_telling(run: Run) -> bool:
    if run.trigger.kind == "goal" or run.duty or (run.spec and run.spec.goal and run.goal):
        return False  # the goal or the campaign speaks for its runs
    policy = run.spec.notify if run.spec else "important"
    if run.status in ("failed", "interrupted"):
        return policy != "never"
    if run.status != "succeeded" or not run.spec:
        return False
    has_news = not run.quiet and (run.spec.is_agent or (bool(run.summary) and run.trigger.kind != "watch"))
    return policy == "always" or (policy == "important" and has_news)


def _store(job: Job) -> None:
    engine, run = job.engine, job.run
    assert run.outcome and run.finished
    run.status = run.outcome
    if run.status == "skipped":
        engine.board.take_in(run)
        tell_campaign(engine, run)
        if engine.claims.pass_over(run, "skipped", run.reason or "", run.finished) is not run:
            job.log.path.unlink(missing_ok=True)
        return
    job.save()
    if run.status in ("succeeded", "failed") and run.trigger.from_file:
        _remember(job)
    engine.board.take_in(run)
    tell_campaign(engine, run)
    engine.pulls.take_in(run)
    engine.concluded.emit(run)
    engine.inbox.outbox.outcome(run, worth_telling=is_worth_telling(run))
    failed = run.status != "succeeded"
    if not failed:
        engine.inbox.withdraw(f"failure {run.task_id}")
    # A change speaks for itself in the inbox, and so does a command's output to the person who ran it.
    speaks_for_itself = run.branch or (run.trigger.manual and run.spec and not run.spec.is_agent)
    if is_worth_telling(run) and (failed or not speaks_for_itself):
        kind: NoticeKind = "failure" if failed else "result"
        text = (run.error or run.reason if failed else run.summary) or ""
        engine.inbox.post(notice_of(run, kind, f"{kind} {run.task_id}", text, run.finished), notify=False)


def _remember(job: Job) -> None:
    engine, run = job.engine, job.run
    before = engine.ledger.memos.get(run.task_id) or Memo(run.task_id)
    if run.status == "succeeded":
        memo = Memo(run.task_id, 0, run.fingerprint)
    else:
        memo = structs.replace(before, failures=before.failures + 1)
    if memo != before:
        engine.ledger.memos.put(memo)
    if memo.failures == FAILURES_TO_PAUSE:
        name = f"{job.repo.name}/{run.task}"
        reason = f"paused after {FAILURES_TO_PAUSE} failures in a row"
        engine.pauses.pause(Pause(run.task_id, reason))
        text = f"{run.task} is {reason}. Go on with `craftd resume {name}`. The last: {first_line(run.error)}"
        engine.inbox.alert(f"paused {run.task_id}", text, run.repo, run.task)
