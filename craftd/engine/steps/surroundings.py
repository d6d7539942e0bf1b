"""What a run's programs can see: their variables, and for an agent task their sandbox."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from craftd.core.run import Trigger
from craftd.core.text import iso
from craftd.core.workspace import Workspace
from craftd.engine.job import Job
from craftd.engine.worktrees.pool import repo_folder
from craftd.system import sandbox


def event_of(trigger: Trigger) -> dict[str, Any]:
    """The newest event's own fields, and what craftd knows about the trigger."""
    event: dict[str, Any] = {"trigger": trigger.kind}
    if trigger.slot is not None:
        event["scheduledAt"] = iso(trigger.slot)
    if trigger.changed:
        event["changed"] = trigger.changed
    if earlier := trigger.events[:-1]:
        event["earlier"] = earlier
    event |= trigger.events[-1] if trigger.events else {}
    if trigger.kind == "commit":
        event["from"] = trigger.events[0]["from"]  # folded commits make one range
    return event


def own_variables(job: Job, workspace: Workspace | None) -> dict[str, str]:
    """The daemon's environment, for commands that run as cron would run them."""
    return _with_run(job, workspace, dict(os.environ))


def variables(job: Job, workspace: Workspace) -> dict[str, str]:
    if not job.task.is_confined:
        return own_variables(job, workspace)
    # The allow-list holds with the sandbox off too: a stray key would move billing off a subscription.
    env = sandbox.environment(os.environ) | {"CRAFT_EVIDENCE": str(job.evidence)}
    job.evidence.mkdir(parents=True, exist_ok=True)
    if (duty := job.task.duty) and duty.campaign:
        env["CRAFT_WORKPAD"] = str(job.engine.office.folder(duty.campaign) / "shared" / "workpad.md")
    if workspace.sandboxed:
        env |= sandbox.cache_variables(_cache(job, workspace))
        env |= sandbox.allowance(job.task.allow, job.repo.path, os.environ)[1]
    env = _with_run(job, workspace, env)
    job.engine.profile.require_fit_for_agents(env)
    return env


class Extras(NamedTuple):
    """What one program needs beyond what all of a run's programs get."""

    temp: str = ""  # the name of its temp folder, if it should not share the workspace's
    readable: tuple[Path, ...] = ()
    overlays: Mapping[Path, Path] = {}
    footprint: sandbox.Footprint = sandbox.Footprint()
    read_only: bool = False


def confined(
    job: Job, workspace: Workspace, argv: Sequence[str], env: Mapping[str, str], extras: Extras
) -> Sequence[str]:
    if not workspace.sandboxed:
        return argv
    repo = workspace.repo
    links = [workspace.path / folder / ".git" for folder in ("", *workspace.submodules)]
    git_dirs = [it for it in (repo.common_dir, workspace.git_dir) if it and workspace.kind != "none"]
    readable = (*git_dirs, *links, job.scratch.event, job.scratch.changed, *extras.readable)
    checkouts = [repo.top, *_main_checkout(repo.common_dir)]
    own = (workspace.path, job.evidence, *sandbox.allowance(job.task.allow, repo.path, os.environ)[0])
    if (duty := job.task.duty) and duty.campaign:
        folder = job.engine.office.folder(duty.campaign)
        readable, own = (*readable, folder), (*own, folder / "shared")
    access = sandbox.Access(
        cwd=workspace.cwd,
        temp=job.scratch.folder(extras.temp or workspace.role),
        writable=(_cache(job, workspace), *own),
        readable=(*readable, *own) if extras.read_only else readable,
        hidden=(*job.engine.private, *(() if workspace.kind == "project" else checkouts)),
        overlays={**_approved_craft(job, workspace), **extras.overlays},
        footprint=extras.footprint,
    )
    return sandbox.confine(argv, access, env)


def _with_run(job: Job, workspace: Workspace | None, env: dict[str, str]) -> dict[str, str]:
    run = job.run
    if not job.scratch.filled:
        job.scratch.fill(event_of(run.trigger), run.trigger.changed)
    if workspace and workspace.kind == "worktree":
        env["PATH"] = _worktree_path(env.get("PATH", os.defpath), workspace)
        env.pop("VIRTUAL_ENV", None)
        env["CRAFT_BASE"] = workspace.base
    for item in job.task.env:
        name, given, value = item.partition("=")
        found = value if given else job.engine.profile.secrets.get(name, os.environ.get(name))
        if found is not None:
            env[name] = found
    inputs = {
        f"CRAFT_INPUT_{name.upper().replace('-', '_')}": text for name, text in run.trigger.inputs.items()
    }
    return {
        **env,
        **inputs,
        "CRAFT_RUN": run.id,
        "CRAFT_TASK": run.task,
        "CRAFT_REPO": run.repo,
        "CRAFT_TRIGGER": run.trigger.kind,
        "CRAFT_EVENT": str(job.scratch.event),
        "CRAFT_CHANGED": str(job.scratch.changed),
    }


def _worktree_path(path: str, workspace: Workspace) -> str:
    """The checkout's own tools would test the checkout's code, so each is swapped for the worktree's."""
    top, home = workspace.repo.top, Path.home()
    folders = [
        workspace.path / folder.relative_to(top) if folder.is_relative_to(top) and top != home else folder
        for folder in map(Path, path.split(os.pathsep))
    ]
    return os.pathsep.join(map(str, [workspace.cwd / ".venv" / "bin", *folders]))


def _cache(job: Job, workspace: Workspace) -> Path:
    """Verify has a cache of its own, so that a turn cannot plant a package in it."""
    cache = job.engine.paths.state / "caches" / repo_folder(workspace.repo) / workspace.role
    cache.mkdir(parents=True, exist_ok=True)
    cache.touch()  # retention removes one that is long unused
    return cache


def _approved_craft(job: Job, workspace: Workspace) -> dict[Path, Path]:
    shelf = job.engine.catalog.shelves.get(job.run.repo)
    if not shelf or workspace.kind == "none":
        return {}
    copy = shelf.approved_copy(job.engine.paths.state / "approved" / repo_folder(workspace.repo))
    return {workspace.cwd / ".craft": copy}


def _main_checkout(common_dir: Path | None) -> list[Path]:
    return [common_dir.parent] if common_dir and common_dir.name == ".git" else []
