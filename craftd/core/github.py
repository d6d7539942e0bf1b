"""GitHub's events: which ones a task can name, and a payload cut down to what a prompt needs."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from msgspec import Struct

from craftd.core.errors import CraftError
from craftd.core.text import head

Json = dict[str, Any]

ACTIONS = {
    "pull_request": ("opened", "reopened", "synchronize", "ready_for_review", "labeled", "closed"),
    "issues": ("opened", "reopened", "labeled", "closed"),
    "issue_comment": ("created",),
    "pull_request_review": ("submitted",),
    "pull_request_review_comment": ("created",),
    "release": ("published",),
    "workflow_run": ("failed", "completed"),
}
LONGEST_BODY = 4_000
ALLOW_PULLS = (
    'Tick "Allow GitHub Actions to create and approve pull requests" in Settings > Actions > General.'
)
# MEMBER is left out: it is anyone in the organisation, with or without access to this repository.
_INSIDERS = ("OWNER", "COLLABORATOR")
# What only someone with write access can cause, unless it comes from a fork. A pull request is not among
# them: any reader can open one between two of the repository's own branches, and its title becomes the run's.
_WRITERS_RUNS = ("push", "schedule", "workflow_dispatch", "release", "merge_group")


class Actor(Struct, frozen=True):
    """Whoever made an event happen, who need not be the author of what it is about."""

    login: str
    repo: str  # OWNER/NAME
    collaborator: bool  # known to be one; a payload often cannot tell


class GitHubEvent(Struct, frozen=True, kw_only=True):
    name: str  # github:EVENT.ACTION
    actor: Actor
    fields: Json  # `event.*`
    subject: str  # what it is about. Only events about the same thing share a run
    key: str  # the same whether it was pushed or polled
    at: int  # when it happened, by GitHub's clock
    recurs: bool  # it can happen again under the same key


def actions_of(on: str) -> tuple[str, tuple[str, ...]]:
    """The event that a normalised `github:` value names, and the actions that it stands for."""
    event, _, action = on.removeprefix("github:").partition(".")
    if action == "completed":
        return event, ACTIONS[event]
    return event, (action,) if action else ACTIONS[event][: 3 if event == "pull_request" else 1]


def names_of(on: str) -> list[str]:
    event, actions = actions_of(on)
    return [f"github:{event}.{action}" for action in actions]


def translate(event: str, payload: Json) -> GitHubEvent | None:
    """From a webhook's `X-GitHub-Event` and body. None for what no task can name."""
    if event not in ACTIONS or payload.get("action") not in ACTIONS[event]:
        return None
    try:
        return _translate(event, payload)
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise CraftError(f"This is not the payload of GitHub's {event} event: {error!r}.") from error


def sender_of(event: str, payload: Json) -> Actor:
    """For any event, also those that no task can name."""
    if known := translate(event, payload):
        return known.actor
    match payload:
        case {"sender": {"login": str(login)}, "repository": {"full_name": str(repo)}}:
            return Actor(login, repo, event == "push" or _owns(login, repo))
    return Actor("", "", False)


def branch_of(payload: Json) -> str:
    """The branch that any event is about, if it says."""
    match payload:
        case {"ref": str(branch)} | {"pull_request": {"head": {"ref": str(branch)}}}:
            return branch.removeprefix("refs/heads/")
    parts = (it for it in payload.values() if isinstance(it, dict))
    return next((str(it["head_branch"]) for it in parts if "head_branch" in it), "")


def distrust(actor: Actor, trusted: Collection[str] = ()) -> str:
    """Why this actor may not start a task whose `trust` is `trusted`."""
    if actor.collaborator or {"anyone", actor.login.lower()} & {it.lower() for it in trusted}:
        return ""
    return f"{actor.login or 'its sender'} is not known as a collaborator on {actor.repo or 'a repository'}"


def instant(text: str) -> int:
    return int(datetime.fromisoformat(text).timestamp())


def _translate(event: str, payload: Json) -> GitHubEvent:
    repo, action = str(payload["repository"]["full_name"]), payload["action"]
    login, recurs = _login(payload.get("sender")), False
    if event == "workflow_run":
        run = payload[event]
        action = "failed" if run["conclusion"] == "failure" else "completed"
        fields, login = _run(run), _login(run.get("triggering_actor") or run.get("actor"))
        subject, key = f"branch {fields['branch']} {fields['fork']}", f"{run['id']} {fields['attempt']}"
        collaborator, at = not fields["fork"] and run["event"] in _WRITERS_RUNS, run["updated_at"]
    elif event == "release":
        fields, collaborator, at = _release(payload[event]), True, payload[event].get("published_at")
        subject = key = f"release {payload[event]['id']}"
    else:
        item = payload.get("pull_request") or payload["issue"]
        said = payload.get("comment") or payload.get("review")
        fields = _item(item) | (_remark(said) if said else {})
        subject = key = f"#{fields['number']}"
        # The association is the author's. Anyone can close their own issue, or label it by a template.
        written = said or item
        collaborator = _login(written["user"]) == login and written.get("author_association") in _INSIDERS
        at = item["created_at" if action == "opened" else "updated_at"]
        if said:
            key, at = str(said["id"]), said.get("submitted_at") or said.get("created_at")
        elif action == "synchronize":
            key += f" {fields['sha']}"
        elif action != "opened":
            fields |= {"label": (payload.get("label") or {}).get("name", "")} if action == "labeled" else {}
            key, recurs = f"{key} {login} {fields.get('label', '')}", True
    return GitHubEvent(
        name=f"github:{event}.{action}",
        actor=Actor(login, repo, collaborator or _owns(login, repo)),
        fields={"name": event, "action": action, "repo": repo, "actor": login} | fields,
        subject=subject,
        key=f"{repo.lower()} {event}.{action} {key}",
        at=instant(at) if at else 0,
        recurs=recurs,
    )


def _item(item: Json) -> Json:
    """An issue or a pull request. A comment's payload gives a pull request as an issue."""
    number = int(item["number"])
    fields = {
        "number": number,
        "title": item["title"],
        "url": item["html_url"],
        "author": _login(item["user"]),
    }
    fields |= {"state": item["state"], "labels": [it["name"] for it in item.get("labels", ())]}
    if "head" in item or "pull_request" in item:
        ref = f"refs/craftd/pull/{number}"  # the engine fetches both ends of the range
        fields |= {"pull": number, "ref": ref, "range": f"refs/craftd/base/{number}...{ref}"}
    if tip := item.get("head"):
        fields |= {"branch": tip["ref"], "sha": tip["sha"], "base": item["base"]["ref"]}
        fields |= {"fork": is_fork(tip["repo"], item["base"]["repo"]), "draft": bool(item.get("draft"))}
        fields["merged"] = bool(item.get("merged_at"))
    return fields | {"body": _body(item)}


def _remark(said: Json) -> Json:
    fields = {"url": said["html_url"], "comment": _body(said)}
    if "path" in said:
        fields |= {"path": said["path"], "line": said.get("line")}
    return fields | ({"verdict": said["state"].lower()} if "state" in said else {})


def _release(release: Json) -> Json:
    fields = {"tag": release["tag_name"], "title": release["name"] or "", "url": release["html_url"]}
    return fields | {"prerelease": release["prerelease"], "body": _body(release)}


def _run(run: Json) -> Json:
    fields = {"workflow": run.get("name"), "title": run.get("display_title"), "url": run["html_url"]}
    fields |= {"id": run["id"], "attempt": run.get("run_attempt", 1), "conclusion": run["conclusion"]}
    fork = is_fork(run["head_repository"], run["repository"])
    return fields | {"branch": run["head_branch"], "sha": run["head_sha"], "fork": fork}


def _body(item: Json) -> str:
    return head(item.get("body") or "", LONGEST_BODY)


def _login(user: Json | None) -> str:
    return str(user["login"]) if user else "ghost"  # GitHub's name for a deleted account


def _owns(login: str, repo: str) -> bool:
    return repo.lower().partition("/")[0] == login.lower()


def is_fork(source: Json | None, target: Json) -> bool:
    """Both names are GitHub's own, since `origin` may still have the one from before a renaming."""
    return not source or bool(source["full_name"] != target["full_name"])
