"""craftd's own agent: its set-up and its tools."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from craftd.agents.events import Finished, Returned
from craftd.core.errors import CraftError
from craftd.core.hooks import Ruling
from tests.agents.api.rig import delta, messages, piece, raw, results, streams
from tests.support.basics import write
from tests.support.daemon import task
from tests.support.model import runs, says, uses, writes


def test_finding_the_driver_does_not_load_httpx():
    code = "import sys, craftd.agents.api; print('httpx' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_the_key_and_the_checkout_are_out_of_the_tools_reach(craftd, model):
    craftd.use("api", model)
    repo = craftd.project({"notes": "the user's own"}, job=task("Go."))
    model.script(
        runs(f"env; ln -s {repo} link"),
        uses("Read", file_path="link/notes"),
        writes(f"{repo}/notes", "changed"),
        uses("Edit", file_path="link/notes", old_string="own", new_string="changed"),
        says("Done."),
    )

    run = craftd.run("job")

    assert (run["summary"], model.keys) == ("Done.", {"Bearer dummy-key"})
    assert "PATH=" in model.heard()
    assert not any(text in model.heard() for text in ("MODEL_KEY", "dummy-key", "the user's own"))
    assert (repo / "notes").read_text() == "the user's own"


def test_a_stored_secret_is_sent_and_never_written_down(craftd, model):
    craftd.use("api", model, MODEL_KEY=None)
    craftd.cli("secret", "set", "MODEL_KEY", stdin="dummy-stored-key\n")
    craftd.project({"leaked": "dummy-stored-key"}, job=task("Go."))
    model.script(runs("cat leaked"), raw(400, {}, {"error": {"message": "Bad key dummy-stored-key"}}))

    run = craftd.run("job")

    assert ("Bad key" in run["error"], model.keys) == (True, {"Bearer dummy-stored-key"})
    kept = [it for it in Path(run["transcript"]).parent.rglob("*") if it.is_file()]
    assert len(kept) >= 2, "the transcript and the agent's history"
    assert not any(b"dummy-stored-key" in file.read_bytes() for file in kept)


def test_a_command_that_overruns_is_ended_and_the_turn_goes_on(craftd, model):
    craftd.use("api", model)
    craftd.project(job=task("Go."))
    model.script(uses("Bash", command="echo begun; tail -f /dev/null", timeout=1000), says("Done."))

    assert craftd.run("job")["summary"] == "Done."
    assert results(model) == ["begun\n[timed out after 1 s]"]


def test_nothing_is_sent_that_was_not_asked_for(thread, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "stray")

    thread.send()

    assert (model.keys, model.paths) == (set(), ["/v1/chat/completions"])
    assert set(model.requests[0]) == {"messages", "tools", "stream", "stream_options"}


def test_a_local_server_is_reached_without_the_proxy(thread, model, monkeypatch):
    monkeypatch.setenv("http_proxy", model.url)

    thread.send()

    assert model.paths == ["/v1/chat/completions"], "a proxy would be given the whole URL"


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"key": "ABSENT"}, "craftd secret set ABSENT"),
        ({"key": "ODD", "env": {"ODD": "two\nlines"}}, "characters"),
        ({"base_url": "localhost:11434"}, "base_url"),
        ({"base_url": "http://localhost:port"}, "base_url"),
    ],
)
def test_a_bad_setting_is_refused_before_any_request(thread, model, changes, complaint):
    thread.agent = replace(thread.agent, **changes)

    with pytest.raises(CraftError, match=complaint):
        thread.send()
    assert model.requests == []


@pytest.mark.parametrize(
    ("before", "given", "after", "said"),
    [
        (b"a b\n", {}, b"c b\n", "Edited"),
        (b"a a", {}, b"a a", "2 times"),
        (b"a a", {"replace_all": "true"}, b"c c", "Edited"),
        (b"b", {}, b"b", "not in the file"),
        (b"a", {"old_string": ""}, b"a", "is empty"),
        (b"\xe9 a", {}, b"\xe9 c", "Edited"),
        (b"a\r\nb\r\n", {"old_string": "a\nb", "new_string": "c\nd"}, b"c\r\nd\r\n", "Edited"),
        pytest.param(b"a" + b"." * 500_000, {}, b"c" + b"." * 500_000, "Edited", id="large"),
    ],
)
def test_edit(thread, model, before, given, after, said):
    (file := thread.cwd / "it's $odd").write_bytes(before)
    model.script(uses("Edit", **{"file_path": file.name, "old_string": "a", "new_string": "c", **given}))

    thread.send()

    assert file.read_bytes() == after
    assert said in results(model)[0]


def test_read_pages_through_text_and_refuses_the_rest(thread, model):
    write(thread.cwd, {"short": "a\nb\nc\nd\n", "long": "a line\n" * 50_000, "empty": "", "binary": "\0"})
    others = (uses("Read", file_path=name) for name in ("long", "empty", "binary", "absent", "."))
    model.script(uses("Read", file_path="short", offset=2, limit=2), *others)

    thread.send()

    short, long, *rest = results(model)
    assert short == "2\tb\n3\tc\n[There is more. Read on with offset 4.]"
    assert long.endswith(f"offset {len(long.splitlines())}.]")
    words = ("empty", "not a text file", "No such file", "not a regular file")
    assert all(word in said for word, said in zip(words, rest, strict=True))


def test_a_command_may_be_long_and_its_output_keeps_both_ends(thread, model):
    model.script(runs(f"cat; [[ -n {'x' * 200_000} ]] && seq 50000; exit 3"))
    thread.agent = replace(thread.agent, context_window=1_000_000)

    thread.send()

    [said] = results(model)
    assert (said[:4], said[-19:], len(said) <= 30_000) == ("1\n2\n", "50000\n[exit code 3]", True)
    assert thread.all(Returned)[0].failed


def test_hooks_see_absolute_paths_change_the_input_and_are_heard(thread, model):
    thread.ruling = Ruling(input={"file_path": "new/other", "content": "theirs"}, context="Moved.")
    thread.remark = "Formatted."
    model.script(writes("sub/../mine", "mine"))

    thread.send()

    assert [call.input["file_path"] for call in thread.hooked] == [
        f"{thread.cwd}/mine",
        f"{thread.cwd}/new/other",
    ]
    assert [file.read_text() for file in thread.cwd.rglob("*") if file.is_file()] == ["theirs"]
    assert results(model)[0].endswith("Moved.\n\nFormatted.")


@pytest.mark.parametrize(
    ("name", "arguments", "said"),
    [
        ("Bash", '{"command": "touch x', "not a JSON object"),
        ("Bash", '["touch x"]', "not a JSON object"),
        ("Bash", '{"command": ["touch", "x"]}', "do not fit Bash"),
        ("Bash", '{"command": "tou\\u0000ch x"}', "NUL"),
        ("Write", "", "file_path"),
        ("Grep", "{}", "Use one of Bash, Read, Write, Edit"),
    ],
)
def test_a_malformed_call_is_explained_to_the_model(thread, model, name, arguments, said):
    model.script(streams(delta("tool_calls", tool_calls=[piece(arguments, name)])), says("Sorry."))

    assert thread.send() == Finished("Sorry.")
    assert said in results(model)[0]
    assert isinstance(json.loads(messages(model)[2]["tool_calls"][0]["function"]["arguments"]), dict)
    assert thread.hooked == []
