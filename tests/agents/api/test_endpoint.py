"""craftd's own agent: the ways of real endpoints."""

import asyncio
import json
import socket
import time
from email.utils import formatdate

import pytest
from msgspec.structs import replace

from craftd.agents.api import session
from craftd.agents.api.refusals import refusal
from craftd.agents.events import Called, Finished, Spent
from craftd.core.run import Usage
from tests.agents.api.rig import (
    SSE,
    delta,
    messages,
    piece,
    raw,
    results,
    streams,
)
from tests.support.model import refuses, runs, says

NOW = 1_800_000_000


@pytest.mark.parametrize(
    "pieces",
    [
        [
            piece('{"command":', "Bash", "a"),
            piece("", "Bash", "b", 1),
            piece('"echo 1"}'),
            piece('{"command":"echo 2"}', index=1),
        ],
        [piece('{"command":"echo 1"}', "Bash", "a"), piece('{"command":"echo 2"}', "Bash", "b")],
        [piece({"command": "echo 1"}, "Bash"), piece({"command": "echo 2"}, "Bash", index=1)],
    ],
    ids=["interleaved", "one index", "objects without ids"],
)
def test_streamed_calls_are_put_together(thread, model, pieces):
    model.script(streams(*(delta(tool_calls=[it]) for it in pieces), delta("stop")))

    thread.send()

    assert results(model) == ["1", "2"]
    assert len({call.id for call in thread.all(Called)}) == 2


def test_thoughts_go_back_with_the_call_they_led_to(thread, model):
    block = {"type": "reasoning.text", "index": 0}
    thoughts = [
        delta(reasoning_content=it, reasoning_details=[block | {"text": it}]) for it in ("Let me ", "see.")
    ]
    signed = delta(reasoning_details=[block | {"signature": "s"}])
    model.script(
        streams(*thoughts, signed, delta("tool_calls", tool_calls=[piece('{"command":":"}', "Bash")]))
    )

    thread.send()

    assert messages(model)[2]["reasoning_content"] == "Let me see."
    assert messages(model)[2]["reasoning_details"] == [block | {"text": "Let me see.", "signature": "s"}]


@pytest.mark.parametrize(
    "step",
    [
        raw(200, {}, {"choices": [{"message": {"content": "a\u2028b"}, "finish_reason": "stop"}]}),
        raw(
            200, SSE, ': wait\r\n\r\ndata:{"choices":[{"delta":{"content":"a\u2028b"}}]}\r\n\r\ndata: [DONE]'
        ),
    ],
    ids=["not streamed", "comments and odd line ends"],
)
def test_a_reply_without_usage_is_read_and_estimated(thread, model, step):
    model.script(step)

    assert thread.send() == Finished("a\u2028b")
    [spent] = thread.all(Spent)
    assert spent.estimate and spent.usage.input > spent.usage.output > 0


def test_usage_is_counted_once_with_its_cache_and_cost(thread, model):
    details = {"cached_tokens": 700, "cache_write_tokens": 200}
    usage = {"prompt_tokens": 1000, "completion_tokens": 9, "prompt_tokens_details": details, "cost": 0.25}
    early = delta(content="Hi") | {"usage": usage | {"completion_tokens": 1}}
    model.script(streams(early, delta("stop") | {"usage": usage}, {"choices": [], "usage": None}))

    thread.send()

    assert thread.all(Spent) == [Spent(Usage(100, 9, 200, 700, 0.25))]


def test_a_slow_reply_shows_signs_of_life(thread):
    async def converse():
        alive = asyncio.Event()
        thread.alive = alive.set

        async def trickle(reader, writer):
            await reader.readuntil(b'"include_usage"')
            head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n"
            for part in (head, ": thinking\n", "data: ", json.dumps(delta("stop", content="Hi"))):
                alive.clear()
                writer.write(part.encode())
                await alive.wait()
            writer.close()

        async with await asyncio.start_server(trickle, "127.0.0.1", 0) as server:
            thread.agent = replace(
                thread.agent, base_url=f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            )
            return await asyncio.wait_for(thread.turn(), 30)

    assert asyncio.run(converse()) == Finished("Hi")


def test_a_reply_cut_off_runs_nothing_and_is_continued(thread, model):
    call = piece('{"command": "touch x"}', "Bash")
    model.script(streams(delta("length", content="First, ", tool_calls=[call])), says("second."))

    assert thread.send() == Finished("First, second.")
    assert "cut off" in messages(model)[-1]["content"]
    assert not (thread.cwd / "x").exists()


@pytest.mark.parametrize(
    ("step", "requests"), [(streams(delta("length", content="la")), 3), (runs(":"), 5)], ids=["text", "calls"]
)
def test_a_model_that_never_finishes_fails(thread, model, monkeypatch, step, requests):
    monkeypatch.setattr(session, "MAX_STEPS", 5)
    model.script(*[step] * 10)

    assert (thread.send().fault, len(model.requests)) == ("error", requests)


@pytest.mark.parametrize(
    ("step", "fault", "said"),
    [
        (refuses("fault"), "passing", "500: A scripted refusal"),
        (raw(502, {}, "<h1>Bad Gateway</h1>"), "passing", "Bad Gateway"),
        (raw(404, {}, {"error": "model not found"}), "error", "404: model not found"),
        (raw(403, {}, {"error": {"message": "flagged"}}), "error", "flagged"),
        (raw(402, {}, {"error": {"message": "No credits"}}), "limit", "No credits"),
        (raw(429, {"retry-after": 0}, {"error": {"code": "insufficient_quota"}}), "limit", "quota"),
        (raw(200, {}, {"error": {"code": 401, "message": "Who?"}}), "login", "Who?"),
        (streams(delta(content="Half"), {"error": {"code": 429, "message": "Slow"}}), "limit", "Slow"),
        (streams(delta("error") | {"error": {"code": "server_error", "message": "Lost"}}), "passing", "Lost"),
        (raw(200, SSE, 'error: {"code":400,"message":"Bad"}'), "error", "Bad"),
        (streams(delta(content="Half")), "passing", "broke off"),
        (streams(delta("content_filter")), "error", "content filter"),
        (streams({"choices": [7]}), "passing", "not a chat completion"),
        (raw(200, {}, "<html>"), "passing", "not a chat completion"),
        (says("A 429 means insufficient_quota, or a context length error."), None, "A 429"),
    ],
)
def test_what_a_failure_means(thread, model, step, fault, said):
    model.script(step)

    finished = thread.send()

    assert (finished.fault, finished.resets_at, len(model.requests)) == (fault, None, 1)
    assert said in finished.text


def test_a_server_that_is_down_is_a_passing_fault(thread):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        thread.agent = replace(thread.agent, base_url=f"http://127.0.0.1:{deaf.getsockname()[1]}")

        assert thread.send().fault == "passing"


@pytest.mark.parametrize(
    ("headers", "echoed", "wait"),
    [
        ({"retry-after": "90"}, {}, 90),
        ({"retry-after": formatdate(NOW + 90, usegmt=True)}, {}, 90),
        ({"x-ratelimit-reset-tokens": "6m0.5s", "x-ratelimit-reset-requests": "9h"}, {}, 360.5),
        ({"x-ratelimit-remaining-requests": "0", "x-ratelimit-reset-requests": "1h500ms"}, {}, 3600.5),
        ({"x-ratelimit-reset": str(NOW + 90)}, {}, 90),
        ({}, {"X-RateLimit-Reset": str((NOW + 90) * 1000)}, 90),
        ({"retry-after": "soon"}, {}, None),
        ({"retry-after": "999999999"}, {}, None),
    ],
)
def test_when_a_limit_resets(headers, echoed, wait):
    finished = refusal(429, headers, json.dumps({"error": {"metadata": {"headers": echoed}}}), NOW).finished

    assert (finished.fault, finished.resets_at) == ("limit", wait and NOW + wait)


def test_a_short_limit_is_waited_out_but_not_for_ever(thread, model):
    busy = raw(429, {"retry-after": "0.05"}, {})
    model.script(busy, busy, says("Through."), *[busy] * 10)
    began = time.monotonic()

    assert thread.send() == Finished("Through.")
    assert time.monotonic() - began >= 0.09
    assert (thread.send().fault, len(model.requests)) == ("limit", 8)
