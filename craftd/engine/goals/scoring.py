"""Run a ratchet's score command, before a turn and after it."""

import re

from craftd.core import checks
from craftd.core.goal import Goal, Score
from craftd.core.text import first_line, head, listed
from craftd.engine.job import Job
from craftd.engine.steps.commands import Result
from craftd.engine.steps.verify import check, local_path
from craftd.engine.worktrees.trees import checkout_git, edits_between

_NUMBER = re.compile(r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?:[eE][-+]?\d+)?|-?\.\d+")


async def measure_afresh(job: Job, goal: Goal, tip: str | None) -> None:
    if not (ratchet := goal.ratchet):
        return
    result = await check(job, tip, "score", ratchet.command)
    if (value := _last_number(result)) is None:
        raise result._replace(label="Before the turn, `score` gave no number: it").failure()
    if goal.trees:
        ratchet.history.append(Score(goal.turns, value, True, "Changed between turns."))
    else:
        ratchet.history = [Score(goal.turns, value, kept=True)]


async def score(job: Job, goal: Goal, tip: str) -> None:
    facts, ratchet = job.run.facts, goal.ratchet
    assert ratchet
    edits = await edits_between(checkout_git(job.repo), facts.start, tip)
    scripts = [
        edit.path
        for edit in edits
        if checks.runs_file(
            ratchet.command, local_path(job, edit), executable=edit.before.startswith("100755")
        )
    ]
    if scripts:
        facts.problem = f"You changed what measures the score: {listed(scripts)}."
        return
    result = await check(job, tip, "score", ratchet.command)
    facts.score = _last_number(result)
    # What the user asked for stays whatever it scores, and that is then the score to beat.
    facts.kept = ratchet.improves(facts.score) or (job.run.trigger.manual and facts.score is not None)
    if facts.score is None:
        facts.problem = f"The score command gave no number: {head(first_line(result.output), 300)}"


def _last_number(result: Result) -> float | None:
    numbers = [] if result.code else _NUMBER.findall(result.output)
    return float(numbers[-1].replace(",", "")) if numbers else None
