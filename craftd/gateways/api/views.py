"""craftd's values as the JSON that clients are promised."""

from pathlib import Path
from typing import Any

from craftd.core.pull import Pull
from craftd.core.run import Question, Run, Usage
from craftd.core.slots import ON_TIME
from craftd.core.state import Notice
from craftd.core.text import iso
from craftd.core.workspace import Change
from craftd.engine.job import Engine
from craftd.engine.review.offered import offered

Json = dict[str, Any]


def repo_name(engine: Engine, path: str) -> str:
    shelf = engine.catalog.shelves.get(path)
    return shelf.repo.name if shelf else Path(path).name


def usage_view(usage: Usage) -> Json:
    return {
        "tokens": usage.tokens,
        "input": usage.input,
        "output": usage.output,
        "cacheWrite": usage.cache_write,
        "cacheRead": usage.cache_read,
        "costUsd": round(usage.cost, 6),
    }


def question_view(question: Question | None) -> Json | None:
    if not question:
        return None
    return {
        "text": question.text,
        "options": question.options,
        "default": question.default or None,
        "deadline": iso(question.deadline),
        "answer": question.answer,
    }


def pull_view(pull: Pull) -> Json:
    remarks, checks = pull.unsent() if pull.state == "open" else ([], [])
    return {
        "change": pull.change,
        "repo": pull.repo.name,
        "task": pull.task,
        "title": pull.title,
        "branch": pull.branch,
        "target": pull.target or None,
        "number": pull.number or None,
        "url": pull.url or None,
        "state": pull.state,
        "delivery": None if not pull.wanted else "stuck" if pull.retry_at is None else "pending",
        "error": pull.error or None,
        "checkState": pull.check_state,
        "checks": [{"name": it.name, "state": it.state} for it in pull.checks],
        "changesRequestedBy": pull.objectors,
        "newComments": len(remarks),
        "newFailures": len(checks),
    }


def pull_of(engine: Engine, repo: object, branch: str | None) -> Json | None:
    pull = engine.pulls.of(repo, branch)
    return pull_view(pull) if pull and (pull.number or pull.wanted) else None


def run_view(engine: Engine, run: Run) -> Json:
    change = engine.ledger.changes.get(run.change) if run.change else None
    workspace = engine.ledger.workspaces.get(run.workspace) if run.workspace else None
    in_use = workspace and workspace.kind == "worktree" and workspace.owner in (run.id, run.change or run.id)
    slot = run.trigger.slot
    return {
        "id": run.id,
        "task": run.task,
        "repo": repo_name(engine, run.repo),
        "title": run.spec.title if run.spec else run.task,
        "trigger": run.trigger.kind,
        "scheduledAt": iso(slot),
        "lastScheduledAt": iso(run.last_slot or slot),
        "late": bool(slot and run.started and run.started - slot > ON_TIME) or run.trigger.catch_up,
        "createdAt": iso(run.created),
        "startedAt": iso(run.started),
        "finishedAt": iso(run.finished),
        "status": run.status,
        "reason": run.reason,
        "count": run.count,
        "retries": run.retries,
        "summary": run.summary,
        "error": run.error,
        "notes": run.notes,
        "thread": run.thread,
        "setGoal": run.set_a_goal,
        "base": run.base,
        "baseLabel": run.base_label or None,
        "branch": None if change and change.state != "waiting" else run.branch,
        "worktree": workspace.path if workspace and in_use else None,
        "change": change.state if change else None,
        "pull": pull_of(engine, run.repo, run.branch),
        "tokensUsed": run.usage.tokens,
        "usage": usage_view(run.usage),
        "estimate": run.estimate,
        "budget": run.spec.budget if run.spec and run.spec.is_agent else None,
        "quiet": run.quiet,
        "question": question_view(run.question),
        "billing": run.billing,
        "verification": change.verification if change and change.run == run.id else run.verification,
        "testsChanged": run.tests_changed,
    }


def change_view(change: Change) -> Json:
    return {
        "kind": "change",
        "id": change.id,
        "run": change.run,
        "thread": change.thread,
        "repo": change.repo.name,
        "task": change.task,
        "title": change.title,
        "summary": change.summary,
        "at": iso(change.created),
        "state": change.state,
        "base": change.base,
        "tip": change.tip,
        "branch": change.branch,
        "verification": change.verification,
    }


def notice_view(engine: Engine, notice: Notice) -> Json:
    asking = engine.ledger.runs.get(notice.run or "") if notice.kind == "question" else None
    return {
        "kind": notice.kind,
        "key": notice.key,
        "id": notice.run,
        "run": notice.run,
        "repo": notice.repo and repo_name(engine, notice.repo),
        "task": notice.task,
        "summary": notice.text,
        "at": iso(notice.at),
        "count": notice.count,
        "question": question_view(asking.question) if asking else None,
    }


def _foreign_view(pull: Pull) -> Json:
    """A pull request that a run on another machine opened."""
    where = {"repo": pull.repo.name, "task": pull.task, "at": iso(pull.created), "pull": pull_view(pull)}
    return {
        "kind": "pull",
        "key": None,
        "id": None,
        "run": None,
        "summary": f"{pull.title}: {pull.url}",
        "count": 1,
        "question": None,
        **where,
    }


def inbox_view(engine: Engine) -> list[Json]:
    """Changes first, newest first within each part."""
    changes, pulls, notices = _inbox(engine)
    items = []
    for change in sorted(changes, key=lambda change: -change.created):
        run = engine.ledger.runs.get(change.run)
        pull = pull_of(engine, change.repo.path, change.branch)
        ending = {"status": run and run.status, "error": run and run.error, "pull": pull}
        items.append(change_view(change) | ending)
    return [*items, *map(_foreign_view, pulls), *(notice_view(engine, it) for it in reversed(notices))]


def inbox_size(engine: Engine) -> int:
    changes, pulls, notices = _inbox(engine)
    return len(changes) + len(pulls) + len(notices)


def _inbox(engine: Engine) -> tuple[list[Change], list[Pull], list[Notice]]:
    """A failure that left a change is one item."""
    changes = offered(engine)
    listed = {change.run for change in changes}
    pulls = [it for it in engine.pulls.live.values() if not it.change and it.state == "open"]
    return changes, pulls, [it for it in engine.inbox.notices() if it.run not in listed]
