"""Verify a commit before it lands, by a run that does nothing and is verified as any other."""

from typing import NamedTuple

from msgspec import structs

from craftd.core.errors import CraftError
from craftd.core.run import Trigger
from craftd.core.task import Duty, Task
from craftd.core.text import first_line, listed
from craftd.core.turn import Verification
from craftd.engine.dispatcher import Dispatcher
from craftd.engine.job import Engine


class Failure(NamedTuple):
    verification: Verification
    words: str


async def failure_of(
    engine: Engine, dispatcher: Dispatcher, repo: str, check: Task, commit: str, *, since: str
) -> Failure | None:
    """The tests that count are those of `since`. A check that gives no answer is an error."""
    duty = structs.replace(check.duty or Duty(payer=""), chore="landing", since=since)
    spec = structs.replace(check, base=commit, duty=duty)
    run = engine.claims.claim_own(repo, check.name, Trigger("trial"), spec)
    await dispatcher.finished(run.id)
    command = f"`{first_line(check.verify)}`"
    if run.verification == "failed":
        return Failure("failed", f"{command} fails (craftd logs {run.id})")
    if run.verification == "testsChanged":
        return Failure("testsChanged", f"{command} passes only with edits to {listed(run.tests_changed)}")
    if run.status != "succeeded":
        raise CraftError(f"Nothing was changed: the check did not finish: {run.error or run.reason}")
    return None
