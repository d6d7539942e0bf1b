"""Merge a campaign: work out what its destination would hold, verify that, and land just that."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from craftd.core.campaign import Campaign
from craftd.core.errors import CraftError
from craftd.core.workspace import Change, Landing
from craftd.engine.dispatcher import Dispatcher
from craftd.engine.job import Engine
from craftd.engine.review.landing import plan_apply
from craftd.engine.review.trial import Failure, failure_of
from craftd.engine.worktrees.trees import checkout_git, edits_between, make_commit


class Prospect(NamedTuple):
    where: str  # in words
    onto: str
    result: str  # a commit on `onto`, with what the merge would give


class Merged(NamedTuple):
    commit: str
    verified_again: bool


class Destination(Protocol):
    async def prospect(self, change: Change) -> Prospect: ...

    async def land(self, change: Change, judged: Prospect) -> str:
        """Returns the new commit. It refuses if either side has moved."""

    async def turn_back(self, change: Change, judged: Prospect, failure: Failure) -> None: ...


async def merge(
    engine: Engine, dispatcher: Dispatcher, campaign: Campaign, to: Destination, *, force: bool
) -> Merged:
    change = await engine.desk.current(campaign.change or "")
    untouched = change.tip == campaign.verified
    mend = f"Add a step to mend it, or use `craftd campaign merge {campaign.id} --force`."
    # Running the check on another base would not answer a reviewer's finding.
    if untouched and campaign.verification in ("failed", "testsChanged") and not force:
        raise CraftError(f"Nothing was changed: it did not pass ({campaign.verification}).", mend)
    it, check = await to.prospect(change), engine.office.check(campaign)
    known = untouched and not await edits_between(checkout_git(change.repo), change.tip, it.result)
    if again := bool(check.verify) and not (force or known):
        if failure := await failure_of(engine, dispatcher, campaign.repo, check, it.result, since=it.onto):
            if campaign.change == change.id:
                await to.turn_back(change, it, failure)
            why = f"Nothing was changed. On top of {it.where} it does not pass: {failure.words}."
            raise CraftError(why, mend)
        if campaign.change != change.id:
            raise CraftError(
                "Nothing was changed: the campaign went back to work while it was being verified."
            )
    commit = await to.land(change, it)
    campaign.status = "merged"
    engine.office.save(campaign)
    return Merged(commit, again)


async def apply(
    engine: Engine, dispatcher: Dispatcher, change: Change, *, commit: bool
) -> tuple[Change, Landing]:
    """To commit a campaign's change is to merge the campaign. A failed one comes here only by name."""
    if not (commit and (campaign := engine.office.offering(change))):
        return await engine.desk.apply(change.id, commit=commit)
    here = Checkout(engine, campaign)
    await merge(engine, dispatcher, campaign, here, force=change.verification == "failed")
    assert here.landing
    return engine.ledger.changes.get(change.id) or change, here.landing


@dataclass(eq=False)
class Checkout:
    """The user's own branch."""

    engine: Engine
    campaign: Campaign
    landing: Landing | None = None

    async def prospect(self, change: Change) -> Prospect:
        self.landing = landing = await plan_apply(change, commit=True)
        return Prospect("your HEAD", landing.head_before, landing.head_after)

    async def land(self, change: Change, judged: Prospect) -> str:
        await self.engine.desk.apply_together([change], judged.onto, judged.result)
        return judged.result

    async def turn_back(self, change: Change, judged: Prospect, failure: Failure) -> None:
        """Merge the user's branch into the campaign's, so that a mending step meets the problem."""
        if change.workspace:
            return
        git, campaign = checkout_git(change.repo), self.campaign
        both = await make_commit(
            git, f"{judged.result}^{{tree}}", [change.tip, judged.onto], "Merge your branch"
        )
        await git("update-ref", f"refs/heads/{campaign.branch}", both, change.tip)
        campaign.base, campaign.verification = judged.onto, failure.verification
        self.engine.office.save(campaign)
