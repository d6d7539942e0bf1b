"""The macOS channel, against a stand-in for osascript."""

import asyncio

import pytest

from craftd.engine.job import Engine
from craftd.gateways.notifications.channel import Message, Refused
from craftd.gateways.notifications.courier import Courier
from craftd.gateways.notifications.osascript import SCRIPT, Osascript
from craftd.system.paths import Paths
from tests.support.desktop import eventually


def test_the_text_is_passed_as_arguments_and_a_failure_is_tried_again(craftd, stand_in, tmp_path):
    once = f"test -e {tmp_path}/tried || {{ touch {tmp_path}/tried; exit 1; }}"
    stand_in("osascript", f'{once}\nprintf "%s\\0" "$@" >> {tmp_path}/arguments')
    text = 'say "hi" & $(more) \\\nsecond line'

    async def deliver():
        engine = Engine.open(Paths.under(craftd.home))
        engine.inbox.outbox.keep_for(["desktop"])
        courier = Courier(engine, Osascript())
        engine.inbox.alert("key", text + "\0", task="-e")
        courier.start()
        await eventually(lambda: not engine.inbox.outbox.undelivered("desktop"))
        await courier.close()
        engine.ledger.close()

    asyncio.run(deliver())
    *arguments, _ = (tmp_path / "arguments").read_text().split("\0")
    assert arguments == ["-e", SCRIPT[0], "-e", SCRIPT[1], "-e", SCRIPT[2], "craftd", "-e needs you", text]


def test_a_missing_osascript_is_not_tried_again(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Refused, match="could not be started") as refusal:
        asyncio.run(Osascript().send(Message("id", "key", "title", "body", ())))
    assert refusal.value.for_good
