"""Who gets through."""

import json
import os
import re
import subprocess
import sys

import pytest

from craftd.config.user import load_settings
from craftd.core.errors import CraftError
from craftd.gateways.chat.strangers import LOGGED
from tests.chat.waiting import connection, delivery, log, settled
from tests.support.basics import until
from tests.support.chat import ANN, BOB, EVE
from tests.support.daemon import task


def test_an_empty_list_admits_no_one_and_a_code_confirmed_on_the_machine_admits_one(craftd, chat):
    craftd.configure(**{chat.name: {"api_url": chat.url}})
    craftd.project(job=task(run="exit 1"))
    connection(craftd)
    chat.write(ANN, "/run job")
    until(lambda: f"Ignored a message from {chat.name} user {ANN}" in log(craftd))

    expired = craftd.call("chat.invite", seconds=0)["code"]
    chat.write(EVE, f"/pair {expired}")
    until(lambda: f"user {EVE}" in log(craftd))
    with pytest.raises(CraftError, match="expired"):
        craftd.call("chat.confirm", code=expired)

    command, pipe = [sys.executable, "-m", "craftd", "chat", "pair"], subprocess.PIPE
    with subprocess.Popen(
        command, env=os.environ | craftd.env, stdin=pipe, stdout=pipe, text=True
    ) as pairing:
        code = next(it for line in pairing.stdout if (it := re.search(r"/pair (\w+)", line)))[1]
        chat.write(EVE, "/pair AAAAAAAA")
        assert chat.ask(f"/pair {code.lower()}", "confirm it on the machine").user == ANN
        chat.write(EVE, f"/pair {code}")
        chat.write(ANN, "/run job")
        until(lambda: log(craftd).count(f"user {ANN}") == 2)
        assert f"Paired {chat.name} user {ANN}" in pairing.communicate("y\n")[0]
    chat.next("You are paired")
    assert not craftd.runs()

    craftd.stop()
    chat.write(ANN, "/run job")
    craftd.start()
    failure = chat.next("shop/job failed")
    settled(craftd)
    chat.press(EVE, failure, "Retry")
    chat.write(EVE, "/run@shop_bot job", group=True)
    for _ in range(LOGGED):
        chat.write(EVE, "/run job")
    chat.ask("/status", "Lately")
    assert f"Ignored a button press from {chat.name} user {EVE}" in log(craftd)
    assert log(craftd).rpartition("started as process")[2].count("Ignored") == LOGGED
    assert (len(craftd.runs()), {it.user for it in chat.sent}, chat.acknowledged) == (1, {ANN}, [])


def test_a_removed_user_is_shut_out_and_what_waited_for_them_is_dropped(craftd, telegram):
    craftd.project(job=task(run="echo news"))
    code = craftd.call("chat.invite")["code"]
    telegram.ask(f"/start {code}", user=BOB)
    craftd.call("chat.confirm", code=code)
    telegram.next("You are paired")
    assert re.search(rf"{ANN} +in config.toml\ntelegram +{BOB} .* Ann \(@ann\)", craftd.cli("chat", "list"))
    with pytest.raises(CraftError, match=r"config\.toml lists"):
        craftd.call("chat.remove", user=str(ANN))

    secrets = craftd.home / "secrets"
    secrets.rename(craftd.folder / "secrets")
    craftd.restart()
    assert "craftd secret set TELEGRAM_BOT_TOKEN" in connection(craftd, "failed")["detail"]
    craftd.run("job")
    assert [delivery(craftd, it)["reason"] for it in (ANN, BOB)] == ["it is not connected"] * 2
    assert json.loads(craftd.cli("chat", "remove", BOB, "--json"))["user"] == str(BOB)
    (craftd.folder / "secrets").rename(secrets)
    assert telegram.next("news").user == ANN
    telegram.write(BOB, "/run job")
    telegram.write(ANN, "/run job", group=True)  # perhaps meant for another bot
    telegram.ask("/run job", "only text that you write yourself", forward_origin={"type": "user"})
    assert telegram.ask("/status@shop_bot", "Lately", group=True).user == ANN
    assert (len(craftd.runs()), [it.user for it in telegram.sent].count(BOB)) == (1, 2)

    telegram.refusing = 502
    craftd.run("job")
    (craftd.home / "config.toml").write_text("")  # as an editor does while it saves
    until(lambda: not delivery(craftd))
    craftd.configure()
    assert delivery(craftd)["pending"] + delivery(craftd)["failed"]
    del craftd.settings["telegram"]
    craftd.configure()
    craftd.restart()
    with craftd.ledger() as ledger:
        assert ledger.notifications.shelves() == {"desktop"}


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ('users = ["@ann"]', "not a user's numeric id"),
        ('users = "*"', "not a user's numeric id"),
        ("users = [-1001]", "not a user's numeric id"),
        ("allowlist = [1]", "Did you mean `users`"),
        ('token = "4242:abc"', "a secret's name, not its value"),
        ('api_url = "http://example.com"', "only sent over https"),
    ],
)
def test_a_doubtful_table_opens_nothing(tmp_path, line, complaint):
    (tmp_path / "config.toml").write_text(f"[telegram]\n{line}\n")
    settings, [problem] = load_settings(tmp_path / "config.toml")
    assert (settings.connections, problem.line) == ({}, 2)
    assert complaint in problem.message and "4242" not in problem.message
