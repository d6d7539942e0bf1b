"""What starts the workflow besides its schedule."""

from collections.abc import Sequence
from typing import Any

from craftd.config.inputs import inputs_of
from craftd.core.errors import CraftError
from craftd.core.github import actions_of, names_of
from craftd.core.task import Task

MOST_INPUTS = 25
# A fork's code gets no secrets. Whether the sender may start the task is for craftd to ask GitHub.
_OWN_PULL = "github.event.pull_request.head.repo.full_name == github.repository"
_OWN_RUN = "github.event.workflow_run.head_repository.full_name == github.repository"
_FAILED = "github.event.workflow_run.conclusion == 'failure'"
# GitHub keeps one job of a group waiting and drops the rest, so only the same matter shares a group.
_SUBJECTS = (
    "comment.id",
    "review.id",
    "pull_request.number",
    "issue.number",
    "release.id",
    "workflow_run.id",
)


def carries(on: str) -> bool:
    return on.startswith(("github:", "event:"))


def triggers(task: Task, workflows: Sequence[str]) -> dict[str, Any]:
    """`workflows` names the repository's others."""
    found: dict[str, Any] = {}
    for on in filter(carries, task.on):
        emitted = "repository_dispatch", (on.removeprefix("event:"),)
        event, actions = actions_of(on) if on.startswith("github:") else emitted
        types = found.setdefault(event, {"types": []})["types"]
        types[:] = dict.fromkeys([*types, *(("completed",) if event == "workflow_run" else actions)])
    if "workflow_run" in found:
        if not workflows:
            raise CraftError("`github:workflow_run` has no other workflow here to follow.", "Add that first.")
        found["workflow_run"]["workflows"] = list(workflows)
    inputs = {name: {"type": "string", "required": needed} for name, needed in inputs_of(task).items()}
    if len(inputs) > MOST_INPUTS:
        raise CraftError(f"GitHub takes at most {MOST_INPUTS} inputs, and {task.name} has {len(inputs)}.")
    return found | {"workflow_dispatch": {"inputs": inputs} if inputs else {}}


def condition(task: Task) -> str:
    """What can be ruled out before a runner is paid for."""
    named = [name for on in task.on if on.startswith("github:") for name in names_of(on)]
    run = _OWN_RUN if "github:workflow_run.completed" in named else f"{_OWN_RUN} && {_FAILED}"
    return " && ".join(
        f"(!github.event.{subject} || {test})"
        for subject, test in (("pull_request", _OWN_PULL), ("workflow_run", run))
        if any(name.startswith(f"github:{subject}") for name in named)
    )


def matter(task: Task) -> str:
    """An expression that is equal for jobs which may stand in for each other."""
    if not any(map(carries, task.on)) and not inputs_of(task):
        return ""
    subjects = [f"github.event.{it}" for it in _SUBJECTS if any(on.startswith("github:") for on in task.on)]
    own = "github.event_name == 'schedule' && 'schedule' || github.run_id"
    return "-${{ " + " || ".join([*subjects, own]) + " }}"
