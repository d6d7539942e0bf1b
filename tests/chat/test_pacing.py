"""A bot keeps within its service's rates."""

import asyncio
import contextlib
from types import SimpleNamespace

import pytest

from craftd.config.connections.bot import Bot
from craftd.core.settings import Settings
from craftd.gateways import telegram as gateway
from craftd.gateways.chat.transport import Outgoing
from craftd.gateways.chat.web import Web
from craftd.gateways.discord import Discord
from craftd.gateways.notifications.channel import Unreachable
from tests.support.chat import ANN, BOB, TOKEN, discord, telegram

NEWS = Outgoing("1", "News", False)


def web_to(service):
    site = SimpleNamespace(engine=SimpleNamespace(profile=SimpleNamespace(settings=Settings())))
    link = SimpleNamespace(name=service.name, site=site, secret=lambda _: TOKEN)
    return contextlib.aclosing(Web(link, Bot(token="TOKEN", api_url=service.url)))


def test_a_telegram_chat_gets_a_burst_and_then_one_message_a_second(monkeypatch):
    now, times = [1000.0], []

    async def sleep(seconds):
        now[0] += max(seconds, 0)

    async def send(service):
        async with web_to(service) as web:
            bot = gateway.Telegram(web)
            for user in [ANN] * 13 + [BOB]:
                await bot.send(user, NEWS)
                times.append(now[0] - 1000)

    monkeypatch.setattr(gateway, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(gateway, "asyncio", SimpleNamespace(sleep=sleep))
    with telegram.Telegram() as service:
        asyncio.run(send(service))
    assert times == [0] * 10 + [1, 2, 3, 3]


@pytest.mark.parametrize(("everywhere", "reached"), [(True, []), (False, [BOB])])
def test_discords_global_limit_holds_all_chats_and_a_chats_limit_only_that_one(everywhere, reached):
    async def send(service):
        async with web_to(service) as web:
            bot = Discord(web)
            for user in (ANN, ANN, BOB):
                with contextlib.suppress(Unreachable):
                    await bot.send(user, NEWS)

    with discord.Discord() as service:
        answers = [(429, {"message": "Slow down", "retry_after": 3600.0, "global": everywhere})]
        service.scripted_refusal = lambda: answers.pop() if answers else None
        asyncio.run(send(service))
    assert [it.user for it in service.sent] == reached
