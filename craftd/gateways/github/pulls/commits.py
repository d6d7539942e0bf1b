"""Make the commit to push. A change's own commits are never pushed: their history may hold private work."""

from collections.abc import Iterable

from craftd.core.errors import CraftError
from craftd.core.pull import Push
from craftd.core.text import listed
from craftd.core.workspace import Change
from craftd.engine.review.landing import start_of, transplant
from craftd.engine.worktrees.trees import checkout_git, is_ancestor, make_commit
from craftd.gateways.github.pulls.wording import message_of
from craftd.store.output import Redactor
from craftd.system.git import Git


async def next_push(change: Change, target: str, branch: str | None, last: Push | None) -> Push:
    """`target` and `branch` are those branches' tips on GitHub. What is on the branch is only added to."""
    git = checkout_git(change.repo)
    if not (fork := await git.ask("merge-base", change.tip, target)):
        raise CraftError("It shares no history with the repository on GitHub.", "Check the remote `origin`.")
    tree = await _alone(git, change, fork)
    if tree == await git.tree_of(fork):
        raise CraftError("It changes nothing that GitHub does not have.", "Discard it, or add to it.")
    own = await make_commit(git, tree, [fork], message_of(change), as_user=True)
    if not branch:
        return Push(change.tip, own, own)
    if not await is_ancestor(git, branch, change.tip):
        since = (last and await git.commit_of(last.own)) or fork
        tree, conflicts = await transplant(git, since, f"{branch}^{{tree}}", own)
        if conflicts:
            raise CraftError(
                f"It conflicts with commits that someone pushed to its branch, in {listed(conflicts)}.",
                f"Run `craftd open {change.id}`, and there `git pull --no-rebase origin {change.branch}`.",
            )
    parents = [branch] if await is_ancestor(git, fork, branch) else [branch, fork]
    if parents == [branch] and tree == await git.tree_of(branch):
        return Push(change.tip, own, branch)
    return Push(change.tip, own, await make_commit(git, tree, parents, message_of(change), as_user=True))


async def require_no_secret(git: Git, push: Push, secrets: Iterable[str]) -> None:
    options = ("--patch", "--text", "--unified=0", "--no-ext-diff", "--no-textconv")
    patch = (await git.raw("diff-tree", "-r", *options, push.own)).decode(errors="replace")
    added = "\n".join(line[1:] for line in patch.split("\n") if line.startswith("+"))
    if Redactor(secrets).text(added) != added:
        raise CraftError("Its files hold one of your stored secrets.", "Take it out, with `craftd open`.")


async def _alone(git: Git, change: Change, fork: str) -> str:
    """The change's edits on published history, without the snapshot or the unpushed commits under them."""
    home = await git.commit_of(f"refs/heads/{change.home}") or "HEAD"
    start = await start_of(git, change.base, change.tip, home)
    if await is_ancestor(git, start, fork):
        return await git.tree_of(change.tip)
    tree, conflicts = await transplant(git, start, f"{fork}^{{tree}}", change.tip)
    if conflicts:
        raise CraftError(
            f"It builds on work of yours that is not on GitHub, in {listed(conflicts)}.",
            "craftd never pushes that. Commit and push it, and merge it into the change with "
            f"`craftd open {change.id}`; or use `craftd apply {change.id}`.",
        )
    return tree
