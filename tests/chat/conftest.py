import pytest

from craftd.config.secrets import write_secrets
from tests.support.chat import ANN, TOKEN
from tests.support.chat.discord import Discord
from tests.support.chat.telegram import Telegram


def _set_up(craftd, kind):
    with kind() as service:
        write_secrets(craftd.home, {f"{service.name.upper()}_BOT_TOKEN": TOKEN})
        craftd.configure(**{service.name: {"api_url": service.url, "users": [ANN]}})
        yield service
        craftd.stop()
        kept = [it for it in craftd.home.rglob("*") if it.is_file() and it.name != "secrets"]
        assert not [it for it in kept if TOKEN.encode() in it.read_bytes()]
        assert not [it for it in service.sent if TOKEN in it.text]


@pytest.fixture
def telegram(craftd):
    yield from _set_up(craftd, Telegram)


@pytest.fixture
def discord(craftd):
    yield from _set_up(craftd, Discord)


@pytest.fixture(params=["telegram", "discord"])
def chat(request):
    return request.getfixturevalue(request.param)
