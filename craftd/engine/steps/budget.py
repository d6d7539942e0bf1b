"""Count what a run spends, and stop it at a limit."""

import time
from datetime import date

from craftd.core.run import Over, Status, Usage
from craftd.core.units import format_tokens
from craftd.engine.job import Job
from craftd.store.ledger import Ledger
from craftd.system.clock import midnight


def spent_today(ledger: Ledger) -> Usage:
    return ledger.runs.spent_since(midnight(date.today()))


def check_budgets(job: Job, daily: Status = "failed") -> None:
    engine = job.engine
    goal, campaign = engine.board.paying_for(job.run), engine.office.of(job.run.spec)
    if campaign and engine.office.spent_out(campaign):
        raise Over("cancelled", "its campaign's budget is used up")
    # A person's own message gets its run's budget even when the goal has none left.
    if goal and not job.run.trigger.manual and engine.board.tokens(goal) >= goal.token_budget:
        raise Over("cancelled", "its goal's budget is used up")
    if job.run.usage.tokens >= job.task.budget:
        used = f"The run used its budget of {format_tokens(job.task.budget)} tokens."
        more = f"craftd thread send {job.run.thread} 'Go on' --budget {format_tokens(job.task.budget)}"
        if engine.standalone:
            more = "raise the task's `budget`, or pass --budget, and run it again."
        raise Over("failed", f"{used} Its work is kept. To give it more: {more}")
    limit = engine.profile.settings.daily_budget
    if spent_today(engine.ledger).tokens >= limit:
        used = f"today's budget of {format_tokens(limit)} tokens is used up"
        engine.inbox.alert(
            "daily budget", f"Agent tasks are skipped: {used}. Raise daily_budget in your config.toml."
        )
        raise Over(daily, used)
    engine.inbox.withdraw("daily budget")


def charge(job: Job, usage: Usage) -> None:
    job.engine.ledger.runs.charge(job.run, usage, time.time())
    if goal := job.engine.board.paying_for(job.run):
        job.engine.board.save(goal)
