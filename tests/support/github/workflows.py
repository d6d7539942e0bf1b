"""Workflows of Actions: those on the default branch, with a state and runs that a test may set."""

from tests.support.basics import git
from tests.support.github import Refusal


def _workflow(request, repo, file):
    path = f".github/workflows/{file}"
    if not git(repo.bare, "ls-tree", repo.default_branch, path):
        raise Refusal(404, "Not Found")
    return {"path": path, "state": (repo.lists[f"states of {file}"] or ["active"])[-1]}


def _runs(request, repo, file):
    _workflow(request, repo, file)
    return request.paged(repo.lists[f"runs of {file}"][::-1], "workflow_runs")


ROUTES = {
    "GET /repos/{repo}/actions/workflows/{file}": _workflow,
    "GET /repos/{repo}/actions/workflows/{file}/runs": _runs,
}
