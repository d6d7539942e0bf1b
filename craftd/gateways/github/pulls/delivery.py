"""Push a change and open or update its pull request. Cut short at any point, it can be done again."""

from typing import Any

from msgspec import structs

from craftd.core.pull import Pull, Push
from craftd.core.workspace import Change
from craftd.engine.job import Engine
from craftd.engine.worktrees.trees import is_ancestor
from craftd.gateways.github.pulls import wording
from craftd.gateways.github.pulls.commits import next_push, require_no_secret
from craftd.gateways.github.pulls.evidence import describe
from craftd.gateways.github.pulls.reading import take_state
from craftd.gateways.github.pulls.session import Session, path_of, session_for
from craftd.gateways.github.remote import repository_of


async def deliver_now(engine: Engine, pull: Pull) -> None:
    """One attempt, with no connection running. It raises what a connection would store and try again."""
    async with session_for(engine) as session, engine.pulls.lock:
        await deliver(session, pull)


async def deliver(session: Session, pull: Pull) -> None:
    engine, wanted = session.engine, pull.wanted
    if not wanted:
        return
    if not pull.number:  # its target may have gone since an earlier try
        await _address(session, pull, wanted)
    found = await _existing(session, pull)
    if found:
        take_state(pull, found)
    now = engine.ledger.changes.get(wanted.id)
    if now and now.state == "waiting" and not pull.is_over:
        run = engine.ledger.runs.get(wanted.run)
        redactor = engine.profile.redactor(run.spec.env if run and run.spec else ())
        change = structs.replace(
            wanted, title=redactor.text(wanted.title), summary=redactor.text(wanted.summary)
        )
        push, git = await _push(session, pull, change), session.origin(pull).git
        exact = await git.tree_of(push.commit) == await git.tree_of(change.tip)
        await _publish(session, pull, change, found, describe(engine, change, redactor, exact=exact))
    if pull.wanted is wanted:
        engine.pulls.finish(pull)
    else:  # newer work has come meanwhile
        engine.pulls.save(pull)


async def _address(session: Session, pull: Pull, change: Change) -> None:
    """It goes to the branch that it began from, if GitHub has that."""
    about = await session.client.get(f"/repos/{await repository_of(pull.repo, session.settings)}")
    began = change.home if change.base_label in ("HEAD", "snapshot") else change.base_label
    began, addressed = began.removeprefix("origin/"), structs.replace(pull, repository=about["full_name"])
    is_there = began and await session.origin(addressed).branches(began)
    pull.repository, pull.target = addressed.repository, began if is_there else about["default_branch"]


async def _existing(session: Session, pull: Pull) -> Any:
    """GitHub is asked, since an earlier request may have worked though no answer came."""
    if pull.number:
        return await session.client.get(path_of(pull))
    head = f"{pull.repository.partition('/')[0]}:{pull.branch}"
    found = await session.client.all(f"/repos/{pull.repository}/pulls", head=head, state="all")
    fresh = [it for it in found if it["number"] > pull.earlier or it["state"] == "open"]
    return max(fresh, key=lambda it: it["number"], default=None)


async def _push(session: Session, pull: Pull, change: Change) -> Push:
    engine, origin = session.engine, session.origin(pull)
    git, target = origin.git, await origin.fetch(pull.target)
    branch = await origin.fetch(pull.branch) if await origin.branches(pull.branch) else None
    if branch and pull.pushing and await is_ancestor(git, pull.pushing.commit, branch):
        pull.pushed = pull.pushing
    pull.joined |= bool(branch and not (pull.pushed and pull.pushed.commit == branch))
    push = await next_push(change, target, branch, pull.pushed)
    if push.commit != branch:
        await require_no_secret(git, push, engine.profile.secrets.values())
        pull.pushing = push
        engine.pulls.save(pull)
        await origin.push(push.commit, pull.branch, since=f"{push.own}^")
    await git("update-ref", own_ref(pull), push.own)
    pull.pushed, pull.pushing = push, None
    engine.pulls.save(pull)
    return push


async def _publish(session: Session, pull: Pull, change: Change, found: Any, text: str) -> None:
    if not found:
        fields = {"title": wording.title_of(change), "head": pull.branch, "base": pull.target, "body": text}
        take_state(pull, await session.client.write("POST", f"/repos/{pull.repository}/pulls", **fields))
    elif (body := wording.revised(found["body"] or "", text)) != found["body"]:
        take_state(pull, await session.client.write("PATCH", path_of(pull), body=body))


def own_ref(pull: Pull) -> str:
    """Keeps the last delivery from git's garbage collection, for the next to be measured against."""
    return f"refs/craftd/delivered/{pull.branch}"
