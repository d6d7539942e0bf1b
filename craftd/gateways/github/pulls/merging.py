"""Merge a pull request, and only the commit that was judged."""

from typing import Any, NamedTuple

from craftd.core.errors import CraftError
from craftd.core.pull import Pull
from craftd.core.text import listed
from craftd.core.workspace import Change
from craftd.engine.worktrees.merge import merged_tree
from craftd.engine.worktrees.trees import is_ancestor, make_commit
from craftd.gateways.github.client import GitHubError
from craftd.gateways.github.pulls import wording
from craftd.gateways.github.pulls.commits import tree_of
from craftd.gateways.github.pulls.following import settle
from craftd.gateways.github.pulls.reading import read, resolved_threads
from craftd.gateways.github.pulls.session import Session, path_of

METHODS = {"squash": "allow_squash_merge", "merge": "allow_merge_commit", "rebase": "allow_rebase_merge"}
REFUSED = "Nothing was merged"


class Prospect(NamedTuple):
    head: str
    target: str
    result: str  # a commit with what the merge would give
    is_the_change: bool  # file for file


async def prospect(session: Session, pull: Pull, change: Change, *, force: bool) -> Prospect:
    async with session.engine.pulls.lock:
        await _require_ready(session, pull, change, force=force)
        origin = session.origin(pull)
        git, head, target = origin.git, await origin.fetch(pull.branch), await origin.fetch(pull.target)
    if head != pull.head:
        raise CraftError(f"{REFUSED}: GitHub is still taking in a push.", "Try again.")
    tree, conflicts = await merged_tree(git, target, head)
    if conflicts:
        remedy = f"Resolve that on {pull.url}"
        raise CraftError(f"{REFUSED}: it conflicts with {pull.target} in {listed(conflicts)}.", remedy)
    result = await make_commit(git, tree, [target], "Merge the pull request")
    return Prospect(head, target, result, tree == await tree_of(git, change.tip))


async def merge(session: Session, pull: Pull, change: Change, judged: Prospect, *, force: bool) -> str:
    """Returns the new commit. A verification may have taken long, so everything is looked at again."""
    client, origin = session.client, session.origin(pull)
    async with session.engine.pulls.lock:
        await _require_ready(session, pull, change, force=force)
        if not await is_ancestor(origin.git, await origin.fetch(pull.target), judged.target):
            raise CraftError(f"{REFUSED}: {pull.target} moved while it was being verified.", "Try again.")
        about: Any = await client.get(f"/repos/{pull.repository}")
        method = next((name for name, field in METHODS.items() if about.get(field)), "merge")
        title, _, message = wording.message_of(change).partition("\n\n")
        words = {"commit_title": f"{title} (#{pull.number})", "commit_message": message}
        try:
            done = await client.write(
                "PUT", f"{path_of(pull)}/merge", sha=judged.head, merge_method=method, **words
            )
        except GitHubError as error:
            if error.status == 409:
                raise CraftError(f"{REFUSED}: someone has just pushed to it.", "Try again.") from error
            raise
        pull.state = "merged"
        await settle(session.engine, pull)
    return str(done["sha"])


async def _require_ready(session: Session, pull: Pull, change: Change, *, force: bool) -> None:
    if pull.wanted or not pull.pushed or pull.pushed.tip != change.tip:
        why = f"{REFUSED}: the pull request lacks the latest work. {pull.error}".strip()
        raise CraftError(why, f"`craftd pr open {change.id}` delivers it.")
    about = await read(session.client, pull)
    session.engine.pulls.save(pull)
    if pull.state != "open":
        raise CraftError(f"{REFUSED}: pull request #{pull.number} is {pull.state}.")
    threads = {it.thread for it in pull.remarks if it.thread} - await resolved_threads(session.client, pull)
    obstacles = pull.obstacles(len(threads))
    # GitHub would let an administrator's token past the branch's rules.
    if not obstacles and about["mergeable_state"] == "blocked":
        obstacles = ["reviews or checks that its branch requires"]
    if obstacles and not force:
        remedy = f"`craftd pr feedback {change.id}` has the agent answer comments and checks. See {pull.url}"
        raise CraftError(f"{REFUSED}, because of {' and '.join(obstacles)}.", remedy)
