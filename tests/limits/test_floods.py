"""Floods from agents, commands and clients, sent to a daemon whose memory is capped."""

import asyncio
import json
import socket
import time

import pytest

from craftd import rpc
from craftd.agents import lines
from craftd.core.errors import CraftError
from craftd.engine.turns.tools import MOST_PEERS
from craftd.rpc.server import Server
from craftd.system.process import Process
from tests.support.basics import write
from tests.support.daemon import task
from tests.support.desktop import linux_only

CAP = 400_000_000  # bytes of address space


def returned(size):
    block = {"type": "tool_result", "tool_use_id": "a", "content": "x" * size}
    return json.dumps({"type": "user", "message": {"content": [block]}})


@pytest.fixture
def capped(craftd):
    craftd.launcher = ["prlimit", f"--as={CAP}"]
    craftd.env["MALLOC_ARENA_MAX"] = "1"  # or each thread reserves 64 MB that it never uses
    return craftd


@linux_only
def test_an_agents_flood_ends_its_turn_and_keeps_its_work(capped):
    refund = {"type": "message_start", "message": {"usage": {"input_tokens": -5}}}
    floods = {
        "line": ("cat /dev/zero", "a line of more than 32 MB"),
        "brackets": ("yes '{},' | head -c 9000000 | tr -d '\\n'; echo; sleep 99", "opening brackets"),
        "transcript": (f"yes '{returned(100_000)}'", "100 MB of messages"),
        "refund": (
            f"echo '{json.dumps({'type': 'stream_event', 'event': refund})}'; sleep 99",
            "out of range",
        ),
    }
    agents = {
        name: {"driver": "claude", "command": ["sh", "-c", f"touch {name}; {script}", "claude"]}
        for name, (script, _) in floods.items()
    }
    capped.configure(sandbox=False, agents=agents)
    capped.project(**{name: task("Go.", agent=name) for name in floods})

    for name, (_, refusal) in floods.items():
        run = capped.run(name)
        assert (run["status"], refusal in run["error"], bool(run["branch"])) == ("failed", True, True), run

    assert sum(it.stat().st_size for it in (capped.home / "threads").iterdir()) < 101_000_000


@linux_only
def test_a_command_prints_more_than_the_daemon_could_hold_and_a_request_past_the_limit_is_refused(capped):
    capped.project(loud=task(run=f"head -c {CAP} /dev/zero; echo; echo the end"))

    run = capped.run("loud")

    assert run["summary"] == "the end"
    assert (capped.home / "logs/runs" / f"{run['id']}.log").stat().st_size < 21_000_000
    with socket.socket(socket.AF_UNIX) as client, rpc.address(capped.home / "craftd.sock") as address:
        client.connect(address)
        with pytest.raises(ConnectionError):
            for _ in range(CAP // 10**6):
                client.sendall(b"x" * 10**6)
        assert b"longer than 4 MB" in client.recv(1000)


@linux_only
def test_files_built_to_be_costly_are_refused_and_stop_no_other_task(capped):
    laughs = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
    files = {
        "tasks/aliases.md": (f"---\n{laughs}run: true\ntimeout: *a59\n---\n", "`*a59` is not a duration"),
        "tasks/nested.md": (f"---\nrun: true\ntimeout: {'[' * 4000}{']' * 3999}\n---\n", "never closed"),
        "tasks/braces.md": (f"---\nrun: true\nwatch: {'{a,b}' * 100}\n---\n", "more than 256 globs"),
        "tasks/large.md": ("x" * 1_000_001, "larger than 1 MB"),
        "automations/dots.toml": (" " * 99 + '"a b".' * 40_000 + "c = 1", "nested too deeply"),
        "automations/tables.toml": ("".join(f"k{n}{'.a' * 30}=1\n" for n in range(13_000)), "50,000 keys"),
        "automations/lists.toml": ("a = " + "[" * 40_000, "nested too deeply"),
        "automations/words.toml": (f'run = "true"\nenv = "{"A=1, " * 150_000}"', "25,000 characters"),
    }
    craft = {f".craft/{name}": text for name, (text, _) in files.items()}
    repo = capped.project(craft, fine=task(run="true"))
    write(repo, {".craft/hooks.json": "[" * 900_000})

    problems = json.dumps(capped.call("repo.preview", path=str(repo))["problems"])

    assert [name for name, (_, refusal) in files.items() if refusal not in problems] == []
    assert "hooks.json" in problems
    assert capped.run("fine")["status"] == "succeeded"


@pytest.mark.parametrize(
    ("chunk", "refusal"),
    [(b"y\n" * 30_000, "2,000,000 lines"), (b"y" * 60_000 + b"\n", "5 MB")],
    ids=range(2),
)
def test_an_endless_stream_of_short_lines_is_refused(chunk, refusal):
    stream = lines.Lines(5_000_000)
    with pytest.raises(CraftError, match=refusal):
        for _ in range(100):
            stream.feed(chunk)


def test_costly_output_leaves_the_loop_free_between_reads(tmp_path):
    """Unpaced, a pipe that is always full would be read in every turn of the loop."""

    async def turns_between_reads():
        turns, reads = 0, []

        def costly(_data):
            reads.append(turns)
            time.sleep(0.02)  # stands for the work

        process = await Process.start(["yes"], cwd=tmp_path, env={"PATH": "/usr/bin:/bin"}, out=costly)
        while len(reads) < 2 or reads[-1] - reads[-2] < 5:
            assert len(reads) < 200
            turns += 1
            await asyncio.sleep(0)
        await process.end()

    asyncio.run(turns_between_reads())


def test_a_socket_refuses_one_client_too_many_and_stops_reading_from_one_that_does_not_read(tmp_path):
    path, begun = tmp_path / "socket", []

    async def echo(text: str) -> str:
        begun.append(None)
        return text

    async def connect():
        with rpc.address(path) as address:
            return await asyncio.open_unix_connection(address)

    def request(size):
        return json.dumps({"id": 1, "method": "echo", "params": {"text": "x" * size}}).encode() + b"\n"

    async def scene():
        await (server := Server(path, MOST_PEERS)).listen({"echo": echo})
        (_, deaf), (reader, writer) = clients = [await connect(), await connect()]
        deaf.write(request(1_000_000) * 30)
        for _ in range(200):
            writer.write(request(1))
            assert json.loads(await reader.readline())["result"] == "x"
        assert len(begun) - 200 < 12
        clients += [await connect() for _ in range(MOST_PEERS - 1)]
        assert b"64 clients are connected" in await clients[-1][0].readline()
        for _, it in clients:
            it.transport.abort()
        await server.close()

    asyncio.run(scene())


def test_a_hook_cannot_bury_its_refusal_in_output(craftd):
    craftd.project(ask=task("Go."))
    refusal = """printf '{"decision": "block", "reason": "%1000000s"}' No"""
    write(craftd.home, {"hooks.json": json.dumps({"BeforeRun": [{"hooks": [{"command": refusal}]}]})})
    craftd.agent("true", sandbox=False)

    assert "printed more than 1 MB" in craftd.run("ask")["error"]
