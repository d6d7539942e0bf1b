"""Chat, whatever the service. A service brings a `Transport`, and this keeps it connected."""

import asyncio
import contextlib
import time
from collections.abc import Callable

from craftd.config.connections.bot import Bot as Settings
from craftd.core.backoff import backoff
from craftd.gateways.chat.bot import Bot
from craftd.gateways.chat.transport import Barred, Transport
from craftd.gateways.chat.web import Web
from craftd.gateways.connections import Link
from craftd.gateways.notifications.channel import Refused, Unreachable
from craftd.system.waker import Waker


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
    settings, failures = link.site.engine.profile.settings, 0
    longest = settings.retry_delay * 4
    while True:
        began = time.time()
        try:
            await transport.listen(bot, connected)
        except Barred:
            raise
        except (Unreachable, Refused) as why:
            link.report("degraded", str(why))
        if time.time() - began > longest:  # it was steady
            failures = 0
            continue
        with contextlib.closing(Waker(link.site.engine.back_online)) as waker:
            await waker.sleep(until=time.time() + backoff(settings.reconnect_delay, failures, longest))
        failures += 1
