"""Deliver what is owed, and follow each pull request until it is over. With none, nothing is asked."""

import contextlib
import math
import time
from contextlib import ExitStack, closing

from craftd.config.connections.github import GitHub
from craftd.core.backoff import backoff
from craftd.core.errors import CraftError
from craftd.core.pull import Pull
from craftd.engine.job import Engine
from craftd.engine.worktrees.trees import checkout_git
from craftd.gateways.connections import LONGEST_WAIT, Link
from craftd.gateways.github.client import Client, GitHubError
from craftd.gateways.github.pulls.delivery import deliver, own_ref
from craftd.gateways.github.pulls.reading import read, take_state
from craftd.gateways.github.pulls.session import Session, path_of
from craftd.system.waker import Waker

QUIET_ATTEMPTS = 2  # a passing fault is no news until it has outlasted these


async def follow(link: Link, settings: GitHub, client: Client) -> None:
    engine, waker = link.site.engine, Waker(link.site.engine.pulls.changed)
    session, looks = Session(engine, settings, client), dict[tuple[str, str], float]()

    def try_again() -> None:
        for pull in engine.pulls.live.values():
            pull.retry_at = 0.0
        waker.wake()

    def next_attempt(pull: Pull) -> float:
        return pull.retry_at if pull.wanted and pull.retry_at is not None else math.inf

    def next_look(pull: Pull) -> float:
        return looks.get(pull.key, 0.0) if pull.number and not pull.settled else math.inf

    with closing(waker), ExitStack() as stack:
        stack.callback(engine.back_online.connect(try_again))
        try_again()  # the token or the table may be new
        while True:
            due = (when(pull) for pull in engine.pulls.live.values() for when in (next_attempt, next_look))
            await waker.sleep(until=min(filter(math.isfinite, due), default=None))
            for pull in list(engine.pulls.live.values()):
                async with engine.pulls.lock:
                    if next_attempt(pull) <= time.time():
                        await _attempt(session, pull)
                    if next_look(pull) <= time.time():
                        looks[pull.key] = await _look(session, pull)


async def settle(engine: Engine, pull: Pull) -> None:
    """Close its change as it was closed itself. Work that it never held goes on waiting."""
    change = engine.ledger.changes.get(pull.change)
    if change and change.state == "waiting" and pull.pushed:
        merged = pull.state == "merged"
        if not await engine.desk.close_as_reviewed(change.id, pull.pushed.tip, merged=merged):
            text = (
                f'The pull request for "{pull.title}" was {pull.state} without its latest work. '
                f"`craftd pr open {change.id}` opens another."
            )
            engine.inbox.alert(f"left over {change.id}", text, str(pull.repo.path), pull.task)
    for ref in (own_ref(pull), f"refs/craftd/origin/{pull.branch}") if pull.pushed else ():
        await checkout_git(pull.repo).ask("update-ref", "-d", ref)
    if pull.is_over:  # unless new work has asked for another meanwhile
        pull.settled, pull.wanted, pull.remarks, pull.error = True, None, (), ""
    engine.pulls.save(pull)


async def _attempt(session: Session, pull: Pull) -> None:
    engine, wanted = session.engine, pull.wanted
    try:
        await deliver(session, pull)
    except (CraftError, OSError) as error:
        if pull.wanted is not wanted:
            return
        said = CraftError(engine.profile.redactor().text(str(error)))
        if isinstance(error, GitHubError) and error.passing:
            delay = backoff(engine.profile.settings.retry_delay, pull.attempts, LONGEST_WAIT)
            tell = pull.attempts >= QUIET_ATTEMPTS
            engine.pulls.fail(pull, said, retry_at=error.next_try(delay), tell=tell)
        else:
            engine.pulls.fail(pull, said, retry_at=None)


async def _look(session: Session, pull: Pull) -> float:
    """Returns when to look again."""
    poll, trouble = session.settings.poll, None
    try:
        await read(session.client, pull)
        change = session.engine.ledger.changes.get(pull.change)
        if change and change.state == "discarded" and pull.goes_with_its_change:
            take_state(pull, await session.client.write("PATCH", path_of(pull), state="closed"))
    except GitHubError as error:
        trouble = error
    if not pull.wanted:
        pull.error = str(trouble) if trouble and not trouble.passing else ""
    session.engine.pulls.save(pull)
    if pull.is_over:
        with contextlib.suppress(CraftError, OSError):  # a run is at work on it, so the next look settles it
            await settle(session.engine, pull)
    return trouble.next_try(poll if trouble.passing else poll * 10) if trouble else time.time() + poll
