"""A thread on the scripted model, which may also give raw replies."""

import pytest

from tests.agents.api.rig import Thread
from tests.support.model import chat


@pytest.fixture(autouse=True)
def raw_replies(monkeypatch):
    scripted = chat.reply
    monkeypatch.setattr(chat, "reply", lambda step, *rest: step.get("raw") or scripted(step, *rest))


@pytest.fixture
def thread(tmp_path, model):
    return Thread(tmp_path, model.url)
