"""A copy of the sample project, as a git repository."""

import asyncio
import re
import shutil
from pathlib import Path

from craftd.core.errors import CraftError
from craftd.system.git import Git, forget_inherited_repository
from craftd.system.paths import shipped

AGENT_TASK = "fix-tests"


def copy_to(repo: Path) -> None:
    if not shutil.which("git"):
        raise CraftError("The demo needs git, which is not on the PATH.", "Install git, and try again.")
    shutil.copytree(
        shipped("sample-project"),
        repo,
        ignore=shutil.ignore_patterns("__pycache__"),
        copy_function=shutil.copyfile,
    )
    # Before any daemon sees it: whatever the hour, only the user's word may start the agent.
    reschedule(repo, AGENT_TASK, "manual")
    forget_inherited_repository()
    asyncio.run(_commit(Git(repo)))


def task_file(repo: Path, task: str) -> Path:
    return repo / ".craft" / "tasks" / f"{task}.md"


def reschedule(repo: Path, task: str, schedule: str) -> None:
    path = task_file(repo, task)
    path.write_text(re.sub(r"(?m)^schedule: .*", f"schedule: {schedule}", path.read_text()))


async def _commit(git: Git) -> None:
    await git("init", "--initial-branch=main", "--template=")
    await git("config", "user.name", "craftd demo")
    await git("config", "user.email", "demo@localhost")
    await git("add", "--force", ".")  # the user's own ignore rules may name .craft
    await git("commit", "--message", "Start splitbill")
