"""However a run ended, keep its work and give back what it held."""

import contextlib
import time
from functools import partial

from craftd.core.errors import CraftError
from craftd.core.run import Over
from craftd.core.text import first_line, printable
from craftd.core.workspace import Change, Workspace
from craftd.engine.job import Job
from craftd.engine.review.memory import twin_of
from craftd.engine.steps.commands import shell
from craftd.engine.turns.hooks import hooks_of
from craftd.engine.worktrees.merge import give_up_merge
from craftd.engine.worktrees.trees import checkout_git, patch_digest
from craftd.engine.worktrees.work import commit_work, note_leftovers
from craftd.store.database import LedgerError
from craftd.system.files import remove_if_empty
from craftd.system.git import Git

INTERRUPTIONS = 3


async def save_work(job: Job) -> str | None:
    """Commit, and return the tip. Outside a worktree the edits are already where they belong."""
    if not job.workspace or job.workspace.kind != "worktree":
        return None
    if job.task.duty and job.task.duty.chore:
        await note_leftovers(job.workspace)
    return await commit_work(job.workspace, f"{job.task.title}\n\n{job.run.summary or 'Work so far.'}")


async def keep_work_so_far(job: Job) -> None:
    if job.run.stage in ("working", "verifying"):
        # If this fails, so will the commit at the end, which pins the worktree and says why.
        with contextlib.suppress(CraftError, OSError):
            await save_work(job)


async def leave_no_markers(job: Job) -> None:
    if job.workspace and job.workspace.exists:
        with contextlib.suppress(CraftError, OSError):
            await give_up_merge(job.workspace)


async def suspend(job: Job) -> bool:
    """Leave a run open for the next daemon to go on with, if it can be."""
    run = job.run
    if run.stage == "claimed":
        return True
    if not job.task.is_agent or not count_interruption(job):
        return False
    await keep_work_so_far(job)
    return True


def count_interruption(job: Job) -> bool:
    """Whether an agent run that has lost its daemon may go on."""
    run = job.run
    if run.status == "running":
        run.interruptions += 1
    job.announce("queued", "will resume")
    return run.interruptions < INTERRUPTIONS


async def close(job: Job, outcome: Over) -> None:
    run, workspace = job.run, job.workspace
    if not run.outcome:
        run.outcome = outcome.status
        run.error, run.reason = (
            (outcome.why, None) if outcome.status == "failed" else (None, outcome.why or None)
        )
    if run.workspace and workspace:
        try:
            await (_close_worktree if workspace.kind == "worktree" else _close_folder)(job, workspace)
        except LedgerError:
            raise  # the work must not be left where nothing points to it, so this is tried again
        except (CraftError, OSError) as error:
            _fail(job, str(error))
            if workspace.kind == "worktree" and run.branch and workspace.owner == run.id:
                _offer_as_it_is(job, workspace, run.branch, str(error))
    elif run.branch and not run.change:
        await job.engine.pool.delete_branch(job.repo, run.branch)
        run.branch = None
    if run.question:
        job.engine.inbox.withdraw(f"question {run.id}")
        run.question = None
    await job.scratch.remove()
    if run.spec and job.task.is_confined and not remove_if_empty(job.evidence):
        run.notes.append(f"Evidence is in {job.evidence}")


async def tear_down(job: Job, workspace: Workspace) -> None:
    """Even after a stop. Its failure is worth a note, but does not undo the work."""
    if not job.task.teardown or not workspace.cwd.is_dir():
        return
    with job.unstopped():
        try:
            if (result := await shell(job, workspace, "teardown", job.task.teardown)).code:
                raise result.failure()
        except (Over, CraftError) as error:
            job.run.notes.append(first_line(str(error)))


async def _wind_down(job: Job, workspace: Workspace) -> None:
    run, pool = job.run, job.engine.pool
    has_worked = run.stage != "preparing"
    _mark_closing(job, workspace)
    if job.task.is_agent and has_worked and workspace.cwd.is_dir():
        with job.unstopped(), contextlib.suppress(CraftError):
            await (await hooks_of(job)).after_run()
    await tear_down(job, workspace)
    if run.interruptions or run.outcome == "interrupted":  # a crash may have cut a verify short
        for tree in job.engine.ledger.workspaces.list("leased"):
            if (tree.owner, tree.role) == (run.id, "verify"):
                await tear_down(job, tree)
                await pool.remove(tree)


async def _close_folder(job: Job, workspace: Workspace) -> None:
    await _wind_down(job, workspace)
    if workspace.kind == "none" and not remove_if_empty(workspace.path):
        job.run.notes.append(f"Its files are in {workspace.path}")
    job.engine.ledger.workspaces.delete(workspace.id)


async def _close_worktree(job: Job, workspace: Workspace) -> None:
    run, pool, git = job.run, job.engine.pool, checkout_git(workspace.repo)
    prepared = run.stage != "preparing"
    if prepared and run.stage != "closing":
        try:
            await save_work(job)
        except (CraftError, OSError) as error:
            workspace.pinned = str(error) if workspace.path.is_dir() else workspace.pinned
            _fail(job, f"{error}\nThe worktree is kept: {workspace.path}" if workspace.pinned else str(error))
    job.has_run_commands = not prepared
    await _wind_down(job, workspace)
    if job.has_run_commands and not workspace.pinned and workspace.exists:
        await note_leftovers(workspace)
    tip = await _tip(git, run.branch) if run.branch else None
    if prepared and run.branch and not tip and workspace.path.is_dir():
        raise CraftError(f"The branch {run.branch} is gone, so the worktree is kept: {workspace.path}")
    if run.branch and (workspace.pinned or (tip not in (None, run.base) and not run.merged)):
        patch = await patch_digest(git, workspace.base, tip) if tip and not workspace.pinned else ""
        if not (twin := tip and await twin_of(job, workspace.base, tip, patch)):
            home = printable(await git.ask("branch", "--show-current") or "")
            return _offer(job, workspace, run.branch, tip or workspace.base, patch, home)
        run.notes.append(f"It made the same patch as {twin.id} ({twin.state}), so that is not offered again.")
        run.quiet = True
    await pool.release(workspace)
    if run.branch:
        await pool.delete_branch(workspace.repo, run.branch)
    job.engine.ledger.changes.delete(run.change)  # its thread has taken all of it back
    run.branch = run.workspace = run.change = None
    return None


async def _tip(git: Git, branch: str) -> str | None:
    """A repo that cannot be read raises: that does not mean that there is no work."""
    return await git("for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}") or None


def _offer_as_it_is(job: Job, workspace: Workspace, branch: str, why: str) -> None:
    """Git cannot say what the run left, so its branch and its worktree both wait for the user."""
    if job.run.facts.begun or job.run.change or not job.task.is_agent:
        workspace.pinned, earlier = why, job.engine.ledger.changes.get(job.run.change)
        _offer(job, workspace, branch, earlier.tip if earlier else workspace.base, "", "")


def _offer(job: Job, workspace: Workspace, branch: str, tip: str, patch: str, home: str) -> None:
    run, ledger = job.run, job.engine.ledger
    run.change = run.change or run.id
    change = ledger.changes.get(run.change) or Change(
        id=run.change,
        run=run.id,
        repo=workspace.repo,
        task=run.task,
        thread=run.thread,
        pool_key=workspace.task,
        title=job.task.title,
        summary="",
        created=time.time(),
        base=workspace.base,
        base_label=run.base_label,
        tip=tip,
        branch=branch,
        home=home,
        snapshot=workspace.snapshot,
        workspace=workspace.id,
    )
    if tip != change.tip or run.verified or not change.summary:
        change.run, change.summary = run.id, run.summary or change.summary
    if run.verified:
        change.verdict, change.verified = run.verification, run.verified
    change.tip, change.patch, change.workspace = tip, patch, workspace.id
    with ledger.transaction():
        ledger.unless_stored(partial(setattr, workspace, "owner", workspace.owner))
        workspace.owner, workspace.used = change.id, time.time()
        ledger.changes.put(change)
        ledger.workspaces.put(workspace)
        if run.thread:
            job.thread.change, job.thread.start = change.id, ""
            ledger.threads.put(job.thread)
        job.save()


def _mark_closing(job: Job, workspace: Workspace) -> None:
    run, ledger = job.run, job.engine.ledger
    with ledger.transaction():
        ledger.unless_stored(partial(setattr, run, "stage", run.stage))
        run.stage = "closing"
        if workspace.pinned:
            ledger.workspaces.put(workspace)
        job.save()


def _fail(job: Job, why: str) -> None:
    run = job.run
    earlier = [run.error] if run.error and run.error not in why else []
    run.outcome, run.error = "failed", "\n".join([*earlier, why])
