from starlette.requests import Request
from starlette.responses import Response

from craftd.core.errors import CraftError
from craftd.core.statuses import FINISHED
from craftd.dashboard.charts import Scale, scale
from craftd.dashboard.link import Json, call
from craftd.dashboard.render import page
from craftd.dashboard.transcript import moments


def index(_request: Request) -> Response:
    goals = call("goal.list")
    loops = [it for it in goals if it["loop"] and it["status"] not in FINISHED]
    pursued = {it["thread"] for it in goals}
    return page(
        "threads",
        goals=[it for it in goals if it not in loops],
        loops=loops,
        threads=[
            it
            for it in call("thread.list")
            if it["id"] not in pursued and not it["task"].startswith("campaign:")
        ],
        repos=call("repo.list"),
    )


def show(request: Request) -> Response:
    thread = call("thread.show", thread=request.path_params["id"])
    goal = _goal_of(thread)
    return page(
        "thread",
        thread=thread,
        goal=goal,
        scale=goal and goal["score"] and _scale(goal["score"]),
        moments=moments(thread["entries"]),
    )


def _goal_of(thread: Json) -> Json | None:
    try:
        return dict(call("goal.show", thread=thread["id"]))
    except CraftError:
        return None


def _scale(score: Json) -> Scale:
    values = (score["target"], *(it["value"] for it in score["history"]))
    return scale([value for value in values if value is not None])
