"""What each turn does to a goal. Progress is read from the files, never from the agent's words."""

from craftd.core.goal import Goal, GoalStatus, Score, spent_out
from craftd.core.run import Run
from craftd.core.text import first_line, paragraphs
from craftd.core.turn import Facts, Wait

PATIENCE = 3  # turns in a row that reach no new tree
STUDY = 8  # turns in a row for which new notes alone count as progress
OWN_PACE = 600.0  # a loop's wait when it has no interval and its agent names none
CALLED_OFF = "its goal had stopped"

Ending = tuple[GoalStatus, str]  # and the reason


def progressed(goal: Goal, facts: Facts) -> bool:
    return facts.kept if goal.ratchet else bool(facts.tree) and facts.tree not in goal.trees


def stalls(goal: Goal, facts: Facts) -> bool:
    return _idle_after(goal, facts) >= PATIENCE


def changed(goal: Goal, facts: Facts) -> bool:
    return facts.tree != goal.tree


def rolled_back(goal: Goal, facts: Facts) -> bool:
    return bool(goal.ratchet) and changed(goal, facts) and not facts.kept


def claim_stands(goal: Goal, facts: Facts) -> bool:
    """Whether a verdict on the turn's very tree allows a claim, before any judge."""
    if rolled_back(goal, facts) or (goal.ratchet and goal.ratchet.target is not None):
        return False
    if facts.edition != goal.edition:
        return False
    if facts.checked:
        return goal.accepts(facts.verification)
    return goal.verified == facts.tree and goal.accepts(goal.verification)


def advance(goal: Goal, run: Run, tokens: int, now: float) -> None:
    """Take in one finished run of the goal's thread."""
    facts = run.facts
    if run.status == "skipped":
        _pass_over(goal, run, now)
        return
    if not facts.start and not run.is_goals_own:
        return
    goal.seconds += max((run.finished or now) - (run.started or now) - run.idled, 0)
    if facts.start:
        goal.turns, goal.due, goal.wait, goal.polls = goal.turns + 1, goal.auto, None, 0
        goal.change = run.change
    if not goal.finished:
        _settle(goal, run, tokens, now)


def _pass_over(goal: Goal, run: Run, now: float) -> None:
    if not goal.going or not run.is_goals_own or run.reason == CALLED_OFF:
        return
    still_waits = goal.wait and (now < goal.wait.until or (run.spec and run.spec.when))
    if goal.target_met:
        goal.report, goal.change = _report(goal, run), run.change
        goal.stop("complete", "its target was met already")
    elif not still_waits:
        goal.status, goal.reason, goal.wait = "waiting", run.reason or "", Wait(now, now + 60)


def _settle(goal: Goal, run: Run, tokens: int, now: float) -> None:
    if goal.going or (run.trigger.manual and goal.status != "paused"):  # only a person lifts a block
        goal.stop("active", "")
    ending = _loop_turn(goal, run, now) if goal.loop else _goal_turn(goal, run)
    goal.wait = None if ending else run.facts.wait
    if ending and ending[0] == "complete":
        goal.stop(*ending)
    elif limit := spent_out(goal, tokens):  # before a pause, which would hide it
        goal.stop("budgetLimited", limit)
    elif ending or (ending := _broken(run)):
        goal.stop(*ending)
    elif goal.wait and goal.status == "active":
        goal.status = "waiting"


def _broken(run: Run) -> Ending | None:
    if run.status == "cancelled":
        return "paused", "its turn was cancelled"
    if run.status == "interrupted" or not run.facts.start:
        return "blocked", run.error or run.reason or "its turn could not start"
    return None


def _goal_turn(goal: Goal, run: Run) -> Ending | None:
    facts = run.facts
    if not facts.start or (run.status == "cancelled" and not facts.tree):
        return None
    vouched = facts.judged or (facts.claim is not None and goal.failed_at_first)
    accepted = run.status == "succeeded" and vouched and claim_stands(goal, facts)
    again = facts.verification == "testsChanged" and goal.warned and not goal.ratchet
    _take_in(goal, run)
    if accepted or goal.target_met:
        goal.verification = goal.verification or ("judged" if facts.judged else None)
        goal.report = _report(goal, run)
        return "complete", ""
    if again:
        return (
            "blocked",
            "it passes only with its own changes to the tests; review them, or allow --tests editable",
        )
    if facts.blocked:
        return "blocked", facts.blocked
    if goal.idle >= PATIENCE:
        what = "improved the score" if goal.ratchet else "brought the files to a new state"
        last = first_line(run.error) or first_line(goal.feedback)
        return "blocked", f"stalled: {PATIENCE} turns in a row have not {what}. {last}".strip()
    return None


def _take_in(goal: Goal, run: Run) -> None:
    facts, moved = run.facts, progressed(goal, run.facts)
    goal.feedback = _feedback(goal, run)
    goal.idle = _idle_after(goal, facts)
    goal.studied = 0 if moved else goal.studied + facts.noted
    if facts.checked:
        goal.warned = facts.verification == "testsChanged"
        goal.failing = facts.output if facts.verification in ("failed", "testsChanged") else ""
    if goal.ratchet and changed(goal, facts):
        goal.ratchet.history.append(Score(goal.turns, facts.score, facts.kept, first_line(run.summary)[:200]))
    if facts.tree and not rolled_back(goal, facts):
        goal.arrive_at(facts.tree)
        if facts.checked:
            goal.verification, goal.verified = facts.verification, facts.tree


def _idle_after(goal: Goal, facts: Facts) -> int:
    if progressed(goal, facts):
        return 0
    studying = facts.noted and not changed(goal, facts) and goal.studied < STUDY
    return goal.idle if studying or facts.wait else goal.idle + 1


def _feedback(goal: Goal, run: Run) -> str:
    facts, said = run.facts, []
    if run.error:
        said.append(f"Your last turn broke off: {first_line(run.error)}")
    if facts.edition != goal.edition:
        said.append("The user has changed the goal since your last turn began.")
    if facts.claim is not None:
        said.append("Your claim to be done was not accepted.")
    if facts.verification == "testsChanged":
        said.append(f"It passes only with your changes to {', '.join(run.tests_changed)}. Put those back.")
    said += [facts.problem, f"A reviewer says: {facts.judgement}" if facts.judged is False else ""]
    if rolled_back(goal, facts):
        why = "" if facts.score is None else f", as it scored {facts.score:g}"
        said.append(f"Your last change was rolled back{why}.")
    elif facts.tree in goal.trees[:-1]:
        said.append("The files are back in a state that you have already tried.")
    return " ".join(filter(None, said))


def _report(goal: Goal, run: Run) -> str:
    facts, ratchet = run.facts, goal.ratchet
    return paragraphs(
        run.summary,
        facts.claim and f"The agent's evidence: {facts.claim}",
        goal.spec.verify and f"craftd ran `{goal.spec.verify.strip()}` on the result, and it passed.",
        facts.judged and f"A fresh conversation judged it done: {facts.judgement}",
        facts.objection and f"A Stop hook still objected: {facts.objection}",
        ratchet and f"The score went from {ratchet.history[0].value:g} to {ratchet.best:g}.",
    )


def _loop_turn(goal: Goal, run: Run, now: float) -> Ending | None:
    facts, loop = run.facts, goal.loop
    assert loop
    goal.idle = goal.idle + 1 if run.status == "failed" else 0
    if facts.claim is not None and run.status == "succeeded" and facts.edition == goal.edition:
        goal.report = run.summary or ""
        return "complete", "its agent finished it"
    if facts.blocked or goal.idle >= PATIENCE:
        return "blocked", facts.blocked or f"{PATIENCE} turns in a row failed: {first_line(run.error)}"
    if not facts.wait:
        phase = (now - goal.created) % loop.interval if loop.interval else 0
        facts.wait = Wait(now, now + (loop.interval or OWN_PACE) - phase)
    return None
