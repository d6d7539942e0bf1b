"""A run while it is in the daemon's hands: what it holds, and how it is stopped."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from craftd.core.repo import Repo
from craftd.core.run import Over, Run, Status
from craftd.core.signal import Signal
from craftd.core.task import Task
from craftd.core.text import head, plain
from craftd.core.thread import Thread
from craftd.core.workspace import Workspace
from craftd.engine.campaigns.office import Office
from craftd.engine.capacity import Lane, Lanes, Slots, Ticket
from craftd.engine.claims import Claims
from craftd.engine.goals.board import Board
from craftd.engine.holds import Holds
from craftd.engine.inbox import Inbox
from craftd.engine.pauses import Pauses
from craftd.engine.profile import Profile
from craftd.engine.pulls import Pulls
from craftd.engine.review.desk import Desk
from craftd.engine.tasks.catalog import Catalog
from craftd.engine.threads import Threads
from craftd.engine.worktrees.pool import Pool
from craftd.store.ledger import Ledger
from craftd.store.output import Log, Redactor, log_path
from craftd.store.scratch import Scratch
from craftd.system.clock import sleep_until
from craftd.system.paths import Paths


@dataclass(frozen=True)
class Engine:
    """The parts that a run's steps call on. Each keeps its own state."""

    paths: Paths
    private: tuple[Path, ...]  # what no sandbox shows
    standalone: bool  # its threads end with its process
    ledger: Ledger
    profile: Profile
    inbox: Inbox
    catalog: Catalog
    pauses: Pauses
    claims: Claims
    threads: Threads
    board: Board
    office: Office
    holds: Holds
    pool: Pool
    desk: Desk
    pulls: Pulls
    lanes: Lanes
    agent_slots: Slots
    command_slots: Slots
    back_online: Signal[[]]
    news: Signal[[]]  # an answer, a message or a lifted hold: waiting runs should look again
    concluded: Signal[[Run]]  # sent inside the transaction that stores the outcome

    @classmethod
    def open(cls, paths: Paths, private: tuple[Path, ...] = (), *, standalone: bool = False) -> "Engine":
        profile, ledger = Profile(paths.config), Ledger(paths.state / "craftd.db")
        inbox, pauses, news = Inbox(ledger), Pauses(ledger), Signal[[]]()
        catalog, claims = Catalog(paths.config, ledger, inbox), Claims(ledger, profile, pauses, inbox)
        threads, pool = Threads(ledger, claims, news), Pool(paths.state, ledger, inbox)
        return cls(
            paths=paths,
            private=(*paths, *private),
            standalone=standalone,
            ledger=ledger,
            profile=profile,
            inbox=inbox,
            catalog=catalog,
            pauses=pauses,
            claims=claims,
            threads=threads,
            board=Board(paths.state, ledger, inbox, threads),
            office=Office(paths.state, profile, ledger, inbox, catalog, claims, threads),
            holds=Holds(ledger, profile, inbox, news),
            pool=pool,
            desk=Desk(ledger, inbox, catalog, threads, pool),
            pulls=Pulls(ledger, profile, inbox),
            lanes=Lanes(),
            agent_slots=Slots(lambda: profile.settings.max_agents, "waiting for an agent slot"),
            command_slots=Slots(lambda: profile.settings.max_commands, "waiting for a command slot"),
            back_online=Signal(),
            news=news,
            concluded=Signal(),
        )


class Job:
    """Stopping is a flag that waits look at, not a cancellation, so no git call is ever cut in half."""

    def __init__(self, run: Run, engine: Engine) -> None:
        self.run = run
        self.engine = engine
        self.has_run_commands = False  # under this daemon
        self.refused_logins: set[str] = set()
        self.log = Log(log_path(engine.paths.state, run.id))
        self.workspace: Workspace | None = None
        self._stop: asyncio.Future[Over] = asyncio.get_running_loop().create_future()
        self._tickets: dict[Slots, Ticket] = {}

    @property
    def task(self) -> Task:
        assert self.run.spec
        return self.run.spec

    @cached_property
    def repo(self) -> Repo:
        if self.workspace:
            return self.workspace.repo
        if shelf := self.engine.catalog.shelves.get(self.run.repo):
            return shelf.repo
        raise Over("cancelled", "its repo was removed")

    @cached_property
    def thread(self) -> Thread:
        """Only the run that holds a thread's lane writes to it, so this copy stays true."""
        if thread := self.engine.ledger.threads.get(self.run.thread):
            return thread
        raise Over("cancelled", "its thread was deleted")

    @property
    def pool_key(self) -> str:
        """Whose worktrees this run reuses."""
        return f"thread:{self.thread.id}" if self.run.thread and self.thread.name else self.run.task

    @cached_property
    def redactor(self) -> Redactor:
        return self.engine.profile.redactor(self.task.env)

    @cached_property
    def scratch(self) -> Scratch:
        return Scratch(self.engine.paths.state, self.run.id)

    @property
    def evidence(self) -> Path:
        given = self.run.duty and self.run.duty.evidence
        return Path(given) if given else self.engine.paths.state / "evidence" / self.run.id

    def tamed(self, text: str, limit: int = 2_000) -> str:
        """An agent's words, fit to store and to show."""
        return head(plain(self.redactor.text(text)).strip(), limit)

    def save(self) -> None:
        self.engine.ledger.runs.put(self.run)

    def announce(self, status: Status, reason: str | None = None) -> None:
        if (self.run.status, self.run.reason) != (status, reason):
            self.run.status, self.run.reason = status, reason
            self.save()

    def stop(self, why: Over) -> None:
        if not self._stop.done():
            self._stop.set_result(why)

    def check(self) -> None:
        if self._stop.done():
            raise self._stop.result()

    @contextmanager
    def unstopped(self) -> Iterator[None]:
        """Let a closing step run after a stop. Another stop ends that too."""
        earlier = self._stop
        if earlier.done():
            self._stop = asyncio.get_running_loop().create_future()
        try:
            yield
        finally:
            self._stop = earlier

    async def wait(self, future: asyncio.Future[Any], timeout: float | None = None) -> bool:
        """False on a time-out, which counts only time awake. Raises if the job is stopped first."""
        if not future.done():
            await asyncio.wait([future, self._stop], timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        if not future.done():
            self.check()
        return future.done()

    async def idle(
        self, reason: str, news: Signal[Any], *, until: float | None = None, awake: float | None = None
    ) -> None:
        """Wait with no slot, for news, for an instant, or for some seconds awake."""
        self.rest()
        self.announce("queued" if self.run.stage == "claimed" else "waiting", reason)
        woken = asyncio.ensure_future(asyncio.Event().wait() if until is None else sleep_until(until))
        disconnect, since = news.connect(lambda *_: woken.cancel()), time.time()
        try:
            await self.wait(woken, awake)
        finally:
            disconnect()
            woken.cancel()
            self.run.idled += time.time() - since if self.run.started else 0

    async def take(self, slots: Slots) -> None:
        """Hold one of these slots. Of the agent and command slots, a job holds one at most."""
        self.check()
        if slots in self._tickets:
            return
        if not isinstance(slots, Lane):
            self.rest()
        ticket = self._tickets[slots] = slots.ask(urgent=self.run.trigger.manual)
        if not ticket.done():
            before = self.run.status, self.run.reason
            self.announce("queued" if self.run.stage == "claimed" else "waiting", slots.waiting_for)
            await self.wait(ticket)
            if self.run.stage != "claimed":
                self.announce(*before)

    def rest(self) -> None:
        """Give up the slot but keep the lanes."""
        for slots in [it for it in self._tickets if not isinstance(it, Lane)]:
            slots.leave(self._tickets.pop(slots))

    def leave(self) -> None:
        while self._tickets:
            slots, ticket = self._tickets.popitem()
            slots.leave(ticket)
