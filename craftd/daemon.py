"""The daemon's wiring and its start-up order: lock, recover, bind, ready."""

import asyncio
import gc
import logging
import logging.handlers
import os
import signal
import sys
import time
from contextlib import AsyncExitStack

from craftd import __version__, rpc
from craftd.core.errors import CraftError
from craftd.engine import housekeeping
from craftd.engine.dispatcher import Dispatcher
from craftd.engine.job import Engine
from craftd.gateways.api import methods
from craftd.gateways.connections import Connections, Site
from craftd.gateways.notifications import Notifications
from craftd.rpc.server import Server
from craftd.system.awake import StayAwake
from craftd.system.chores import Chores
from craftd.system.files import try_lock
from craftd.system.git import forget_inherited_repository
from craftd.system.paths import Paths
from craftd.system.process import use_pidfds
from craftd.system.ready import tell_systemd
from craftd.system.watch import Watcher
from craftd.triggers.campaigns import Campaigns
from craftd.triggers.discovery import Discovery
from craftd.triggers.events import Events
from craftd.triggers.files import Files
from craftd.triggers.goals import Goals
from craftd.triggers.merges import Merges
from craftd.triggers.timer import Timer

log = logging.getLogger("craftd")

LOG_SIZE = 5_000_000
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
        _start_logging(paths, to_terminal=not detach and "--service" not in sys.argv)
        _forget_the_caller()
        asyncio.run(serve(paths, detach=detach))
    except (CraftError, OSError) as error:
        sys.exit(f"Error: {error}")


async def serve(paths: Paths, *, detach: bool) -> None:
    stopping = asyncio.Event()
    systemd = os.environ.pop("NOTIFY_SOCKET", None)  # runs must not inherit it
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    use_pidfds()
    async with AsyncExitStack() as stack:
        engine = Engine.open(paths)
        stack.callback(engine.ledger.close)
        dispatcher, server = Dispatcher(engine), Server(paths.socket)
        stack.push_async_callback(server.close)
        stack.push_async_callback(dispatcher.stop)

        def warn(text: str) -> None:
            log.warning("%s", text)
            engine.inbox.alert(text, text)

        watcher, chores, awake = Watcher(warn), Chores(), StayAwake()
        stack.push_async_callback(awake.close)
        stack.callback(chores.close)
        stack.callback(watcher.close)
        dispatcher.busy.connect(awake.set)
        notifications = Notifications(engine, dispatcher, watcher)
        stack.push_async_callback(notifications.close)

        await engine.catalog.open()
        Discovery(engine.catalog, watcher)
        await _recover(engine, dispatcher)

        events = Events(engine, watcher, chores, warn)
        stack.push_async_callback(events.close)
        files = Files(engine, dispatcher, watcher)
        stack.callback(files.close)
        stack.callback(Goals(engine, dispatcher, events, watcher).close)
        stack.callback(Campaigns(engine).close)
        stack.callback(Merges(engine, watcher).close)
        timer = Timer(engine, watcher)
        stack.callback(timer.close)

        async def clean() -> None:
            for line in await housekeeping.clean(engine, time.time()):
                log.info("%s", line)

        chores.every(CLEAN_EVERY, clean)
        await files.ready()
        connections = Connections()
        stack.push_async_callback(connections.close)
        served = methods(
            engine, dispatcher, timer.timetable, events, files, watcher, connections, stopping.set
        )
        await server.listen(served)
        paths.link_socket()
        _announce(detach)
        if systemd and not detach:
            tell_systemd(systemd)
        events.fire("startup", {})
        notifications.start()
        connections.start(Site(engine, dispatcher, events, notifications, served), watcher)
        await clean()
        await stopping.wait()
        log.info("Stopping")


async def _recover(engine: Engine, dispatcher: Dispatcher) -> None:
    await dispatcher.end_leftovers()
    await engine.desk.recover()
    await housekeeping.reclaim(engine)
    for key in list(engine.catalog.shelves):
        await engine.catalog.scan(key)
    dispatcher.recover()


def _announce(detach: bool) -> None:
    log.info("craftd %s started as process %d", __version__, os.getpid())
    gc.freeze()
    print(rpc.READY, flush=True)
    if detach:
        with open(os.devnull, "wb") as nowhere:
            for stream in (sys.stdout, sys.stderr):
                os.dup2(nowhere.fileno(), stream.fileno())


def _start_logging(paths: Paths, *, to_terminal: bool) -> None:
    paths.daemon_log.parent.mkdir(exist_ok=True)
    file = logging.handlers.RotatingFileHandler(
        paths.daemon_log, maxBytes=LOG_SIZE, backupCount=3, encoding="utf-8"
    )
    handlers: list[logging.Handler] = [file, logging.StreamHandler()] if to_terminal else [file]
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", handlers=handlers)
    log.setLevel(logging.INFO)


def _forget_the_caller() -> None:
    """The daemon may have been started from a git hook, a run, or a folder that will be deleted."""
    forget_inherited_repository()
    for name in [name for name in os.environ if name.startswith("CRAFT_")]:
        del os.environ[name]
    if "CRAFTD_HOME" in os.environ:
        os.environ["CRAFTD_HOME"] = str(Paths.find().state)
    os.chdir("/")


if __name__ == "__main__":
    main()
