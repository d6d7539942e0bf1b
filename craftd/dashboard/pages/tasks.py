from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response

from craftd.config.templates import templates
from craftd.dashboard.link import call
from craftd.dashboard.render import page
from craftd.dashboard.words import owner
from craftd.system.paths import Paths

PAGE = 25


def index(request: Request) -> Response:
    search, start = request.query_params.get("search", ""), request.query_params.get("from", "")
    offset, repos = int(start) if start.isdecimal() else 0, call("repo.list")
    folders = [Paths.find().config, *(Path(repo["path"], ".craft") for repo in repos)]
    return page(
        "tasks",
        **call("history.tasks", search=search, offset=offset, limit=PAGE),
        search=search,
        offset=offset,
        size=PAGE,
        coming=call("task.upcoming", limit=4),
        past=[run for run in call("run.list", limit=100) if owner(run["task"]) == run["task"]][:12],
        repos=repos,
        templates=sorted({name for folder in folders for name in templates(folder)}),
    )


def show(request: Request) -> Response:
    name = "{repo}/{name}".format_map(request.path_params)
    task = call("task.why", task=name)
    return page(
        "task",
        task=task,
        name=name,
        coming=call("task.upcoming", task=name, limit=4),
        past=call("run.list", task=name, limit=50),
        threads=[it["name"] for it in call("thread.list", limit=0) if it["repo"] == task["repo"]],
    )
