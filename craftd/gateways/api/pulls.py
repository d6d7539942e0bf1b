"""pull.*: a change's pull request. GitHub's modules load when they are first needed."""

import asyncio

from craftd.core.errors import CraftError
from craftd.core.pull import Pull
from craftd.core.run import Trigger
from craftd.core.workspace import Change
from craftd.engine.campaigns.steering import add_step
from craftd.gateways.api import Group
from craftd.gateways.api.names import find_change
from craftd.gateways.api.views import Json, pull_view

LONGEST_WAIT = 120.0  # for a delivery, which goes on without the caller


class PullMethods(Group):
    async def open(self, run: str = "", cwd: str = "/") -> Json:
        """Deliver a change as it stands, whatever its task says and however its run ended."""
        engine = self.engine
        engine.pulls.token()
        change = await engine.desk.current((await find_change(engine, run, cwd)).id)
        return await self._attempted(engine.pulls.request(change))

    async def feedback(self, run: str = "", cwd: str = "/") -> Json:
        """Send new comments and failed checks to the change's thread, or to its campaign as a step."""
        from craftd.gateways.github.pulls.feedback import gather
        from craftd.gateways.github.pulls.session import session_for

        engine = self.engine
        change = await find_change(engine, run, cwd)
        pull, campaign = self._pull_of(change), engine.office.offering(change)
        thread = engine.ledger.threads.get(change.thread)
        if not pull.number or change.state != "waiting":
            raise CraftError(f"{change.id} is not waiting in an open pull request.")
        if not campaign and not (thread and thread.spec.is_agent):
            raise CraftError(f"{change.id} has no agent's thread to send anything to.")
        async with session_for(engine) as session, engine.pulls.lock:
            feedback, sent = await gather(session, pull), {}
            if campaign:
                step = {"id": f"review-{len(campaign.steps) + 1}", "prompt": feedback.text}
                add_step(engine, campaign, step)
                sent = {"campaign": campaign.id}
            elif thread:
                sent = {"run": (await engine.threads.send(thread, feedback.text, Trigger("message"))).id}
            pull.sent += feedback.keys
            engine.pulls.save(pull)
        counts = {"comments": feedback.comments, "checks": feedback.checks}
        return {"run": None, "campaign": None, **sent, **counts, "pull": pull_view(pull)}

    async def list(self) -> list[Json]:
        """Those that are open or on their way."""
        return [pull_view(pull) for pull in self.engine.pulls.live.values()]

    async def _attempted(self, pull: Pull) -> Json:
        tried = asyncio.Event()

        def look(_: Pull) -> None:
            if not pull.wanted or pull.error:
                tried.set()

        disconnect = self.engine.pulls.changed.connect(look)
        try:
            look(pull)
            await asyncio.wait_for(tried.wait(), LONGEST_WAIT)
        except TimeoutError:
            pass
        finally:
            disconnect()
        return pull_view(pull)

    def _pull_of(self, change: Change) -> Pull:
        if not (pull := self.engine.pulls.of(change.repo.path, change.branch)):
            raise CraftError(f"{change.id} has no pull request.", f"`craftd pr open {change.id}` opens one.")
        return pull
