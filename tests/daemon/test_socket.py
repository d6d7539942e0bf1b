import asyncio
import json
import os
import socket
from contextlib import contextmanager

import pytest

from craftd import rpc
from craftd.rpc.server import Server
from tests.support.daemon import task


@contextmanager
def connection(craftd):
    with socket.socket(socket.AF_UNIX) as raw:
        with rpc.address(craftd.home / "craftd.sock") as address:
            raw.connect(address)
        with raw.makefile("rwb", buffering=0) as stream:
            yield stream


def send(stream, method, **params):
    stream.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n")


@pytest.mark.parametrize(
    ("line", "code"),
    [
        (b"{oops", rpc.PARSE_ERROR),
        (b'{"id": 1, "method": "\xff"}', rpc.PARSE_ERROR),
        (b"[1]", rpc.INVALID_REQUEST),
        (b'{"id": 1, "method": "no.such"}', rpc.NO_SUCH_METHOD),
        (b'{"id": 1, "method": "run.list", "params": {"limit": "many"}}', rpc.INVALID_PARAMS),
        (b'{"id": 1, "method": "run.list", "params": {"limt": 1}}', rpc.INVALID_PARAMS),
        (b'{"id": 1, "method": "run.show", "params": {"run": "nope"}}', rpc.REFUSED),
    ],
)
def test_a_bad_request_gets_an_error_and_the_connection_goes_on(craftd, line, code):
    craftd.start()
    with connection(craftd) as stream:
        stream.write(line + b"\n")
        assert json.loads(stream.readline())["error"]["code"] == code
        send(stream, "daemon.status")
        assert json.loads(stream.readline())["result"]["running"]


def test_a_subscriber_hears_of_runs_tasks_and_the_inbox(craftd):
    craftd.project(broken=task(run="false"))
    with connection(craftd) as stream:
        send(stream, "daemon.subscribe")
        assert json.loads(stream.readline())["method"] == "subscribed"
        run = craftd.run("broken")
        craftd.call("task.pause")
        heard = []
        while {"topic": "tasks", "id": None} not in heard:
            heard.append(json.loads(stream.readline())["params"])

    assert {"topic": "run", "id": run["id"]} in heard
    assert {"topic": "inbox", "id": None} in heard


def test_a_client_that_stops_reading_holds_up_nobody(craftd):
    craftd.project(loud=task(run="yes | head -c 30000000; echo the end"))
    run = craftd.begin("loud")
    with connection(craftd) as stream:
        send(stream, "run.logs", run=run["id"], follow=True)

        assert craftd.outcome(run["id"])["summary"].endswith("the end")

    log = (craftd.home / "logs/runs" / f"{run['id']}.log").read_text()
    assert len(log) < 21_000_000
    assert "bytes left out" in log
    assert log.endswith("the end\n")


def test_sockets_with_long_paths_can_be_opened_at_once(tmp_path):
    async def open_two():
        folders = [tmp_path / (letter * 100) for letter in "ab"]
        for folder in folders:
            folder.mkdir()
        servers = [Server(folder / "socket") for folder in folders]
        await asyncio.gather(*(server.listen({}) for server in servers))
        assert all((folder / "socket").is_socket() for folder in folders)
        await asyncio.gather(*(server.close() for server in servers))

    before = os.getcwd()
    asyncio.run(open_two())
    assert os.getcwd() == before
