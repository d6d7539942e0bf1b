"""The daemon's wiring and its start-up order: lock, recover, bind, ready."""

import asyncio
import gc
import logging
import os
import signal
import sys
import time
from functools import partial

from craftd import __version__, rpc
from craftd.core.errors import CraftError
from craftd.engine import housekeeping
from craftd.engine.dispatcher import Dispatcher
from craftd.engine.job import Engine
from craftd.gateways.api import Methods
from craftd.gateways.connections import Connections
from craftd.gateways.notifications import Notifications
from craftd.gateways.site import Site
from craftd.store import damage
from craftd.system.files import try_lock
from craftd.system.paths import Paths
from craftd.system.ready import tell_systemd
from craftd.triggers.discovery import Discovery
from craftd.triggers.exports import Exports
from craftd.triggers.files import Files
from craftd.triggers.merges import Merges
from craftd.triggers.timer import Timer
from craftd.wiring import Stack, assemble, carry_on, forget_the_caller, run_loop, start_logging, warn

log = logging.getLogger("craftd")

CLEAN_EVERY = 6 * 3600


def main() -> None:
    detach = "--detach" in sys.argv
    if detach and os.fork():
        os._exit(0)  # whoever started us reads our output until it ends, and has no child to wait for
    paths = Paths.find()
    try:
        paths.create()
        if try_lock(paths.lock) is None:
            raise CraftError(f"{rpc.ALREADY_RUNNING} on {paths.state}.", "Stop it with `craftd stop`.")
        start_logging(paths, to_terminal=not detach and "--service" not in sys.argv)
        forget_the_caller()
        run_loop(partial(serve, paths, detach=detach))
    except (CraftError, OSError) as error:
        sys.exit(f"Error: {error}")


async def serve(paths: Paths, stack: Stack, *, detach: bool) -> None:
    stopping = asyncio.Event()
    systemd = os.environ.pop("NOTIFY_SOCKET", None)  # runs must not inherit it
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    lost = damage.inspect(ledger := paths.state / "craftd.db")
    stack.last.callback(damage.seal, ledger)
    engine, dispatcher, server, watcher, chores = parts = assemble(stack, Engine.open(paths))
    notifications = stack.keep(Notifications(engine, dispatcher, watcher))
    if lost:
        warn(engine, lost)
    await engine.catalog.open()
    Discovery(engine.catalog, watcher)
    await _recover(engine, dispatcher)

    events = carry_on(stack, parts)
    files = stack.keep(Files(engine, dispatcher, watcher))
    stack.keep(Merges(engine, watcher))
    exports = stack.keep(Exports(engine, watcher, chores))
    timer = stack.keep(Timer(engine, watcher))

    chores.every(CLEAN_EVERY, clean := partial(_clean, engine, exports))
    stack.keep(housekeeping.Sweeper(engine))
    await files.ready()

    connections = stack.keep(Connections())
    triggers = timer.timetable, events, files, exports
    site = Site(engine, dispatcher, watcher, *triggers, notifications, connections, stopping.set)
    await server.listen(methods := Methods(site))
    paths.link_socket()
    _announce(detach)
    if systemd and not detach:
        tell_systemd(systemd)

    events.fire("startup", {})
    notifications.start()
    connections.start(site, methods)
    await clean()
    await stopping.wait()
    log.info("Stopping")


async def _recover(engine: Engine, dispatcher: Dispatcher) -> None:
    await dispatcher.end_leftovers()
    await engine.desk.journal.recover()
    await housekeeping.reclaim(engine)
    for key in list(engine.catalog.shelves):
        await engine.catalog.scan(key)
    dispatcher.recover()


async def _clean(engine: Engine, exports: Exports) -> None:
    exports.look_soon()  # a pull may have brought somebody else's workflow
    for line in await housekeeping.clean(engine, time.time()):
        log.info("%s", line)


def _announce(detach: bool) -> None:
    log.info("craftd %s started as process %d", __version__, os.getpid())
    gc.freeze()
    print(rpc.READY, flush=True)
    if detach:
        with open(os.devnull, "wb") as nowhere:
            for stream in (sys.stdout, sys.stderr):
                os.dup2(nowhere.fileno(), stream.fileno())


if __name__ == "__main__":
    main()
