from starlette.requests import Request
from starlette.responses import Response

from craftd.core.run import OPEN
from craftd.dashboard.evidence import exhibits
from craftd.dashboard.link import Json, call
from craftd.dashboard.pages.diffs import outline_of
from craftd.dashboard.render import page
from craftd.dashboard.transcript import moments
from craftd.system.paths import Paths


def show(request: Request) -> Response:
    run = call("run.show", run=request.path_params["id"], seen=True)
    activity = call("history.activity", run=run["id"])
    ended = run["status"] not in OPEN
    has_diff = ended and run.get("latestRun") == run["id"]
    return page(
        "run",
        run=run,
        ended=ended,
        diff=has_diff and outline_of("change", run["id"], run["tip"], run["stat"], run["uncommitted"]),
        moments=moments(activity["entries"]),
        log=activity["log"],
        exhibits=exhibits(Paths.find().state / "evidence" / run["id"]),
        **_neighbours(run),
    )


def _neighbours(run: Json) -> Json:
    """The changes before and after it in the inbox."""
    queue = [it["run"] for it in call("daemon.inbox") if it["kind"] == "change"] if run["change"] else []
    at = queue.index(run["id"]) if run["id"] in queue else -1
    return {
        "previous": queue[at - 1] if at > 0 else None,
        "following": queue[at + 1] if at + 1 < len(queue) else None,
    }
