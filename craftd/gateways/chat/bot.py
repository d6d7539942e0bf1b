"""Who gets through, and that each thing they send is acted on once."""

import asyncio
import logging
import time

from msgspec import structs

from craftd.core.chat import Mark, Post
from craftd.core.errors import CraftError
from craftd.core.notification import Button
from craftd.core.text import head, plain
from craftd.gateways.chat.commands import Answer, Commands, can_be_late
from craftd.gateways.chat.line import Line
from craftd.gateways.chat.reports import HELP
from craftd.gateways.chat.strangers import Strangers
from craftd.gateways.chat.transport import Incoming, Transport, if_possible
from craftd.gateways.connections import Link
from craftd.gateways.notifications.audience import members
from craftd.gateways.notifications.wording import one_by_one

log = logging.getLogger(__name__)

STALE = 600  # seconds
REMEMBERED = 1_000  # of each member's messages
TIME_TO_FINISH = 10  # seconds, for a command that is under way when the connection closes
CUT_SHORT = "craftd stopped while it acted on that. See /status, and send it again if need be."


class Bot:
    def __init__(self, link: Link, transport: Transport) -> None:
        self._link = link
        self._engine = link.site.engine
        self._transport = transport
        self._commands = Commands(link)
        self._strangers = Strangers(link, transport)
        self._lines: dict[int, tuple[Line, asyncio.Task[None]]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._regroup(greet=False)
        self._unfollow = self._engine.inbox.outbox.regrouped.connect(self._regroup)

    async def aclose(self) -> None:
        self._unfollow()
        for _, task in self._lines.values():
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def reconnected(self) -> None:
        for line, _ in self._lines.values():
            line.appeared.emit()

    def heard_until(self) -> dict[int, float]:
        marks = self._engine.ledger.marks
        times = {
            user: max([member.paired or 0, *(it.at for it in marks.latest(1, self._shelf(user)))])
            for user, member in members(self._engine, self._link.name).items()
        }
        return {user: at for user, at in times.items() if at}

    async def hear(self, incoming: Incoming) -> None:
        if incoming.user not in members(self._engine, self._link.name):
            return await self._strangers.hear(incoming)
        if incoming.button is not None:
            await if_possible(self._transport.acknowledge(incoming.receipt))
        acting = asyncio.create_task(self._once(incoming))
        try:
            return await asyncio.shield(acting)
        except asyncio.CancelledError:
            await asyncio.wait([acting], timeout=TIME_TO_FINISH)
            raise

    async def _once(self, it: Incoming) -> None:
        """It is marked first: a kill may lose a command, and then says so, but never repeats one."""
        if it.user not in self._lines:
            return
        ledger, (line, _) = self._engine.ledger, self._lines[it.user]
        earlier = ledger.marks.get((self._shelf(it.user), it.id))
        if earlier and earlier.done:
            return
        mark = Mark(self._shelf(it.user), it.id, it.sent, done=False)
        with ledger.transaction(durable=True):
            ledger.marks.put(mark)
            ledger.marks.trim(REMEMBERED, mark.shelf)
        answer = Answer(CUT_SHORT) if earlier else await self._answer(line, it)
        ledger.marks.put(structs.replace(mark, done=True))
        line.answer(*answer)

    async def _answer(self, line: Line, it: Incoming) -> Answer:
        post, text, late = line.post(it.post), plain(it.text).strip(), time.time() - it.sent
        try:
            if it.button is not None:
                return await self._press(line, post, it.button, late)
            if late > STALE and not can_be_late(text, post):
                return _ask_again(text, post, late)
            return await self._commands.obey(text, post)
        except (CraftError, OSError) as error:
            return Answer(str(error))
        except Exception:  # it must not cost the connection
            log.exception("A chat command met a bug")
            return Answer("craftd met a bug. See `craftd logs`.")

    async def _press(self, line: Line, post: Post | None, number: str, late: float) -> Answer:
        button = {str(n): it for n, it in enumerate(post.buttons if post else ())}.get(number)
        if not post or not button:
            raise CraftError("That button has been used, or is out of date.")
        if late > STALE and button.act != "answer":
            raise CraftError(f"{_too_late(late)}. Press {button.label} again if you still want it.")
        line.disarm(post)
        if button.act == "confirm":
            return await self._commands.obey(button.text, post)
        return await self._commands.press(button)

    def _regroup(self, *, greet: bool = True) -> None:
        wanted = members(self._engine, self._link.name)
        for user in self._lines.keys() - wanted.keys():
            self._lines.pop(user)[1].cancel()
        for user in wanted.keys() - self._lines.keys():
            line = Line(self._engine, self._transport, wanted[user])
            task = asyncio.create_task(self._keep(line))
            self._lines[user] = line, task
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
            if greet and wanted[user].paired:
                line.answer(*Answer(f"You are paired.\n\n{HELP}"))

    async def _keep(self, line: Line) -> None:
        async with self._link.site.notifications.carrying(line, one_by_one):
            await line.run_errands()

    def _shelf(self, user: int) -> str:
        return f"from {self._link.name}:{user}"


def _ask_again(text: str, post: Post | None, late: float) -> Answer:
    """What was wanted before the machine slept may not be wanted now."""
    button = Button("Do it now", "confirm", text=text)
    return Answer(
        f"{_too_late(late)}:\n{head(text, 300)}",
        structs.replace(post or Post(), key="", deadline=None, buttons=(button,)),
    )


def _too_late(late: float) -> str:
    age = f"{late / 3600:.0f} hours" if late >= 7200 else f"{late / 60:.0f} minutes"
    return f"This took {age} to reach craftd, so nothing was done"
