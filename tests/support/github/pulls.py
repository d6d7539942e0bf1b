"""Pull requests, with their reviews, comments and checks."""

import itertools
import re

from tests.support.basics import git
from tests.support.github import Refusal, Reply
from tests.support.github.activity import chosen, numbered

_ids = itertools.count(3_000_000_000)  # GitHub's have outgrown 32 bits


def pulls(repo):
    return repo.lists["pulls"]


def comment(repo, number, login, body, **inline):
    """With `path`, it is in a review thread; `in_reply_to_id` names that thread's first."""
    item = {"id": next(_ids), "user": {"login": login}, "body": body}
    item |= {"pull_request_review_id": None, **inline} if inline else {}
    repo.lists[f"{'inline' if inline else 'comments'} {number}"].append(item)
    return item


def review(repo, number, login, state, body=""):
    item = {"id": next(_ids), "user": {"login": login}, "body": body, "state": state}
    repo.lists[f"reviews {number}"].append(item)
    return item


def check(repo, sha, name, conclusion, log=""):
    """Only the latest run of each name is listed. With no conclusion, it is still running."""
    run = {"id": next(_ids), "name": name, "conclusion": conclusion, "html_url": None, "log": log}
    run |= {"status": "completed" if conclusion else "in_progress", "app": {"slug": "github-actions"}}
    run["output"] = dict.fromkeys(("title", "summary", "text"))
    repo.lists[f"checks {sha}"] = [*(it for it in repo.lists[f"checks {sha}"] if it["name"] != name), run]
    repo.lists["jobs"].append(run)


def status(repo, sha, context, state):
    item = {"id": next(_ids), "context": context, "state": state, "description": None, "target_url": None}
    repo.lists[f"statuses {sha}"] = [
        *(it for it in repo.lists[f"statuses {sha}"] if it["context"] != context),
        item,
    ]


def merge(repo, pull, message="Merge"):
    base, head = pull["base"]["ref"], pull["head"]["ref"]
    tree = git(repo.bare, "merge-tree", "--write-tree", base, head)
    commit = git(repo.bare, "commit-tree", tree, "-p", base, "-m", message)
    git(repo.bare, "update-ref", f"refs/heads/{base}", commit)
    pull.update(state="closed", merged_at="2027-01-01T00:00:00Z")
    return commit


def _find(repo, number):
    return _fresh(repo, numbered(repo, "pulls", number))


def _fresh(repo, pull):
    if pull["state"] == "open":
        pull["head"]["sha"] = repo.tip(pull["head"]["ref"]) or pull["head"]["sha"]
    return pull


def _invalid(message):
    return Refusal(422, "Validation Failed", errors=[{"code": "custom", "message": message}])


def _require_sizes(given):
    if len(given.get("body", "")) > 65_536 or len(given.get("title", "")) > 256:
        raise _invalid("It is too long")


def _create(request, repo):
    given = request.json
    _require_sizes(given)
    head, base = given["head"], given["base"]
    if not (given["title"] and repo.tip(head) and repo.tip(base)):
        raise _invalid("A field is invalid")
    if any((it["state"], it["head"]["ref"], it["base"]["ref"]) == ("open", head, base) for it in pulls(repo)):
        raise _invalid(f"A pull request already exists for {head}.")
    if not git(repo.bare, "rev-list", f"{base}..{head}"):
        raise _invalid(f"No commits between {base} and {head}")
    number, now = next(repo.numbers), repo.tick()
    pull = given | {"number": number, "state": "open", "merged_at": None, "mergeable_state": "clean"}
    home = {"full_name": repo.name}
    pull |= {"head": {"ref": head, "repo": home}, "base": {"ref": base, "repo": home}}
    pull |= {"html_url": f"{request.github.url}/{repo.name}/pull/{number}", "user": {"login": "owner"}}
    pulls(repo).append(pull | {"id": next(_ids), "created_at": now, "updated_at": now})
    return Reply(_find(repo, number), 201)


def _list(request, repo):
    """A `head` without its owner is ignored."""
    head = request.query.get("head", "").partition(":")[2]
    found = (it for it in chosen(request, repo, "pulls") if head in ("", it["head"]["ref"]))
    return request.paged([_fresh(repo, it) for it in found])


def _update(request, repo, number):
    _require_sizes(request.json)
    _find(repo, number).update(request.json)
    return _find(repo, number)


def _merge(request, repo, number):
    pull, given = _find(repo, number), request.json
    if pull["state"] != "open":
        raise Refusal(405, "Pull Request is not mergeable")
    if given.get("merge_method", "merge") not in repo.merge_methods:
        raise Refusal(405, "That way of merging is not allowed on this repository.")
    if given.get("sha", pull["head"]["sha"]) != pull["head"]["sha"]:
        raise Refusal(409, "Head branch was modified. Review and try the merge again.")
    return {"merged": True, "sha": merge(repo, pull, f"{given['commit_title']}\n\n{given['commit_message']}")}


def _threads(request):
    given = request.json["variables"]
    inline = request.github.repos[f"{given['owner']}/{given['name']}"].lists[f"inline {given['number']}"]
    nodes = [
        {"isResolved": it.get("resolved", False), "comments": {"nodes": [{"fullDatabaseId": str(it["id"])}]}}
        for it in inline
        if "in_reply_to_id" not in it
    ]
    start = int(given["after"] or 0)
    end = start + int(re.search(r"reviewThreads\(first: (\d+), after: \$after", request.json["query"])[1])
    threads = {
        "nodes": nodes[start:end],
        "pageInfo": {"hasNextPage": end < len(nodes), "endCursor": str(end)},
    }
    return {"data": {"repository": {"pullRequest": {"reviewThreads": threads}}}}


def _log(request, repo, job):
    repo.github.files[f"/logs/{job}"] = next(it["log"] for it in repo.lists["jobs"] if str(it["id"]) == job)
    return Reply({}, 302, {"location": f"{request.github.url}/logs/{job}"})


def _listing(name, within=""):
    return lambda request, repo, of: request.paged(repo.lists[f"{name} {of}"], within)


ROUTES = {
    "POST /repos/{repo}/pulls": _create,
    "GET /repos/{repo}/pulls": _list,
    "GET /repos/{repo}/pulls/{number}": lambda _, repo, number: _find(repo, number),
    "PATCH /repos/{repo}/pulls/{number}": _update,
    "PUT /repos/{repo}/pulls/{number}/merge": _merge,
    "GET /repos/{repo}/pulls/{of}/reviews": _listing("reviews"),
    "GET /repos/{repo}/pulls/{of}/comments": _listing("inline"),
    "GET /repos/{repo}/issues/{of}/comments": _listing("comments"),
    "GET /repos/{repo}/commits/{of}/check-runs": _listing("checks", "check_runs"),
    "GET /repos/{repo}/commits/{of}/status": _listing("statuses", "statuses"),
    "GET /repos/{repo}/actions/runs/{of}/jobs": _listing("jobs", "jobs"),
    "GET /repos/{repo}/actions/jobs/{job}/logs": _log,
    "POST /graphql": _threads,
}
