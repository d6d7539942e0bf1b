"""Chat, whatever the service. A service brings a `Transport`, and this keeps it connected."""

import asyncio
import contextlib
import time
from collections.abc import Callable

from craftd.config.connections.bot import Bot as Settings
from craftd.gateways.chat.bot import Bot
from craftd.gateways.chat.transport import Barred, Transport
from craftd.gateways.chat.web import Web, patience
from craftd.gateways.connections import Link
from craftd.gateways.notifications.channel import Refused, Unreachable


async def converse(link: Link, settings: Settings, transport_over: Callable[[Web], Transport]) -> None:
    async with contextlib.aclosing(Web(link, settings)) as web:
        transport = transport_over(web)
        try:
            async with contextlib.aclosing(Bot(link, transport)) as bot:
                await _stay_connected(link, transport, bot)
        except Barred as why:
            link.report("failed", str(why))
    await asyncio.Event().wait()  # a new token or config starts it again, and the news is kept till then


async def _stay_connected(link: Link, transport: Transport, bot: Bot) -> None:
    def connected(name: str) -> None:
        if link.state != "connected":
            link.report("connected", f"as {name}")
            bot.reconnected()

    # At most two minutes by default, which stays under Discord's 1,000 new sessions a day.
    delay = link.site.engine.profile.settings.retry_delay
    first, longest, wait = delay / 6, delay * 4, 0.0
    while True:
        began = time.time()
        try:
            await transport.listen(bot, connected)
        except Barred:
            raise
        except (Unreachable, Refused) as why:
            link.report("degraded", str(why))
        was_steady = time.time() - began > longest
        wait = 0 if was_steady else min(max(wait * 2, first), longest)
        await _rest(link, wait)


async def _rest(link: Link, seconds: float) -> None:
    """Less, if the network comes back."""
    online = asyncio.Event()
    with contextlib.ExitStack() as stack, contextlib.suppress(TimeoutError):
        stack.callback(link.site.engine.back_online.connect(online.set))
        async with patience(seconds):
            await online.wait()
