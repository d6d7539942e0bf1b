"""Stream a run's log to a client."""

import asyncio
import codecs
import contextlib
from pathlib import Path

from craftd.core.run import Run
from craftd.engine.dispatcher import Dispatcher
from craftd.engine.job import Engine
from craftd.gateways.api.views import run_view
from craftd.rpc.server import Peer
from craftd.store.output import log_path


async def send_log(peer: Peer, engine: Engine, dispatcher: Dispatcher, run_id: str, *, follow: bool) -> None:
    reader = _Reader(log_path(engine.paths.state, run_id))
    if follow and (job := dispatcher.job(run_id)):
        run, woken, told = job.run, asyncio.Event(), None

        def wake_if_ours(it: Run) -> None:
            if it is run:
                woken.set()

        with contextlib.ExitStack() as stack:
            stack.callback(job.log.grew.connect(woken.set))
            stack.callback(dispatcher.ended.connect(wake_if_ours))
            stack.callback(engine.ledger.runs.saved.connect(wake_if_ours))
            woken.set()
            while await peer.stays_for(woken) and dispatcher.job(run_id):
                await reader.send_to(peer)
                if (standing := (run.status, run.reason, run.usage.tokens)) != told:
                    told = standing
                    await peer.notify("status", run_view(engine, run))
    await reader.send_to(peer)


class _Reader:
    """Reading from the file, at the client's pace, keeps no backlog in memory."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    async def send_to(self, peer: Peer) -> None:
        with contextlib.suppress(FileNotFoundError), self._path.open("rb") as file:
            file.seek(self._offset)
            while chunk := file.read(65536):
                self._offset += len(chunk)
                await peer.notify("output", {"text": self._decoder.decode(chunk)})
