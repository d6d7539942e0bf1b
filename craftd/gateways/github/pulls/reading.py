"""Read a pull request's state, checks and review from GitHub."""

import hashlib
from typing import Any

from craftd.core.pull import Check, CheckState, Pull, Remark
from craftd.core.text import head, plain
from craftd.gateways.github.client import Client, GitHubError
from craftd.gateways.github.people import may_write
from craftd.gateways.github.pulls.session import path_of

LONGEST_TEXT = 4_000  # characters of a comment or a check's report
ACTIONS = "github-actions"
_STATUSES: dict[str, CheckState] = {"success": "passed", "pending": "pending"}
_THREADS = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { isResolved comments(first: 1) { nodes { fullDatabaseId } } }
} } } }
"""


def take_state(pull: Pull, about: Any) -> None:
    if about["head"]["sha"] != pull.head:
        pull.checks = ()
    pull.number, pull.url, pull.head = about["number"], about["html_url"], about["head"]["sha"]
    pull.state = "merged" if about["merged_at"] else "open" if about["state"] == "open" else "closed"
    pull.target = about["base"]["ref"]


async def read(client: Client, pull: Pull) -> Any:
    """Bring the record up to date, and return the pull request as GitHub gives it."""
    take_state(pull, about := await client.get(path_of(pull)))
    if pull.state == "open":
        await _read_review(client, pull)
        pull.checks = await _checks(client, pull)
    return about


async def resolved_threads(client: Client, pull: Pull) -> set[int]:
    """By their first comments. Only GraphQL tells, and it has no free way to ask, so this is not polled."""
    if not any(it.thread for it in pull.remarks):
        return set()
    (owner, name), after, resolved = pull.repository.split("/"), None, set[int]()
    while True:
        data = await client.query(_THREADS, owner=owner, name=name, number=pull.number, after=after)
        threads = data["repository"]["pullRequest"]["reviewThreads"]
        for thread in (it for it in threads["nodes"] if it["isResolved"]):
            resolved |= {int(it["fullDatabaseId"]) for it in thread["comments"]["nodes"]}
        if not threads["pageInfo"]["hasNextPage"]:
            return resolved
        after = threads["pageInfo"]["endCursor"]


async def _checks(client: Client, pull: Pull) -> tuple[Check, ...]:
    """GitHub has two kinds: check runs, and the older statuses."""
    commit = f"/repos/{pull.repository}/commits/{pull.head}"
    try:
        runs = await client.all(f"{commit}/check-runs", "check_runs")
    except GitHubError as error:
        if error.status != 403:
            raise
        runs = await _jobs(client, pull)
    statuses = await client.all(f"{commit}/status", "statuses")
    return (*map(_check_run, runs), *map(_status, statuses))


async def _jobs(client: Client, pull: Pull) -> list[Any]:
    """No fine-grained token may read a private repository's check runs, but it may read Actions' jobs."""
    path, found = f"/repos/{pull.repository}/actions/runs", []
    runs = sorted(await client.all(path, "workflow_runs", head_sha=pull.head), key=lambda it: it["id"])
    for run in {(it["workflow_id"], it["event"]): it for it in runs}.values():
        jobs = await client.all(f"{path}/{run['id']}/jobs", "jobs")
        found += [it | {"app": {"slug": ACTIONS}} for it in jobs] or [run]
    return found


def _check_run(run: Any) -> Check:
    good = run["conclusion"] in ("success", "neutral", "skipped")
    state: CheckState = "pending" if run["status"] != "completed" else "passed" if good else "failed"
    told = (run.get("output", {}).get(part) for part in ("title", "summary", "text") if state == "failed")
    job = run["id"] if (run.get("app") or {}).get("slug") == ACTIONS else 0
    text = _tamed("\n".join(filter(None, told)))
    return Check(
        _tamed(run.get("name") or "workflow"), state, f"run {run['id']}", run["html_url"] or "", text, job
    )


def _status(it: Any) -> Check:
    state, text = _STATUSES.get(it["state"], "failed"), _tamed(it["description"] or "")
    return Check(_tamed(it["context"]), state, f"status {it['id']}", it["target_url"] or "", text)


async def _read_review(client: Client, pull: Pull) -> None:
    # The token's owner is also shown the review that they have not submitted yet.
    reviews = await client.all(f"{path_of(pull)}/reviews")
    drafts = {it["id"] for it in reviews if it["state"] == "PENDING"}
    inline = await client.all(f"{path_of(pull)}/comments")
    said = {
        "review": [it for it in reviews if it["state"] not in ("PENDING", "DISMISSED")],
        "inline": [it for it in inline if it["pull_request_review_id"] not in drafts],
        "comment": await client.all(f"/repos/{pull.repository}/issues/{pull.number}/comments"),
    }
    logins = sorted({_login(it) for items in said.values() for it in items} - {""})
    trusted = {login for login in logins if await may_write(client, pull.repository, login)}
    pull.remarks = tuple(
        _remark(kind, it) for kind in said for it in said[kind] if _login(it) in trusted and it.get("body")
    )
    stances = {_login(it): it["state"] for it in reviews if it["state"] not in ("COMMENTED", "PENDING")}
    pull.objectors = tuple(it for it in sorted(trusted) if stances.get(it) == "CHANGES_REQUESTED")


def _remark(kind: str, it: Any) -> Remark:
    text, line = _tamed(it["body"]), it.get("line") or it.get("original_line")
    key = f"{kind} {it['id']} {hashlib.sha256(text.encode()).hexdigest()[:8]}"
    if kind != "inline":
        return Remark(key, _login(it), text)
    place = _tamed(f"{it['path']}:{line}" if line else it["path"])
    return Remark(key, _login(it), text, place, it.get("in_reply_to_id") or it["id"])


def _login(it: Any) -> str:
    """A deleted account has none."""
    return str((it["user"] or {}).get("login", ""))


def _tamed(text: str) -> str:
    return head(plain(text).strip(), LONGEST_TEXT)
