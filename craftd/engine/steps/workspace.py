"""Give a run its place to work: a fresh one, or the one where its thread's change is waiting."""

import shutil

from craftd.core.errors import CraftError
from craftd.core.run import Over
from craftd.core.workspace import Change, Workspace
from craftd.engine.job import Job
from craftd.engine.worktrees.base import Base


async def choose_base(job: Job) -> Base | None:
    engine, run = job.engine, job.run
    if job.task.workspace != "worktree":
        return None
    if change := _waiting_change(job):
        base = Base(change.base, change.base_label, change.snapshot)
    elif run.thread and job.thread.start:
        base = Base(job.thread.start, "snapshot", snapshot=True)
    else:
        _check_disk(job)
        wanted = job.task.base or ("snapshot" if run.thread else "")
        base = await engine.pool.bases.choose(job.repo, wanted, run.trigger)
    run.base, run.base_label = base.commit, base.label
    if base.note and base.note not in run.notes:
        run.notes.append(base.note)
    return base


async def lease(job: Job, base: Base | None, *, sandboxed: bool) -> Workspace:
    if not base:
        return _folder(job, sandboxed)
    async with job.engine.desk.holding(job.run.thread):
        change = _waiting_change(job)
        place = await (_carry_on(job, change, sandboxed) if change else _fresh_worktree(job, base, sandboxed))
    place.cwd.mkdir(parents=True, exist_ok=True)
    return place


def _waiting_change(job: Job) -> Change | None:
    change = job.engine.ledger.changes.get(job.thread.change) if job.run.thread else None
    return change if change and change.state == "waiting" else None


async def _carry_on(job: Job, change: Change, sandboxed: bool) -> Workspace:
    run, desk = job.run, job.engine.desk
    await desk.branches.gather(change)
    job.workspace = place = await desk.branches.worktree_of(change, sandboxed=sandboxed)
    place.owner, run.workspace, run.branch, run.change = run.id, place.id, change.branch, change.id
    with job.engine.ledger.transaction():
        job.engine.ledger.workspaces.put(place)
        job.save()
    return place


async def _fresh_worktree(job: Job, base: Base, sandboxed: bool) -> Workspace:
    pool, run = job.engine.pool, job.run
    if job.workspace and not job.has_run_commands:
        await pool.remove(job.workspace)  # a crash left it half made, and its git may still be running
        job.workspace = None
    job.workspace = place = job.workspace or await pool.lease(
        job.repo, job.pool_key, "work", run.id, sandboxed=sandboxed
    )
    run.workspace = place.id
    run.branch = await pool.new_branch(job.repo, run.task, run.id, base.commit)
    job.save()
    try:
        await pool.check_out(place, base, base.commit, run.branch)
    except (CraftError, OSError):
        await pool.remove(place)
        job.workspace = run.workspace = None
        raise
    return place


def _folder(job: Job, sandboxed: bool) -> Workspace:
    run, kind = job.run, job.task.workspace
    path = job.repo.path
    if kind == "none":
        path = job.engine.paths.state / "scratch" / (run.thread or run.id)
        if run.thread and job.thread.cwd and not job.thread.name:
            path = path.with_name(job.thread.cwd.rpartition("/")[2])  # a reply finds the first run's files
        path.mkdir(parents=True, exist_ok=True)
    job.workspace = Workspace(
        id=run.id, repo=job.repo, task=run.task, kind=kind, path=path, sandboxed=sandboxed, owner=run.id
    )
    # A shell command in the checkout is never resumed and leaves nothing to clean up.
    if kind == "none" or job.task.is_agent or job.task.teardown:
        run.workspace = run.id
        job.engine.ledger.workspaces.put(job.workspace)
        job.save()
    return job.workspace


def _check_disk(job: Job) -> None:
    engine = job.engine
    free = shutil.disk_usage(engine.paths.state).free
    if free < engine.profile.settings.min_free_space:
        engine.inbox.alert(
            "disk", f"Only {free / 1e9:.1f} GB is free in {engine.paths.state}. Try `craftd clean`."
        )
        raise Over("skipped", "too little free disk space for a worktree")
    engine.inbox.withdraw("disk")
