"""A goal as JSON."""

import time

from craftd.core.goal import Goal
from craftd.core.run import Run
from craftd.core.text import iso
from craftd.engine.goals.help import describe_helper
from craftd.engine.job import Engine
from craftd.gateways.api.views import Json, repo_name


def goal_view(engine: Engine, goal: Goal) -> Json:
    thread = engine.ledger.threads.get(goal.thread)
    change = engine.ledger.changes.get(thread.change) if thread else None
    waiting = change if change and change.state == "waiting" else None
    run = next(iter(engine.threads.open_runs(goal.thread)), None)
    status, reason, waits_for = _standing(engine, goal, run)
    wait = goal.wait or (run.facts.wait if run else None)
    overtaken = bool(goal.status == "complete" and not goal.loop and waiting and waiting.tip != goal.tip)
    if overtaken:
        reason = "its branch has changed since it was checked"
    return {
        "thread": goal.thread,
        "name": thread.name or None if thread else None,
        "repo": repo_name(engine, goal.repo),
        "objective": goal.objective,
        "status": status,
        "reason": reason or None,
        "waitingFor": waits_for,
        "run": run.id if run else None,
        "turns": goal.turns,
        "maxTurns": None if goal.loop else goal.max_turns,
        "tokenBudget": goal.token_budget,
        "tokensUsed": engine.board.tokens(goal),
        "timeUsedSeconds": round(goal.seconds, 1),
        "autoContinue": goal.auto,
        "verify": goal.spec.verify or None,
        "verification": None if overtaken else goal.verification,
        "changedSince": overtaken,
        "branch": waiting.branch if waiting else run.branch if run else None,
        "change": waiting.id if waiting else None,
        "sidecar": engine.board.sidecars.of(goal.thread).path,
        "plan": goal.plan,
        "notes": goal.notes,
        "anchors": goal.anchors,
        "report": goal.report or None,
        "helpers": [describe_helper(engine, helper) for helper in goal.helpers],
        "campaigns": [
            {"id": it.id, "status": it.status, "title": it.title}
            for it in engine.office.submitted_by(f"thread:{goal.thread}")
        ],
        "score": goal.ratchet,
        "loop": goal.loop and {"seconds": goal.loop.interval, "expires": iso(goal.loop.expires)},
        "wakesOn": wait.event or None if wait else None,
        "wakesAt": iso(goal.wait.until) if goal.wait and goal.going else None,
    }


def _standing(engine: Engine, goal: Goal, run: Run | None) -> tuple[str, str, str | None]:
    """The status as the user sees it, why, and whether it waits for the `user` or for something `outside`."""
    if not goal.going:
        return goal.status, goal.reason, None if goal.finished else "user"
    if wait := goal.wait:
        what = wait.event or ("help" if wait.help else "its time")
        what = f"`{wait.command}` to succeed" if wait.command else what
        return goal.status, goal.reason or f"waiting for {what}", "outside"
    if run and run.status == "waiting" and (run.question or run.held):
        if run.held == "limit" and not run.question:
            return "usageLimited", run.reason or "", "outside"
        return "waiting", run.reason or "", "user"
    if not run and (not goal.due or engine.pauses.on(None, time.time())):
        return "waiting", "all tasks are paused" if goal.due else "auto-continue is off", "user"
    return "active", (run.reason or "") if run else "", None
