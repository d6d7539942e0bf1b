"""A notification's buttons, and what they do. One may be pressed long after it was shown."""

import time

from craftd.core.errors import CraftError
from craftd.core.notification import Button, Notification
from craftd.core.run import Run, Trigger
from craftd.engine.dispatcher import Dispatcher
from craftd.engine.job import Engine
from craftd.engine.questions import answer_question

INBOX = Button("Open", "open")


def buttons_of(notification: Notification, run: Run | None) -> list[Button]:
    if not run:
        return [INBOX]
    if notification.kind == "question" and (question := run.question):
        # The inbox, since that is where a question is shown whole.
        return [INBOX, *(Button(it, "answer", run.id, it, question.deadline) for it in question.options)]
    can_retry = notification.kind in ("failed", "interrupted") and run.trigger.from_file
    return [Button("Open", "open", run.id), *([Button("Retry", "retry", run.id)] if can_retry else [])]


class Buttons:
    def __init__(self, engine: Engine, dispatcher: Dispatcher) -> None:
        self._engine = engine
        self._dispatcher = dispatcher

    async def press(self, button: Button) -> Run:
        """Retry or answer, and return the run that goes on."""
        return await self._retry(button) if button.act == "retry" else self._answer(button)

    async def _retry(self, button: Button) -> Run:
        """As `craftd run` would, with what the failed run was given."""
        engine = self._engine
        await engine.catalog.settled()
        run = engine.ledger.runs.get(button.run or "")
        if not run or not (listing := engine.catalog.listing(run.task_id)):
            raise CraftError("That task is gone.")
        was = run.trigger
        trigger = Trigger(
            "manual", changed=was.changed, events=was.events, inputs=was.inputs, budget=was.budget
        )
        engine.inbox.outbox.forget_faults(run.task_id)
        again = engine.claims.request(listing, trigger, time.time())
        assert again
        return again

    def _answer(self, button: Button) -> Run:
        job = self._dispatcher.job(button.run or "")
        question = job.run.question if job else None
        if not job or not question or question.deadline != button.deadline or question.answer is not None:
            raise CraftError("That question is no longer open.")
        answer_question(self._engine, job.run, button.text)
        return job.run
