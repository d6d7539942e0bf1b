"""Serve one command until it closes our input, which it also does by dying."""

import asyncio
import signal
import sys
from contextlib import closing
from functools import partial

from craftd import rpc
from craftd.core.errors import CraftError
from craftd.engine.job import Engine
from craftd.rpc.server import methods_of
from craftd.standalone import folder
from craftd.standalone.session import Session
from craftd.system.paths import Paths
from craftd.wiring import Stack, assemble, carry_on, forget_the_caller, run_loop, start_logging


def main() -> None:
    try:
        usual = Paths.find()
        usual.create()
        paths = folder.make(usual)
        try:
            start_logging(paths, to_terminal=False)
            forget_the_caller()
            run_loop(partial(serve, usual, paths))
        finally:
            folder.clear(paths.state)
    except (CraftError, OSError) as error:
        sys.exit(f"Error: {error}")


async def serve(usual: Paths, paths: Paths, stack: Stack) -> None:
    stopping, loop = asyncio.Event(), asyncio.get_running_loop()

    def stop() -> None:
        loop.remove_reader(0)
        stopping.set()

    loop.add_reader(0, stop)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        loop.add_signal_handler(number, stop)
    ledger = stack.last.enter_context(closing(folder.users_ledger(usual)))
    parts = assemble(stack, Engine.open(paths, folder.private(usual), standalone=True))
    parts.engine.ledger.runs.account = ledger  # one daily budget for the daemon and all standalone runs
    session = Session(parts.engine, parts.dispatcher, usual, ledger)
    carry_on(stack, parts)
    await parts.server.listen(methods_of(session))
    sys.stdout.write(f"{rpc.READY} {paths.state.name}\n")
    sys.stdout.flush()
    await stopping.wait()
    await session.errand.stop()


main()
