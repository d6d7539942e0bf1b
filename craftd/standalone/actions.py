"""A standalone run as a job of GitHub Actions: what started it, and whether it may go on."""

import json
import os
import time
from pathlib import Path
from typing import Any

from msgspec import structs

from craftd.core.errors import CraftError
from craftd.core.events import matches
from craftd.core.github import distrust, translate
from craftd.core.repo import Repo
from craftd.core.run import Over, Trigger
from craftd.core.task import Task
from craftd.core.text import counted
from craftd.engine.job import Engine
from craftd.engine.review.patch import diff_between
from craftd.engine.worktrees.trees import checkout_git
from craftd.export.pushed import in_checkout
from craftd.export.stamp import terms_of
from craftd.export.steps import KEPT
from craftd.gateways.github.exports import open_pulls
from craftd.gateways.github.people import may_write
from craftd.gateways.github.pulls.origin import login_settings
from craftd.gateways.github.pulls.session import Session, session_for
from craftd.gateways.github.remote import repository_of
from craftd.store.output import Redactor
from craftd.system.files import write_atomically
from craftd.system.git import always_include


async def prepare(engine: Engine, repo: Repo, task: Task, asked: Trigger) -> tuple[Task, Trigger]:
    """The task as a runner does it. Raises `Over` if this event is not to start it."""
    name, payload = _event()
    async with session_for(engine) as session:
        trigger = await _trigger(session, task, asked, name, payload)
        if not task.enabled and not trigger.manual:
            raise Over("skipped", "it has `enabled: false`")
        if task.workspace != "worktree":
            return task, trigger
        waiting = len(
            await open_pulls(session.client, await repository_of(repo, session.settings), task.name)
        )
        if waiting and waiting >= task.max_pending and not trigger.force:
            raise Over("skipped", f"{counted(waiting, 'pull request')} still to review (max_pending)")
        # The checkout has no login, and a private repository needs one for craftd's own fetches.
        login = engine.paths.state / "git-login"
        write_atomically(login, login_settings(session.settings.web_url, session.client.token).encode())
        always_include(login)
    return structs.replace(task, base=await _base(repo, task.base), deliver="pr"), trigger


async def keep_undelivered(engine: Engine) -> list[str]:
    """The clone ends with the job. An artifact may be public, so it gets patches, with no secret in them."""
    folder = Path(os.environ["RUNNER_TEMP"], KEPT)
    # A patch marks each line of a secret, and git's binary form would carry one past the mask.
    redactor = Redactor(part for it in engine.profile.secrets.values() for part in (it, *it.splitlines()))
    for change in engine.ledger.changes.list("waiting"):
        pull = engine.pulls.of(change.repo.path, change.branch)
        if not (pull and pull.url and pull.pushed and pull.pushed.tip == change.tip):
            patch = await diff_between(
                checkout_git(change.repo), change.base, change.tip, "--patch", "--text"
            )
            folder.mkdir(exist_ok=True)
            (folder / f"{change.id}.patch").write_bytes(redactor.whole(patch))
    return [
        f"Apply {it.name}, from the job's artifact `{KEPT}`, to have its work." for it in folder.glob("*")
    ]


def staleness(repo: Repo, task: Task) -> list[str]:
    file, stamp = in_checkout(repo).get(task.name, ("", None))
    if stamp and stamp.terms != terms_of(task):
        return [f"{task.name} has changed since {file} was written. Export it again."]
    return []


async def _trigger(
    session: Session, task: Task, asked: Trigger, name: str, payload: dict[str, Any]
) -> Trigger:
    if name == "workflow_dispatch":
        given = {key: str(value) for key, value in (payload.get("inputs") or {}).items() if value != ""}
        return structs.replace(asked, inputs=given | asked.inputs)
    if name == "schedule" and task.schedule:
        return structs.replace(asked, kind="schedule", slot=time.time() // 60 * 60)
    if name == "repository_dispatch" and (on := f"event:{payload.get('action')}") in task.on:
        return structs.replace(asked, kind=on, events=(payload.get("client_payload") or {},))
    event = translate(name, payload)
    if not event or not (on := next((it for it in task.on if matches(it, event.name)), "")):
        raise Over("skipped", f"the task does not name {event.name if event else name}")
    actor, fields = event.actor, event.fields
    if (why := distrust(actor, task.trust)) and not await may_write(session.client, actor.repo, actor.login):
        raise Over("skipped", why)
    if fields.get("fork") or (
        "fork" not in fields and await _is_from_a_fork(session, actor.repo, fields.get("pull"))
    ):
        raise Over("skipped", "it is about a fork's code, and the job holds secrets")
    return structs.replace(asked, kind=on, events=(fields,), subject=event.subject)


async def _is_from_a_fork(session: Session, repository: str, number: int | None) -> bool:
    """A comment does not say where its pull request comes from."""
    if not number:
        return False
    source = (await session.client.get(f"/repos/{repository}/pulls/{number}"))["head"]["repo"]
    return not source or bool(source["full_name"].lower() != repository.lower())


async def _base(repo: Repo, base: str) -> str:
    """A runner's clone has only one branch of its own, and does not note that this is the default."""
    git = checkout_git(repo)
    if branch := await git("branch", "--show-current"):
        await git.ask("remote", "set-head", "origin", branch)
    only_on_origin = base and not await git.commit_of(base) and await git.commit_of(f"origin/{base}")
    return f"origin/{base}" if only_on_origin else base


def _event() -> tuple[str, dict[str, Any]]:
    try:
        return os.environ["GITHUB_EVENT_NAME"], dict(
            json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
        )
    except (KeyError, ValueError, TypeError) as error:
        remedy = "--github-actions is for the workflows of `craftd export`."
        raise CraftError(f"This is not a job of GitHub Actions: {error!r}.", remedy) from None
