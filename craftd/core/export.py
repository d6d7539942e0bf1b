"""A task that was exported as a workflow: whether GitHub has taken it over, and what is amiss."""

from typing import NamedTuple

from msgspec import Struct

from craftd.core.task import TaskId

UNSEEN = "craftd cannot see if it runs there, or its pull requests"


class Export(Struct, frozen=True, omit_defaults=True):
    task: TaskId
    file: str  # the workflow, from the top of the checkout
    away: bool = False  # GitHub starts it, so this machine does not
    trouble: str = ""
    off: str = ""  # why GitHub does not run it, by GitHub's own word
    doubt: str = ""  # why GitHub could not be asked
    failed: str = ""  # the address of its latest run there, if that failed

    @property
    def reason(self) -> str:
        return f"it is exported to GitHub Actions, as {self.file}" if self.away else ""


class Sighting(NamedTuple):
    """What the checkout and origin's default branch hold."""

    pushed: bool
    task_pushed: bool
    stale: bool  # the task's triggers are not those that the workflow was made from
    edited: bool  # the task's files here are not those that were pushed
    removed: bool  # the workflow is deleted here


def judge(export: Export, seen: Sighting, *, connected: bool) -> tuple[bool, str]:
    """Whether the task is away, and the trouble. It stays here unless its workflow is known to be there."""
    name, file = export.task.name, export.file
    again = f"Run `craftd export github-actions {name}`, and push."
    if not seen.pushed:
        return False, f"{file} is not on origin's default branch, so {name} runs here. Push it."
    if not seen.task_pushed:
        return False, f"{file} is pushed without its task {name}, so it fails. Push the task, or delete it."
    if export.off:
        return False, f"GitHub does not run {file} ({export.off}), so {name} runs here."
    troubles = (
        (seen.stale, f"{name} has changed since it was exported, and GitHub keeps the old terms. {again}"),
        (seen.edited, f"GitHub runs {name} as it was pushed, which is not as it is here. Push or pull."),
        (export.failed, f"The latest run of {name} on GitHub failed: {export.failed}"),
        (seen.removed, f"{file} is gone here but not on origin, so GitHub still runs {name}. Push or pull."),
        (not connected, f"{name} is left to GitHub, but {UNSEEN}. Add [github] to your config.toml."),
        (export.doubt, f"{name} is left to GitHub, but {UNSEEN}. {export.doubt}"),
    )
    return True, next((text for applies, text in troubles if applies), "")
