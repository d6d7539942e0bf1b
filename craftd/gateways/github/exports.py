"""Ask GitHub how exported tasks fare, and bring their pull requests to the inbox."""

import time
from contextlib import closing
from pathlib import PurePosixPath
from typing import Any

from msgspec import structs

from craftd.config.connections.github import GitHub
from craftd.core.errors import CraftError
from craftd.core.export import Export
from craftd.core.github import instant
from craftd.core.pull import Pull
from craftd.core.repo import Repo
from craftd.core.task import TaskId
from craftd.core.text import plain, slug
from craftd.engine.job import Engine
from craftd.engine.worktrees.pool import PREFIXES
from craftd.gateways.connections import Link
from craftd.gateways.github.client import Client, GitHubError
from craftd.gateways.github.pulls.reading import take_state
from craftd.gateways.github.remote import repository_of
from craftd.system.waker import Waker

PACE = 5  # polls between looks; GitHub runs nothing more often


async def follow_exports(link: Link, settings: GitHub, client: Client) -> None:
    engine, looks = link.site.engine, dict[TaskId, float]()

    def followed() -> list[tuple[Repo, Export]]:
        shelves = (it for it in engine.catalog.shelves.values() if it.exports and not it.unreadable)
        return [(shelf.repo, it) for shelf in shelves for it in shelf.exports.values() if it.away or it.off]

    with closing(Waker(engine.catalog.changed)) as waker:
        while True:
            for repo, export in followed():
                if looks.get(export.task, 0) <= time.time():
                    await _look(engine, settings, client, repo, export)
                    looks[export.task] = time.time() + settings.poll * PACE
            await waker.sleep(until=min((looks.get(it.task, 0) for _, it in followed()), default=None))


async def open_pulls(client: Client, repository: str, task: str) -> list[Any]:
    """From the task's branches. A fork can name a branch as it likes, so none of those counts."""
    starts = tuple(f"{prefix}/{slug(task)}/" for prefix in PREFIXES)
    return [
        it
        for it in await client.all(f"/repos/{repository}/pulls", state="open")
        if it["head"]["ref"].startswith(starts)
        and (it["head"]["repo"] or {}).get("full_name", "").lower() == repository.lower()
    ]


async def _look(engine: Engine, settings: GitHub, client: Client, repo: Repo, export: Export) -> None:
    try:
        repository = (await client.get(f"/repos/{await repository_of(repo, settings)}"))["full_name"]
        for about in await open_pulls(client, repository, export.task.name):
            _adopt(engine, repo, export, repository, about)
        news = await _standing(
            client, f"/repos/{repository}/actions/workflows/{PurePosixPath(export.file).name}"
        )
    except CraftError as error:
        if isinstance(error, GitHubError) and error.passing:
            return
        news = {"doubt": str(error)}
    shelf = engine.catalog.shelves.get(export.task.repo)
    if shelf and (latest := shelf.exports.get(export.task.name)):
        engine.catalog.note_export(export.task, structs.replace(latest, **news))


async def _standing(client: Client, workflow: str) -> dict[str, str]:
    try:
        state = (await client.get(workflow))["state"]
    except GitHubError as error:
        if error.status != 404:
            raise
        return {"off": "it knows no such workflow", "failed": "", "doubt": ""}
    runs = (await client.get(f"{workflow}/runs", status="completed", per_page=10))["workflow_runs"]
    latest = next((it for it in runs if it["conclusion"] not in ("skipped", "cancelled")), None)
    failed = latest["html_url"] if latest and latest["conclusion"] != "success" else ""
    return {"off": "" if state == "active" else state.replace("_", " "), "failed": failed, "doubt": ""}


def _adopt(engine: Engine, repo: Repo, export: Export, repository: str, about: Any) -> None:
    branch = about["head"]["ref"]
    if not engine.pulls.of(repo.path, branch):
        title, created = plain(about["title"]), instant(about["created_at"])
        pull = Pull(repo=repo, branch=branch, task=export.task.name, title=title, created=created)
        pull.repository = repository
        take_state(pull, about)
        engine.pulls.save(pull)
