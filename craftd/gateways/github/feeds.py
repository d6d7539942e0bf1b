"""The lists that polling reads, and the webhook that each new item stands for.

GitHub's own feed of events will not do: it lags by up to six hours, keeps 300, and has no workflow runs.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import structs

from craftd.core.github import GitHubEvent, Json, instant, is_fork, translate
from craftd.core.state import Bookmark
from craftd.gateways.github.client import Client, GitHubError

OVERLAP = 300  # seconds that are read again, since an item can show up later than a newer one
MOST_PAGES = 10
_NEWEST = {"sort": "created", "direction": "desc"}
_LIVELIEST = {"sort": "updated", "direction": "desc"}


@dataclass(frozen=True)
class Feed:
    path: str
    stamp: str  # the field that says when an item happened
    query: dict[str, str] = field(default_factory=dict)
    within: str = ""


FEEDS = {
    "pull_request.opened": Feed("pulls", "created_at", {"state": "all", **_NEWEST}),
    "pull_request.synchronize": Feed("pulls", "updated_at", {"state": "open", **_LIVELIEST}),
    "pull_request_review.submitted": Feed("pulls", "updated_at", {"state": "all", **_LIVELIEST}),
    "pull_request_review_comment.created": Feed("pulls/comments", "created_at", _NEWEST),
    "issues.opened": Feed("issues", "created_at", {"state": "all", **_NEWEST}),
    "issue_comment.created": Feed("issues/comments", "created_at", _NEWEST),
    "release.published": Feed("releases", "published_at"),
    "workflow_run.failed": Feed("actions/runs", "updated_at", {"status": "failure"}, "workflow_runs"),
    "workflow_run.completed": Feed("actions/runs", "updated_at", {"status": "completed"}, "workflow_runs"),
    "changes": Feed("issues/events", "created_at"),  # all that is done to an issue or a pull request
}


class Reading(NamedTuple):
    news: list[Json]  # oldest first
    bookmark: Bookmark
    interval: float  # the least time until the next look
    gap: bool  # there was more than could be read


def feed_of(name: str) -> str:
    name = name.removeprefix("github:")
    return name if name in FEEDS else "changes"


async def read(client: Client, repository: str, name: str, mark: Bookmark | None) -> Reading:
    """What is new since the bookmark. With none, all that is there is history."""
    feed, items, interval, gap = FEEDS[name], list[Json](), 0.0, False
    whole, newest, pages = name == "pull_request.synchronize", mark.newest if mark else 0, 0
    async for page in client.pages(f"/repos/{repository}/{feed.path}", **feed.query):
        part = [it for it in (page.data[feed.within] if feed.within else page.data) if it[feed.stamp]]
        items, interval, pages = items + part, max(interval, page.poll_interval), pages + 1
        newest = max([newest, *(instant(it[feed.stamp]) for it in part)])
        since = (mark.newest if mark else newest) - OVERLAP
        if not whole and part and instant(part[-1][feed.stamp]) < since:
            break
        if pages == MOST_PAGES:
            gap = bool(mark and not whole and (page.next or feed.within))  # GitHub ends a search there itself
            break
    blank = Bookmark(repository=repository, feed=name)
    if whole:
        heads = {it["number"]: it["head"]["sha"] for it in items}
        moved = [it for it in items if mark and mark.heads.get(it["number"]) not in (None, it["head"]["sha"])]
        return Reading(moved[::-1], structs.replace(blank, heads=heads), interval, gap)
    recent = {_id(it): (at, it) for it in reversed(items) if (at := instant(it[feed.stamp])) >= since}
    if name == "pull_request_review.submitted":
        reviews = [it for _, pull in recent.values() for it in await _reviews(client, repository, pull)]
        recent = {_id(it): (at, it) for it in reviews if (at := instant(it["submitted_at"])) >= since}
    news = [it for key, it in recent.items() if mark and key not in mark.seen]
    seen = (mark.seen if mark else {}) | {key: at for key, (at, _) in recent.items()}
    kept = {key: at for key, at in seen.items() if at >= newest - OVERLAP}
    ordered = [item for _, item in sorted(news, key=lambda it: it[0])]
    return Reading(ordered, structs.replace(blank, newest=newest, seen=kept), interval, gap)


async def event_of(
    client: Client, repository: str, feed: str, item: Json, wanted: set[str]
) -> GitHubEvent | None:
    """The event that a webhook would have brought, if it is wanted and what it is about still exists."""
    event, _, action = feed.partition(".")
    if feed == "changes":
        if not item.get("issue"):
            return None
        event = "pull_request" if "pull_request" in item["issue"] else "issues"
        action = item["event"]
    if (feed == "issues.opened" and "pull_request" in item) or f"github:{event}.{action}" not in wanted:
        return None
    try:
        payload = await _payload(client, f"/repos/{repository}", feed, item)
    except GitHubError as error:
        if error.status in (404, 410):
            return None
        raise
    action = "completed" if event == "workflow_run" else action
    return translate(event, payload | {"action": action, "repository": {"full_name": repository}})


async def _payload(client: Client, home: str, feed: str, item: Json) -> Json:
    by_author = {"sender": item.get("user")}
    match feed.partition(".")[0]:
        case "pull_request" if feed == "pull_request.synchronize":
            return {"sender": _pusher(item), "pull_request": item}
        case "pull_request":
            return by_author | {"pull_request": item}
        case "issues":
            return by_author | {"issue": item}
        case "pull_request_review":
            return by_author | {"review": item, "pull_request": item["pull_request"]}
        case "pull_request_review_comment":
            pull = await client.get(f"{home}/pulls/{item['pull_request_url'].rpartition('/')[2]}")
            return by_author | {"comment": item, "pull_request": pull}
        case "issue_comment":
            issue = await client.get(f"{home}/issues/{item['issue_url'].rpartition('/')[2]}")
            return by_author | {"comment": item, "issue": issue}
        case "release":
            return {"sender": item["author"], "release": item}
        case "workflow_run":
            return {"workflow_run": item}
    kind, about = "issue", item["issue"]
    if "pull_request" in about:
        kind, about = "pull_request", await client.get(f"{home}/pulls/{about['number']}")
    return {
        "sender": item["actor"],
        "label": item.get("label"),
        kind: about | {"updated_at": item["created_at"]},
    }


def _pusher(pull: Json) -> Json | None:
    """No list says who pushed. The author will not do for a fork, which may be a stranger's."""
    source = pull["head"]["repo"]
    whose: Json | None = source and source["owner"] if is_fork(source, pull["base"]["repo"]) else pull["user"]
    return whose


async def _reviews(client: Client, repository: str, pull: Json) -> list[Json]:
    reviews = await client.all(f"/repos/{repository}/pulls/{pull['number']}/reviews")
    return [it | {"pull_request": pull} for it in reviews if it.get("submitted_at")]


def _id(item: Json) -> str:
    return f"{item['id']} {item.get('run_attempt', '')}".strip()
