"""A lost connection shows in `status`, and comes back."""

import asyncio
import sys
import time

import pytest

from craftd.config.secrets import write_secrets
from craftd.gateways.chat import web
from tests.chat.waiting import connection, delivery, log
from tests.support.basics import until
from tests.support.chat import ANN, TOKEN
from tests.support.daemon import task

# The daemon, with less patience for an answer.
HASTY = """\
import craftd.daemon, craftd.gateways.chat.web as web, craftd.gateways.telegram as telegram
web.TIMEOUT, telegram.POLL = 2, 1
craftd.daemon.main()"""


def test_polling_is_degraded_through_a_conflict_or_a_dead_socket_and_then_resumes(craftd, telegram):
    craftd.launcher = [sys.executable, "-c", HASTY]
    craftd.project(job=task(run="echo '<b> **news**'"))
    assert connection(craftd)["detail"] == "as @shop_bot"
    for trouble, polls, words in [
        (409, 5, "Another program"),
        ("drop", 2, "failed"),
        ("silence", 1, "in time"),
    ]:
        telegram.troubled = 0
        telegram.upset(trouble)
        until(lambda polls=polls: telegram.troubled >= polls)
        until(lambda words=words: words in connection(craftd, "degraded")["detail"])
        assert TOKEN not in connection(craftd, "degraded")["detail"]
        telegram.write(ANN, "/tasks")
        telegram.upset(None)
        telegram.next("shop/job ready")
        connection(craftd)

    until(lambda: not telegram.updates and telegram.offset is None)
    telegram.go_quiet_for_a_week()
    telegram.takes_markup = False
    assert telegram.ask("/run job", "news").raw == "shop/job succeeded\n<b> news"

    write_secrets(craftd.home, {"TELEGRAM_BOT_TOKEN": "4242:revoked-token"})
    assert "Telegram refuses the token" in connection(craftd, "failed")["detail"]
    craftd.run("job")
    write_secrets(craftd.home, {"TELEGRAM_BOT_TOKEN": TOKEN})
    telegram.next("news")


def test_the_gateway_resumes_or_starts_anew_and_misses_no_message(craftd, discord):
    discord.sessions_left = 0
    craftd.project(job=task(run="echo news"))
    assert "rate limit" in connection(craftd, "degraded")["detail"]
    discord.sessions_left = 1000
    connection(craftd)
    discord.last_allowed = True
    discord.ask("/nothing0", "no /nothing0")
    discord.tell(1)
    until(lambda: discord.beats)

    losses = [
        (lambda: discord.tell(7), "resume"),
        (lambda: discord.hang_up(4000), "resume"),
        (lambda: discord.tell(9, True), "resume"),
        (lambda: discord.tell(9, False), "identify"),
        (lambda: discord.hang_up(4009, ends_session=True), "identify"),
        (lambda: discord.hang_up(1001, ends_session=True), "identify"),
    ]
    for number, (lose, opening) in enumerate(losses, 1):
        lose()
        discord.ask(f"/nothing{number}", f"no /nothing{number}")
        until(lambda number=number: len(discord.openings) > number)
        assert discord.openings[number:] == [opening]
        connection(craftd)
    craftd.stop()
    discord.write(ANN, "/tasks")
    discord.loses_confirmation = True
    craftd.start()
    discord.next("shop/job ready")
    discord.ask("/goals", "no goals")
    assert len(discord.sent) == len(losses) + 3

    discord.next_is_dead, opened = True, len(discord.openings)
    discord.hang_up(4000)
    until(lambda: len(discord.openings) == opened + 2)
    assert discord.openings[opened:] == ["resume"] * 2
    assert "discord is degraded: Discord did not answer a heartbeat" in log(craftd)
    assert 1000 not in discord.closes
    connection(craftd)

    discord.hang_up(4014)
    assert "for good, with code 4014" in connection(craftd, "failed")["detail"]
    opened = len(discord.openings)
    craftd.run("job")
    assert (delivery(craftd)["reason"], len(discord.openings)) == ("it is not connected", opened)


def test_a_wait_for_an_answer_ends_when_the_machine_wakes_past_it(monkeypatch):
    rings, now = [], time.time()

    class Alarm(web.Alarm):
        def __init__(self, ring):
            super().__init__(ring)
            rings.append(ring)

    async def sleep_through():
        async with web.patience(3600):
            monkeypatch.setattr(time, "time", lambda: now + 7200)  # asyncio's own clock stood still
            rings[0]()
            await asyncio.Event().wait()

    monkeypatch.setattr(web, "Alarm", Alarm)
    with pytest.raises(TimeoutError):
        asyncio.run(sleep_through())
