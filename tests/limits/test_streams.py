"""Damage each agent's stream: what comes out is sound or refused, and no damage refunds a budget."""

import contextlib
import copy
import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from craftd.agents.acp.gemini import Gemini
from craftd.agents.acp.program import Program
from craftd.agents.acp.updates import Updates
from craftd.agents.api.reply import Reply
from craftd.agents.claude import translate as claude
from craftd.agents.codex import translate as codex
from craftd.agents.events import Said, Spent, checked
from craftd.agents.lines import Lines
from craftd.agents.stdio import MALFORMED
from craftd.core.errors import CraftError

COUNTS = {"inputTokens": 9, "outputTokens": 2, "cachedInputTokens": 1}
TEXT = {"type": "text", "text": "Hi"}
COMMAND = {"type": "commandExecution", "id": "a", "command": "sh -c ls", "aggregatedOutput": "f"}
OWN = {"threadId": "t", "turnId": "u"}
CLAUDE = [
    {"type": "system", "subtype": "init", "session_id": "s", "model": "m"},
    {"type": "stream_event", "event": {"type": "message_start", "message": {"usage": {"input_tokens": 9}}}},
    {
        "type": "assistant",
        "message": {"content": [TEXT, {"type": "tool_use", "id": "a", "name": "Bash", "input": {}}]},
    },
    {
        "type": "user",
        "message": {"content": [{"type": "tool_result", "tool_use_id": "a", "content": [TEXT]}]},
    },
    {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 5}},
    {
        "type": "result",
        "result": "No",
        "api_error_status": 429,
        "modelUsage": {"m": COUNTS | {"costUSD": 0.1}},
    },
]
CODEX = [
    ["turn/started", OWN | {"turn": {"id": "u"}}],
    ["item/started", OWN | {"item": COMMAND}],
    ["item/completed", OWN | {"item": COMMAND}],
    ["item/completed", OWN | {"item": {"type": "agentMessage", "text": "Hi"}}],
    ["thread/tokenUsage/updated", OWN | {"tokenUsage": {"total": COUNTS, "last": COUNTS}}],
    ["account/rateLimits/updated", {"rateLimits": {"primary": {"usedPercent": 100, "resetsAt": 5}}}],
    [
        "turn/completed",
        OWN
        | {"turn": {"status": "failed", "error": {"message": "No", "codexErrorInfo": "usageLimitExceeded"}}},
    ],
]
ACP = [
    {"sessionUpdate": "agent_message_chunk", "content": TEXT},
    {"sessionUpdate": "tool_call", "toolCallId": "a", "title": "ls", "kind": "execute", "rawInput": {}},
    {
        "sessionUpdate": "tool_call_update",
        "toolCallId": "a",
        "status": "completed",
        "content": [{"type": "content", "content": TEXT}],
    },
    {"sessionUpdate": "usage_update", "used": 5},
    COUNTS | {"totalTokens": 11},
]
API = [
    {
        "choices": [
            {
                "delta": {
                    "content": "Hi",
                    "reasoning": "Hm",
                    "reasoning_details": [{"type": "reasoning.text", "text": "Hm"}],
                }
            }
        ]
    },
    {
        "choices": [
            {
                "delta": {
                    "tool_calls": [{"index": 0, "id": "a", "function": {"name": "Bash", "arguments": "{}"}}]
                }
            }
        ]
    },
    {
        "choices": [{"finish_reason": "stop"}],
        "usage": {"prompt_tokens": 9, "completion_tokens": 2, "cost": 0.1},
    },
]
ODD = st.sampled_from(
    [None, True, -5, 0.5, 10**30, float("inf"), float("nan"), "", "9", "\ud800", [], [1], {}, {"a": 1}]
)


def each(messages, take):
    for message in messages:
        with contextlib.suppress(msgspec.DecodeError, *MALFORMED):
            take(message)


def from_claude(messages, events):
    translator = claude.Translator()
    each(messages, lambda it: events.extend(translator.translate(it)))


def from_codex(messages, events):
    translator = codex.Translator()
    translator.thread = "t"
    each(messages, lambda it: events.extend(translator.translate(*it)))


def from_acp(messages, events):
    for program in (Program, Gemini):
        updates = Updates(program(None, None), events.append)
        each(messages[:-1], updates.take)
        each(messages[-1:], updates.close)


def from_api(messages, events):
    reply = Reply()
    each(messages, lambda it: reply.take(msgspec.json.decode(json.dumps(it))))
    events += [Said(reply.text), *filter(None, [reply.spent({})])]
    json.dumps(reply.message())


def places(value):
    for key in (
        list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    ):
        yield value, key
        yield from places(value[key])


STREAMS = {
    "claude": (from_claude, CLAUDE),
    "codex": (from_codex, CODEX),
    "acp": (from_acp, ACP),
    "api": (from_api, API),
}


@pytest.mark.parametrize("name", STREAMS)
def test_a_whole_stream_passes_the_check_unchanged(name):
    translate, messages = STREAMS[name]
    translate(messages, events := [])

    assert list(map(checked, events)) == events
    assert Said("Hi") in events
    assert any(isinstance(it, Spent) and it.usage.tokens for it in events)


@pytest.mark.parametrize("name", STREAMS)
@given(st.lists(st.tuples(st.integers(0, 99), ODD), min_size=1, max_size=4))
def test_a_damaged_stream_gives_events_that_can_be_stored(name, damage):
    translate, messages = STREAMS[name][0], json.loads(json.dumps(STREAMS[name][1]))
    for number, value in damage:
        owner, key = (found := list(places(messages)))[number % len(found)]
        owner[key] = copy.deepcopy(value)

    translate(messages, events := [])

    for event in events:
        with contextlib.suppress(CraftError):
            msgspec.json.encode(event := checked(event))
            assert not isinstance(event, Spent) or 0 <= event.usage.tokens < 2**63


@given(st.lists(st.lists(st.sampled_from([b"\n", b"a", b"\r"])).map(b"".join)))
def test_lines_do_not_depend_on_how_the_stream_is_cut(chunks):
    stream = Lines()
    assert [line for chunk in chunks for line in stream.feed(chunk)] == b"".join(chunks).split(b"\n")[:-1]
