"""Skip a run when there is nothing to do."""

import hashlib
import os

from craftd.core.faults import could_not_run
from craftd.core.run import Over
from craftd.core.text import counted
from craftd.core.workspace import Workspace
from craftd.engine.job import Job
from craftd.engine.steps.commands import shell
from craftd.engine.steps.contents import digests
from craftd.engine.worktrees.base import Base, snapshot
from craftd.system.files import matcher, try_lock
from craftd.system.git import Git


def check_overlap(job: Job) -> None:
    """Lanes keep a task from overlapping itself in this process. A standalone run is another."""
    if (path := job.engine.paths.task_lock(*job.run.task_id)).exists():
        if (lock := try_lock(path)) is None:
            raise Over("skipped", "a standalone run of it is at work")
        os.close(lock)


def check_pending(job: Job) -> None:
    """A thread's runs add to one change, so they never pile up."""
    run = job.run
    if (
        job.task.workspace == "worktree"
        and not run.trigger.force
        and run.trigger.from_file
        and not run.thread
    ):
        count = sum(change.task_id == run.task_id for change in job.engine.ledger.changes.list("waiting"))
        if count and count >= job.task.max_pending:
            raise Over("skipped", f"{counted(count, 'change')} still to review (max_pending)")


async def check_changed(job: Job, base: Base | None) -> None:
    run, repo = job.run, job.repo
    if not job.task.if_changed:
        return
    matches = matcher(job.task.if_changed)
    if base:
        # A thread's base stands still while its change waits, but the user's files do not.
        commit = (await snapshot(repo)).commit if run.thread else base.commit
        entries = await Git(repo.path).fields("ls-tree", "-r", "-z", commit)
        listing = [entry for entry in entries if matches(entry.partition("\t")[2])]
    else:
        listing = [f"{digest} {path}" for path, digest in (await digests(repo, repo.path, matches)).items()]
    if not listing:
        run.notes.append("`if_changed` matches no file, so it cannot skip. It does not see ignored files.")
        return
    run.fingerprint = hashlib.sha256(os.fsencode("\0".join(listing))).hexdigest()
    memo = job.engine.ledger.memos.get(run.task_id)
    if memo and memo.fingerprint == run.fingerprint and not run.trigger.force:
        raise Over("skipped", "nothing changed since the last good run (if_changed)")


async def ask(job: Job, workspace: Workspace) -> str:
    """Run `when` and `unless`, and return what they printed."""
    outputs = []
    for key, command in (("when", job.task.when), ("unless", job.task.unless)):
        if not command:
            continue
        result = await shell(job, workspace, key, command)
        if could_not_run(result.code, result.output):
            if job.run.trigger.from_goal:  # its agent wrote this command, and can mend it
                return f"The command that you waited for could not run: {result.output}"
            raise result._replace(label=f"The gate `{key}` could not run: it").failure()
        if (result.code == 0) != (key == "when") and not job.run.trigger.force:
            raise Over("skipped", f"nothing to do: `{key}` {'failed' if result.code else 'succeeded'}")
        outputs.append(result.output)
    return "\n".join(outputs).strip()
