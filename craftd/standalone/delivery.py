"""Open the pull request that a run asked for. No daemon will try again later, so a failure is the run's."""

import asyncio
from collections.abc import Callable

from craftd.core.errors import CraftError
from craftd.core.pull import Pull
from craftd.engine.job import Engine
from craftd.gateways.api.views import Json
from craftd.gateways.github.client import GitHubError
from craftd.gateways.github.pulls.delivery import deliver_now

PAUSES = (0.1, 0.5, 2.0)  # between attempts, as parts of `retry_delay`


async def deliver(engine: Engine, pull: Pull, is_stopped: Callable[[], bool]) -> Json:
    """What to add to the run's result."""
    pauses = list(PAUSES)
    while True:
        try:
            await deliver_now(engine, pull)
            return {}
        except (CraftError, OSError) as error:
            if not (isinstance(error, GitHubError) and error.passing and pauses) or is_stopped():
                why = engine.profile.redactor().text(str(error))
                engine.pulls.fail(pull, CraftError(why), retry_at=None, tell=False)
                return {"status": "failed", "error": f"No pull request was opened. {why}"}
        await asyncio.sleep(engine.profile.settings.retry_delay * pauses.pop(0))
