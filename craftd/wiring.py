"""What the daemon and a standalone run both stand on. Each part is closed by the caller's stack."""

import asyncio
import inspect
import logging
import logging.handlers
import os
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, ExitStack
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

from craftd.core.text import visible
from craftd.engine.dispatcher import Dispatcher
from craftd.engine.job import Engine
from craftd.rpc.server import Server
from craftd.system.awake import StayAwake
from craftd.system.chores import Chores
from craftd.system.git import forget_inherited_repository
from craftd.system.paths import Paths
from craftd.system.process import use_pidfds
from craftd.system.watch import Watcher
from craftd.triggers.campaigns import Campaigns
from craftd.triggers.events import Events
from craftd.triggers.goals import Goals

log = logging.getLogger("craftd")

LOG_SIZE = 5_000_000


class _Closable(Protocol):
    def close(self) -> object: ...


Part = TypeVar("Part", bound=_Closable)


class Stack(AsyncExitStack):
    def __init__(self) -> None:
        super().__init__()
        self.last = ExitStack()  # unwound after the event loop, so that no task or timer outlives a ledger

    def keep(self, part: Part) -> Part:
        """It is closed before whatever was kept earlier."""
        if inspect.iscoroutinefunction(part.close):
            self.push_async_callback(part.close)
        else:
            self.callback(part.close)
        return part


def run_loop(serve: Callable[[Stack], Awaitable[None]]) -> None:
    stack = Stack()

    async def serve_then_close() -> None:
        async with stack:
            await serve(stack)

    with stack.last:
        asyncio.run(serve_then_close())


class Parts(NamedTuple):
    engine: Engine
    dispatcher: Dispatcher
    server: Server
    watcher: Watcher
    chores: Chores


def assemble(stack: Stack, engine: Engine) -> Parts:
    """The run path, with nothing yet that asks for runs."""
    use_pidfds()
    stack.last.callback(engine.ledger.close)
    dispatcher = Dispatcher(engine)
    stack.last.callback(dispatcher.sign_off)
    server = stack.keep(Server(engine.paths.socket))
    stack.push_async_callback(dispatcher.stop)
    awake, chores = stack.keep(StayAwake()), stack.keep(Chores())
    watcher = stack.keep(Watcher(partial(warn, engine)))
    dispatcher.busy.connect(awake.set)
    return Parts(engine, dispatcher, server, watcher, chores)


def carry_on(stack: Stack, parts: Parts) -> Events:
    """Give goals their turns and campaigns their steps, and hear the events that they and tasks wait for."""
    engine = parts.engine
    events = stack.keep(Events(engine, parts.watcher, parts.chores, partial(warn, engine)))
    stack.keep(Goals(engine, parts.dispatcher, events, parts.watcher))
    stack.keep(Campaigns(engine))
    return events


class _Visible(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return visible(super().format(record))


def start_logging(paths: Paths, *, to_terminal: bool) -> None:
    paths.daemon_log.parent.mkdir(exist_ok=True)
    file = logging.handlers.RotatingFileHandler(
        paths.daemon_log, maxBytes=LOG_SIZE, backupCount=3, encoding="utf-8"
    )
    handlers: list[logging.Handler] = [file, logging.StreamHandler()] if to_terminal else [file]
    for handler in handlers:
        handler.setFormatter(_Visible("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(handlers=handlers)
    log.setLevel(logging.INFO)
    logging.raiseExceptions = False  # a full disk would turn each line into a traceback


def forget_the_caller() -> None:
    """This may have been started from a git hook, a run, or a folder that will be deleted."""
    forget_inherited_repository()
    for name in [name for name in os.environ if name.startswith("CRAFT_")]:
        del os.environ[name]
    if "CRAFTD_HOME" in os.environ:
        os.environ["CRAFTD_HOME"] = str(Paths.find().state)
    os.chdir("/")


def warn(engine: Engine, text: str) -> None:
    log.warning("%s", text)
    engine.inbox.alert(text, text)
