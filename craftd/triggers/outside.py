"""Take in what arrives from outside: once, however often it comes, and stored before it is acknowledged."""

import hashlib
import os
import time
from typing import Any, NamedTuple

from msgspec import json

from craftd.core import prompt
from craftd.core.errors import CraftError
from craftd.core.github import Actor, GitHubEvent, branch_of, distrust
from craftd.core.run import MAX_FOLDED, Run, Trigger
from craftd.core.state import Receipt
from craftd.core.task import TaskId
from craftd.core.text import head
from craftd.core.thread import Message, Thread
from craftd.engine.job import Engine
from craftd.engine.tasks.shelf import Listing
from craftd.triggers.echoes import SKEW, chain_of_event, chain_on_branch, is_own_delivery
from craftd.triggers.events import Events

KEPT_RECEIPTS = 10_000  # for each source
WAITING_BYTES = 1_000_000  # of the events that have folded into a run that has yet to start
WAITING_MESSAGES = 20
GITHUB = "GitHub events"  # a source that no route can be named


class Backlog(CraftError):
    """Taking more would mean dropping something."""


class Delivery(NamedTuple):
    route: str
    id: str  # the sender's, if it gave one
    data: dict[str, Any]
    actor: Actor | None = None  # if GitHub sent it


class Outside:
    def __init__(self, engine: Engine, events: Events) -> None:
        self._engine = engine
        self._ledger = engine.ledger
        self._events = events

    def start(self, listing: Listing, delivery: Delivery) -> Run | None:
        """The run that serves it, or the record of why none will. None for a redelivery."""
        chain = chain_on_branch(self._engine, branch_of(delivery.data))
        trigger = Trigger("webhook", events=(delivery.data,), chain=chain, subject="webhook")
        if self._has(delivery.route, listing.id, delivery.id):
            return None
        self._check_room(listing, delivery)
        with self._ledger.transaction(durable=True):
            self._sign(delivery.route, listing.id, delivery.id)
            return self._request(listing, trigger, _doubt(listing, delivery.actor))

    def post(self, thread: Thread, delivery: Delivery) -> list[Run] | None:
        """The run that will carry the message, unless the thread has no agent. None for a redelivery."""
        threads = self._engine.threads
        said = head(prompt.as_text(_only_text(delivery.data)), prompt.LIMIT - 10)
        text = f"A message came in by the webhook {delivery.route}.\n{prompt.data('webhook', said)}"
        message = Message(id=os.urandom(6).hex(), thread=thread.id, text=text, wakes=True, outside=True)
        if self._has(delivery.route, thread.id, delivery.id):
            return None
        if len(waiting := [it for it in threads.pending(thread.id) if it.outside]) >= WAITING_MESSAGES:
            if not threads.open_runs(thread.id):  # whatever kept them waiting may be over
                self._carry(thread, waiting[0])
            raise Backlog(f"{WAITING_MESSAGES} messages are waiting for this thread's agent already.")
        with self._ledger.transaction(durable=True):
            self._sign(delivery.route, thread.id, delivery.id)
            self._ledger.messages.put(message)
            return self._carry(thread, message)

    def github(self, repo: str, event: GitHubEvent) -> list[Run] | None:
        """A run or a refusal for each of the repo's tasks that names the event. None if it came before."""
        near = range(event.at - SKEW, event.at + SKEW + 1) if event.recurs else [None]
        if any(self._has(GITHUB, repo, f"{event.key} {at}") for at in near):
            return None
        named = self._events.from_github(repo)
        tasks = {listing.id for name in named for listing, _ in self._events.listeners(name, repo)}
        chain, runs = chain_of_event(self._engine, repo, event, tasks), []
        with self._ledger.transaction(durable=True):
            self._sign(GITHUB, repo, f"{event.key} {event.at if event.recurs else None}")
            for listing, on in self._events.listeners(event.name, repo):
                trigger = Trigger(on, events=(event.fields,), chain=chain, subject=event.subject)
                objection = _doubt(listing, event.actor)
                if is_own_delivery(self._engine, listing.id, event):
                    objection = "the pull request is its own work"
                runs.append(self._request(listing, trigger, objection))
            if event.actor.collaborator:
                self._events.heard.emit(event.name, event.fields, repo)
        return runs

    def _request(self, listing: Listing, trigger: Trigger, objection: str) -> Run:
        claims, now = self._engine.claims, time.time()
        if objection:
            return claims.skip(listing.id, trigger, objection, now)
        claimed = claims.request(listing, trigger, now)
        assert claimed  # only a schedule's slot can have been had
        return claimed

    def _check_room(self, listing: Listing, delivery: Delivery) -> None:
        runs = (it for it in self._engine.claims.open_runs() if it.task_id == listing.id)
        waiting = [event for it in runs if it.stage == "claimed" for event in it.trigger.events]
        if len(waiting) >= MAX_FOLDED or len(json.encode([*waiting, delivery.data])) > WAITING_BYTES:
            raise Backlog(f"Too many events are waiting for the next run of {listing.id.name}.")

    def _carry(self, thread: Thread, message: Message) -> list[Run]:
        trigger = Trigger("post", subject=message.id)
        return [self._engine.threads.claim(thread, trigger, thread.spec)] if thread.spec.is_agent else []

    def _has(self, source: str, target: TaskId | str, name: str) -> bool:
        return bool(self._ledger.receipts.get((source, _digest(target, name))))

    def _sign(self, source: str, target: TaskId | str, name: str) -> None:
        if name:
            self._ledger.receipts.put(Receipt(source, _digest(target, name)))
            self._ledger.receipts.trim(KEPT_RECEIPTS, source)


def _doubt(listing: Listing, actor: Actor | None) -> str:
    doubt = distrust(actor, listing.task.trust) if actor and listing.task else ""
    return doubt and f"{doubt}, and `trust` does not name them"


def _digest(target: TaskId | str, name: str) -> str:
    return hashlib.sha256(json.encode([target, name])).hexdigest()[:32]


def _only_text(data: dict[str, Any]) -> object:
    return data["text"] if data.keys() == {"text"} else data
