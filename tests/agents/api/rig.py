"""Drive craftd's own agent without a daemon, and script an endpoint's raw replies."""

import asyncio
import dataclasses
import json
import subprocess

from craftd.agents.api import driver
from craftd.agents.driver import Turn
from craftd.agents.events import Started
from craftd.core.hooks import Ruling
from craftd.core.settings import Agent
from tests.support.model import stream

SSE = {"content-type": "text/event-stream"}


class Thread:
    """The engine's side of a thread, with no daemon and no sandbox. It is both host and hooks."""

    def __init__(self, folder, url):
        self.cwd, self.memory = folder / "work", folder / "memory"
        self.cwd.mkdir()
        self.agent = Agent(name="local", driver="api", base_url=f"{url}/v1/")
        self.session, self.events, self.hooked = None, [], []
        self.ruling, self.remark = Ruling(), ""

    def turn(self, prompt="Go.", **changes):
        turn = Turn(
            **dict.fromkeys(("repo", "cwd", "temp"), self.cwd),
            **dict.fromkeys(("instructions", "model", "effort"), ""),
            command=(),
            env={},
            secrets={},
            mcp=(),
            hooks=self,
            host=self,
            agent=self.agent,
            memory=self.memory,
            prompt=prompt,
            session=self.session,
        )
        return driver(self.agent).take_turn(dataclasses.replace(turn, **changes))

    def send(self, prompt="Go.", **changes):
        return asyncio.run(self.turn(prompt, **changes))

    def all(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def emit(self, event):
        self.events.append(event)
        if isinstance(event, Started):
            self.session = event.session

    def alive(self):
        pass

    def accept_messages(self, deliver):
        self.deliver = deliver

    async def shell(self, command, stdin, timeout):
        pipes = {"input": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(command, shell=True, cwd=self.cwd, timeout=timeout, **pipes)
        return done.returncode, done.stdout.decode(errors="replace")

    async def before(self, call):
        self.hooked.append(call)
        return self.ruling

    async def after(self, call, response):
        self.hooked.append(call)
        return self.remark


def raw(status, headers, body):
    return {"type": "raw", "raw": (status, headers, body if isinstance(body, str) else json.dumps(body))}


def streams(*chunks):
    return raw(*stream((None, chunk) for chunk in chunks))


def delta(ending=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": ending}]}


def piece(arguments, name=None, id=None, index=0):
    return {"index": index, "id": id, "function": {"name": name, "arguments": arguments}}


def messages(model, index=-1):
    return model.requests[index]["messages"]


def results(model):
    return [message["content"] for message in messages(model) if message["role"] == "tool"]


def assert_calls_are_answered(request):
    waiting = []
    for message in request["messages"]:
        if message["role"] == "tool":
            assert message["tool_call_id"] == waiting.pop(0)
        else:
            assert not waiting
            waiting = [call["id"] for call in message.get("tool_calls", ())]
    assert not waiting
