"""What people do in a repository. Each deed shows in GitHub's lists, and returns its webhook."""

import copy
import itertools

from tests.support.github import Refusal

ASSOCIATIONS = {"owner": "OWNER", "helper": "COLLABORATOR", "member": "MEMBER", "reader": "MEMBER"}


class Activity:
    def __init__(self, repo):
        self.repo = repo
        self._ids = itertools.count(1000)
        repo.permissions |= {"helper": "write", "member": "write"}

    def open_issue(self, login, title="It breaks"):
        issue = self._add(
            "issues", login, number=next(self.repo.numbers), title=title, state="open", labels=[]
        )
        return self._hook("issues", "opened", login, issue=issue)

    def open_pull(self, login, branch="topic", sha="a" * 40, fork=False):
        shared = {"number": next(self.repo.numbers), "title": "A change", "state": "open", "labels": []}
        self._add("issues", login, **shared, pull_request={})
        head = {"ref": branch, "sha": sha, "repo": self._source(login, fork)}
        pull = self._add(
            "pulls", login, **shared, head=head, base={"ref": "main", "repo": self._source()}, merged_at=None
        )
        return self._hook("pull_request", "opened", login, pull_request=pull)

    def push(self, login, number, sha):
        pull = self._touch("pulls", number)
        pull["head"]["sha"] = sha
        return self._hook("pull_request", "synchronize", login, pull_request=pull)

    def change(self, login, number, action, label=None):
        issue, extra = self._touch("issues", number), {"label": {"name": label}} if label else {}
        pull = self._touch("pulls", number) if "pull_request" in issue else None
        for it in filter(None, (issue, pull)):
            it["labels"] = it["labels"] + list(extra.values())
            it["state"] = "closed" if action == "closed" else "open"
        about = {"pull_request": pull} if pull else {"issue": issue}
        hook = self._hook("pull_request" if pull else "issues", action, login, **about, **extra)
        self._add(
            "issues/events", login, event=action, actor={"login": login}, issue=issue, **extra
        )  # a bit later
        return hook

    def comment(self, login, number, body="Please look."):
        comment = self._add("issues/comments", login, body=body, issue_url=self._url(f"issues/{number}"))
        return self._hook(
            "issue_comment", "created", login, comment=comment, issue=self._touch("issues", number)
        )

    def remark(self, login, number):
        place = {"path": "README.md", "line": 1, "pull_request_url": self._url(f"pulls/{number}")}
        about = {
            "comment": self._add("pulls/comments", login, **place),
            "pull_request": self._touch("pulls", number),
        }
        return self._hook("pull_request_review_comment", "created", login, **about)

    def review(self, login, number):
        pull = self._touch("pulls", number)
        review = self._add(f"reviews {number}", login, state="APPROVED", submitted_at=pull["updated_at"])
        pushed = review | {"state": "approved"}  # only webhooks have it in lower case
        return self._hook("pull_request_review", "submitted", login, review=pushed, pull_request=pull)

    def release(self, login, tag):
        fields = {"tag_name": tag, "name": None, "prerelease": False, "author": {"login": login}}
        release = self._add("releases", login, **fields, published_at=self.repo.tick())
        self._add("releases", login, **fields, published_at=None)  # a draft of the next one
        return self._hook("release", "published", login, release=release)

    def run(self, login, conclusion="failure", event="push", branch="main", fork=False):
        fields = {
            "name": "CI",
            "display_title": "A change",
            "run_attempt": 1,
            "event": event,
            "status": "completed",
        }
        fields |= {"head_branch": branch, "head_sha": "b" * 40, "head_repository": self._source(login, fork)}
        fields["repository"] = self._source()
        run = self._add("actions/runs", login, **fields, conclusion=conclusion, actor={"login": login})
        return self._hook("workflow_run", "completed", login, workflow_run=run)

    def _add(self, path, login, /, **fields):
        number, now = next(self._ids), self.repo.tick()
        item = {
            "id": number,
            "html_url": f"https://example.com/{number}",
            "body": None,
            "user": {"login": login},
        }
        item |= {"author_association": ASSOCIATIONS.get(login, "NONE"), "created_at": now, "updated_at": now}
        self.repo.lists[path].append(item := item | fields)
        return item

    def _touch(self, path, number):
        (item := numbered(self.repo, path, number))["updated_at"] = self.repo.tick()
        return item

    def _url(self, path):
        return f"https://example.com/repos/{self.repo.name}/{path}"

    def _source(self, login="", fork=False):
        name = f"{login}/shop" if fork else self.repo.name
        return {"full_name": name, "owner": {"login": name.partition("/")[0]}}

    def _hook(self, event, action, login, **about):
        payload = {"action": action, "sender": {"login": login}, "repository": {"full_name": self.repo.name}}
        return event, copy.deepcopy(payload | about)


def numbered(repo, path, number):
    if not (found := [it for it in repo.lists[path] if it["number"] == int(number)]):
        raise Refusal(404, "Not Found")
    return found[0]


def chosen(request, repo, path):
    """A list, filtered and ordered as the request asks."""
    query, items = request.query, repo.lists[path]
    if path in ("issues", "pulls") and query.get("state") != "all":
        items = [it for it in items if it["state"] == query.get("state", "open")]
    if "status" in query:
        items = [it for it in items if query["status"] in (it["status"], it["conclusion"])]
    items = sorted(items, key=lambda it: it[f"{query.get('sort', 'created')}_at"])
    # Comments come oldest first. A direction counts only beside a `sort`.
    usual = "asc" if path.endswith("comments") else "desc"
    direction = query.get("direction", usual) if "sort" in query else usual
    return items[:: 1 if direction == "asc" else -1]


def _listing(path, within=""):
    return {f"GET /repos/{{repo}}/{path}": lambda it, repo: it.paged(chosen(it, repo, path), within)}


ROUTES = {
    **_listing("issues"),
    **_listing("issues/comments"),
    **_listing("issues/events"),
    **_listing("pulls/comments"),
    **_listing("releases"),
    **_listing("actions/runs", "workflow_runs"),
    "GET /repos/{repo}/issues/{number}": lambda _, repo, number: numbered(repo, "issues", number),
}
