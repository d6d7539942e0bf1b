"""Which run an event from GitHub follows from, so that no task starts itself for ever."""

import math
from collections.abc import Iterable

from craftd.core.github import GitHubEvent
from craftd.core.run import Run
from craftd.core.task import TaskId
from craftd.engine.dispatcher import chain_after
from craftd.engine.job import Engine

Chain = tuple[TaskId, ...]

SKEW = 5  # seconds by which two accounts of one moment may differ
RECENT = 50  # of each task's runs
_PUSHES = ("github:pull_request.opened", "github:pull_request.synchronize")


def chain_of_event(engine: Engine, repo: str, event: GitHubEvent, tasks: Iterable[TaskId]) -> Chain:
    """A collaborator's review of a run's work starts afresh. Its checks, and a bot's review, do not."""
    runs = (run for task in tasks for run in engine.ledger.runs.latest(RECENT, task))
    chains = [chain_after(it) for it in runs if _may_have_caused(it, event, engine.profile.settings.sandbox)]
    if _follows_a_push(event) or not event.actor.collaborator:
        chains.append(chain_on_branch(engine, _branch(engine, repo, event)))
    return max(chains, key=len, default=())


def chain_on_branch(engine: Engine, branch: str) -> Chain:
    """A branch is named for the run that began it, and later runs of that one's thread add to it."""
    change = engine.ledger.changes.get(first := branch.rpartition("/")[2])
    run = engine.ledger.runs.get(change.run if change else first)
    return chain_after(run) if run else ()


def is_own_delivery(engine: Engine, task: TaskId, event: GitHubEvent) -> bool:
    pull = engine.pulls.of(task.repo, event.fields.get("branch"))
    if not pull or pull.task != task.name or event.name not in _PUSHES:
        return False
    return any(it and it.commit == event.fields["sha"] for it in (pull.pushed, pull.pushing))


def _may_have_caused(run: Run, event: GitHubEvent, sandbox: bool) -> bool:
    """What a run does with a token of its own looks just like what the user does. An agent cannot push."""
    if not (run.spec and run.started and run.trigger.subject == event.subject):
        return False
    has_login = run.spec.env or run.spec.mcp or not sandbox
    able = not run.spec.is_confined or (bool(has_login) and not _follows_a_push(event))
    return able and run.started - SKEW <= event.at <= (run.finished or math.inf) + SKEW


def _follows_a_push(event: GitHubEvent) -> bool:
    return event.name in _PUSHES or event.fields["name"] == "workflow_run"


def _branch(engine: Engine, repo: str, event: GitHubEvent) -> str:
    """A comment names only its pull request."""
    pulls = (it for it in engine.pulls.live.values() if it.key[0] == repo)
    named = (it.branch for it in pulls if it.number == event.fields.get("pull"))
    return str(event.fields.get("branch") or next(named, ""))
