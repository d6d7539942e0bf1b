"""craftd's own agent: its history, and staying inside the model's window."""

import asyncio
import itertools
import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from craftd.agents.api.refusals import TooLong, refusal
from craftd.agents.api.sizes import tokens
from craftd.agents.events import Finished
from craftd.core.hooks import Ruling
from tests.agents.api.rig import (
    assert_calls_are_answered,
    delta,
    messages,
    piece,
    raw,
    results,
    streams,
)
from tests.support.model import runs, says, writes

TOO_LONG = {"code": 400, "type": "exceed_context_size_error", "message": "exceeds the available context size"}


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (400, TOO_LONG),
        (400, {"code": "context_length_exceeded"}),
        (400, {"message": "This endpoint's maximum context length is 8192 tokens."}),
        (429, {"message": "Request too large for the model on tokens per min (TPM)"}),
        (200, {"message": "prompt is too long"}),
        (413, {}),
    ],
)
def test_the_ways_to_say_too_long(status, error):
    assert isinstance(refusal(status, {}, json.dumps({"error": error}), 0), TooLong)


def test_a_long_thread_stays_in_the_window_keeps_its_task_and_suits_a_cache(thread, model):
    thread.agent = replace(thread.agent, context_window=8000)
    thread.send("The first task.")
    model.script(*(runs(f"seq 200; echo step {n}.") for n in range(80)), says("Done."))

    assert thread.send("The second task.") == Finished("Done.")
    for n, request in enumerate(model.requests[2:]):
        assert tokens(request) < 8000 * 0.85
        assert all(text in json.dumps(request) for text in ("The first task.", "The second task."))
        assert request["messages"][-1]["content"].endswith(f"199\n200\nstep {n}.")
        assert_calls_are_answered(request)
    sent = [request["messages"] for request in model.requests]
    rewrites = sum(after[: len(before)] != before for before, after in itertools.pairwise(sent))
    assert 0 < rewrites <= 10
    assert "You called Bash" in messages(model)[1]["content"]


def test_one_step_larger_than_the_window_does_not_wedge_the_thread(thread, model):
    thread.agent = replace(thread.agent, context_window=4000)
    model.script(writes("big", "x" * 50_000), says("Done."))

    assert thread.send() == Finished("Done.")
    assert tokens(model.requests[-1]) < 4000
    assert "You called Write" in model.heard()


def test_it_compacts_when_the_server_finds_it_too_long(thread, model):
    model.script(*[runs("seq 2000")] * 4, raw(400, {}, {"error": TOO_LONG}), says("Done."))

    assert thread.send("The task.") == Finished("Done.")
    assert tokens(model.requests[-1]) < tokens(model.requests[-2]) / 2
    assert "The task." in model.heard()


def test_a_prompt_that_can_never_fit_fails_at_once(thread, model):
    model.script(raw(400, {}, {"error": TOO_LONG}))

    finished = thread.send("word " * 10_000)

    assert (finished.fault, "does not fit" in finished.text, len(model.requests)) == ("error", True, 1)
    assert thread.send("Shorter.").fault is None
    assert "word word" not in model.heard()


def test_the_calls_of_an_interrupted_turn_get_results(thread, model):
    async def interrupt(call):
        if call.id == "b":
            raise asyncio.CancelledError
        return Ruling()

    thread.before = interrupt
    calls = [piece('{"command":"echo ran"}', "Bash", name, n) for n, name in enumerate("abc")]
    model.script(streams(delta("tool_calls", tool_calls=calls)), says("Done."))
    with pytest.raises(asyncio.CancelledError):
        thread.send()

    assert thread.send("Go on.") == Finished("Done.")
    assert_calls_are_answered(model.requests[-1])
    assert ["interrupted" in said for said in results(model)] == [False, True, True]
    assert messages(model)[-1]["content"] == "Go on."


def test_a_message_during_the_last_reply_gets_one_of_its_own(thread, model):
    deliveries = []
    thread.alive = lambda: deliveries or deliveries.append(asyncio.create_task(thread.deliver("One more.")))
    model.script(says("First."), says("Second."))

    assert thread.send() == Finished("Second.")
    assert messages(model)[-1]["content"] == "One more."
    assert not asyncio.run(thread.deliver("Too late."))


def test_a_retry_does_not_repeat_the_prompt(thread, model):
    model.script(*[raw(500, {}, {}), says("Done.")] * 2)

    assert [thread.send().fault for _ in range(4)] == ["passing", None] * 2
    assert (messages(model, 0), messages(model, 2)) == (messages(model, 1), messages(model, 3))


@pytest.mark.parametrize("spoil", [Path.unlink, lambda file: file.write_text("{")], ids=["gone", "broken"])
def test_a_lost_history_is_a_forgotten_conversation(thread, model, spoil):
    thread.send()
    spoil(thread.memory)

    assert (thread.send().fault, len(model.requests)) == ("forgotten", 1)
