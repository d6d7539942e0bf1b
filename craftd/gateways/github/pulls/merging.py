"""A pull request as the place where a campaign is merged. Only the commit that was judged goes in."""

import asyncio
from dataclasses import dataclass

from craftd.core.errors import CraftError
from craftd.core.pull import Pull
from craftd.core.text import listed
from craftd.core.workspace import Change
from craftd.engine.campaigns.merging import Prospect
from craftd.engine.review.trial import Failure
from craftd.engine.worktrees.merge import merged_tree
from craftd.engine.worktrees.trees import is_ancestor, make_commit
from craftd.gateways.github.client import GitHubError
from craftd.gateways.github.pulls import wording
from craftd.gateways.github.pulls.following import settle
from craftd.gateways.github.pulls.reading import read, resolved_threads
from craftd.gateways.github.pulls.session import Session, path_of

METHODS = {"squash": "allow_squash_merge", "merge": "allow_merge_commit", "rebase": "allow_rebase_merge"}
REFUSED = "Nothing was merged"
LOOK_AGAIN = (0.2, 1, 2, 4)  # seconds; GitHub begins to work out the merge state when it is first asked
# By `mergeable_state`. GitHub itself would let an administrator's token past these.
HINDRANCES = {
    "blocked": "reviews or checks that its branch requires",
    "behind": "a rule that it be up to date with its target",
    "unstable": "a check that has not passed",
    "unknown": "rules that GitHub has yet to look at",
}


@dataclass(eq=False)
class PullRequest:
    session: Session
    pull: Pull
    force: bool
    _head: str = ""  # as it was judged

    async def prospect(self, change: Change) -> Prospect:
        pull, origin = self.pull, self.session.origin(self.pull)
        async with self.session.engine.pulls.lock:
            await self._require_ready(change)
            self._head, target = await origin.fetch(pull.branch), await origin.fetch(pull.target)
        if self._head != pull.head:
            raise CraftError(f"{REFUSED}: GitHub is still taking in a push.", "Try again.")
        tree, conflicts = await merged_tree(origin.git, target, self._head)
        if conflicts:
            remedy = f"Resolve that on {pull.url}"
            raise CraftError(f"{REFUSED}: it conflicts with {pull.target} in {listed(conflicts)}.", remedy)
        result = await make_commit(origin.git, tree, [target], "Merge the pull request")
        return Prospect(f"GitHub's {pull.target}", target, result)

    async def land(self, change: Change, judged: Prospect) -> str:
        """A verification may have taken long, so everything is looked at again."""
        pull, client, origin = self.pull, self.session.client, self.session.origin(self.pull)
        async with self.session.engine.pulls.lock:
            await self._require_ready(change)
            if not await is_ancestor(origin.git, await origin.fetch(pull.target), judged.onto):
                raise CraftError(f"{REFUSED}: {pull.target} moved while it was being verified.", "Try again.")
            about = await client.get(f"/repos/{pull.repository}")
            method = next((name for name, field in METHODS.items() if about.get(field)), "merge")
            title, _, message = wording.message_of(change).partition("\n\n")
            words = {"commit_title": f"{title} (#{pull.number})", "commit_message": message}
            try:
                done = await client.write(
                    "PUT", f"{path_of(pull)}/merge", sha=self._head, merge_method=method, **words
                )
            except GitHubError as error:
                if error.status == 409:
                    raise CraftError(f"{REFUSED}: someone has just pushed to it.", "Try again.") from error
                raise
            pull.state = "merged"
            await settle(self.session.engine, pull)
        return str(done["sha"])

    async def turn_back(self, change: Change, judged: Prospect, failure: Failure) -> None:
        """The campaign's branch stays as it was delivered."""

    async def _require_ready(self, change: Change) -> None:
        pull, client = self.pull, self.session.client
        if pull.wanted or not pull.pushed or pull.pushed.tip != change.tip:
            why = f"{REFUSED}: the pull request lacks the latest work. {pull.error}".strip()
            raise CraftError(why, f"`craftd pr open {change.id}` delivers it.")
        state = (await read(client, pull))["mergeable_state"]
        self.session.engine.pulls.save(pull)
        if pull.state != "open":
            raise CraftError(f"{REFUSED}: pull request #{pull.number} is {pull.state}.")
        if self.force:
            return
        threads = {it.thread for it in pull.remarks if it.thread} - await resolved_threads(client, pull)
        if obstacles := pull.obstacles(len(threads)):
            remedy = f"`craftd pr feedback {change.id}` sends them to the agent. See {pull.url}"
            raise CraftError(f"{REFUSED}, because of {' and '.join(obstacles)}.", remedy)
        for delay in LOOK_AGAIN:
            if state == "unknown":
                await asyncio.sleep(delay)
                state = (await client.get(path_of(pull)))["mergeable_state"]
        if state in HINDRANCES:
            raise CraftError(f"{REFUSED}, because of {HINDRANCES[state]}.", f"See {pull.url}")
