"""Who gets in, and what is refused."""

import contextlib
import json
import socket
from urllib.parse import urlencode

import pytest
from starlette.exceptions import HTTPException

from craftd.config.secrets import write_secrets
from craftd.config.user import load_settings
from craftd.gateways.webhooks.admission import MAX_BODY, Allowance, signature_of
from craftd.gateways.webhooks.listener import MAX_CONNECTIONS
from tests.support.basics import until
from tests.support.daemon import task
from tests.support.webhooks import SECRET, Sender, signed

SHOW = task(run='cat "$CRAFT_EVENT"', on="webhook")


def test_a_redelivery_is_one_run_across_a_crash_and_a_forgery_uses_up_nothing(craftd):
    routes = {name: {"signature": "HOOK", "task": name, "rate": 4} for name in ("one", "two")}
    sender, body = Sender(craftd, routes), b'{"build": 7}'
    craftd.project(one=SHOW, two=SHOW)

    def send(route, secret=SECRET, id="d1"):
        return sender.raw(route, body, signed(body, secret) | ({"X-GitHub-Delivery": id} if id else {}))

    assert [send("one", "a guess").code for _ in range(5)] == [401] * 5
    assert craftd.runs() == []
    first = send("one")
    assert (first.code, json.loads(craftd.outcome(first.run["id"])["summary"])["build"]) == (202, 7)
    craftd.kill()
    craftd.start()

    assert send("one")[:2] == (200, {"status": "duplicate", "runs": []})
    assert craftd.outcome(send("two").run["id"])["status"] == "succeeded"
    assert [(it["task"], it["trigger"]) for it in craftd.runs()] == [("one", "webhook"), ("two", "webhook")]
    assert [send("two", id=None).code for _ in range(2)] == [202, 202], "with no id, a repeat is news"
    assert send("two").code == 200
    limited = send("two", id="d2")
    assert (limited.code, 0 < int(limited.headers["retry-after"]) <= 60) == (429, True)


def test_bad_requests_get_a_clear_refusal_and_odd_ones_a_run(craftd):
    routes = {name: {"token": "HOOK", "task": name} for name in ("show", "deaf", "gone")}
    routes |= {"unset": {"token": "UNSET", "task": "show"}, "github": {"signature": "HOOK"}}
    sender = Sender(craftd, routes)
    craftd.project(show=SHOW, deaf=task(run="true"))
    as_json = {"content_type": "application/json"}

    for answer, code, words in [
        (sender.raw("show", b"{}", {}), 401, "Bearer"),
        (sender.post("show", authorization="Bearer caf\xe9"), 401, "Bearer"),
        (sender.raw("show", b"{}", signed(b"{}")), 401, "Bearer"),
        (sender.post("github"), 401, "X-Hub-Signature-256"),
        (sender.raw("github", b"{}", signed(b"{}")), 400, "X-GitHub-Event"),
        (sender.as_github("issues", {"action": "opened"}), 422, "not the payload"),
        (sender.raw("show", None, {}, "GET"), 405, "Not Allowed"),
        (sender.post("other"), 404, "no such route"),
        (sender.post("unset"), 503, "craftd status"),
        (sender.post("gone"), 422, "no task gone"),
        (sender.post("deaf"), 422, "on: webhook"),
        (sender.post("show", b"x" * 5_000_000), 413, "256,000 bytes"),
        (sender.raw("show", [b"x" * MAX_BODY, b"x"], {"authorization": f"Bearer {SECRET}"}), 413, "larger"),
        (sender.post("show", b"[" * 33 + b"]" * 33), 400, "nested"),
        (sender.post("show", b"[" * 200_000), 400, "nested"),
        (sender.post("show", b'{"a": ', **as_json), 400, "cannot be read"),
        (sender.post("show", b'"\\ud800"', **as_json), 400, "cannot be read"),
        (sender.post("show", content_encoding="gzip"), 415, "compression"),
    ]:
        assert (answer.code, words in answer.json["error"]) == (code, True), answer
    assert craftd.runs() == []
    status = craftd.cli("status")
    assert (
        "webhooks is degraded" in status and "craftd secret set UNSET" in status and "no task gone" in status
    )

    for body, fields in [
        (b'\xef\xbb\xbf{"a": "$(id)"}\r\n', {"a": "$(id)"}),
        (b"disk \xff full", {"text": "disk \ufffd full"}),
        (b"[1]", {"value": [1]}),
        (b"", {}),
    ]:
        run = craftd.outcome(sender.post("show", body).run["id"])
        assert json.loads(run["summary"]) == {"trigger": "webhook", **fields}
    form = urlencode({"payload": json.dumps({"note": "a+b & c"})}).encode()
    [run] = sender.post("show", form, x_github_event="deployment").json["runs"]
    with craftd.ledger() as ledger:
        assert ledger.runs.get(run["id"]).trigger.events == ({"note": "a+b & c"},)
    assert SECRET not in status + (craftd.home / "logs" / "craftd.log").read_text()


def test_idle_and_slow_connections_shut_nobody_out_and_the_config_is_followed(craftd):
    routes = {"show": {"token": "HOOK", "task": "show"}}
    sender = Sender(craftd, routes, timeout="10m")
    craftd.project(show=SHOW)
    with contextlib.ExitStack() as stack:
        address = ("127.0.0.1", sender.port)
        idle = [stack.enter_context(socket.create_connection(address, 30)) for _ in range(MAX_CONNECTIONS)]

        assert sender.post("show").code == 202
        assert idle[0].recv(100) == b"", "the oldest made way"

    Sender(craftd, {"slow": routes["show"]}, timeout="200ms")
    until(lambda: "slow" in (sender.connection().get("detail") or ""))
    whole = f"POST /hooks/slow HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {SECRET}\r\n"
    whole += "content-length: 9\r\n\r\n{"
    for start in (whole[:20], whole):
        with sender.connect() as slow:
            slow.sendall(start.encode())
            assert slow.recv(100).startswith(b"HTTP/1.1 408")

    write_secrets(craftd.home, {"HOOK": "short"})
    until(lambda: "shorter than 16" in (sender.connection().get("detail") or ""))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        Sender(craftd, routes, port=taken.getsockname()[1])
        until(lambda: "already in use" in (sender.connection().get("detail") or ""))
    assert sender.post("show").code == 202


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[webhooks]", "has no route"),
        ('[webhooks.routes.a]\ntask = "t"', "open to anyone"),
        ('[webhooks.routes.a]\ntoken = "hunter2"\ntask = "t"', "a secret's name"),
        ('[webhooks.routes.a]\ntoken = "T"', "leads nowhere"),
        ('[webhooks.routes.a]\ntoken = "T"\nsignature = "S"', "both `token` and `signature`"),
        ('[webhooks.routes.a]\ntoken = "T"\ntask = "t"\nthread = "t"', "both `task` and `thread`"),
        ('[webhooks.routes."a/b"]\nsignature = "S"', "fits in a URL"),
        ('[webhooks]\nport = 70000\n[webhooks.routes.a]\nsignature = "S"', "not a port"),
        ('[webhooks]\nhost = ""\n[webhooks.routes.a]\nsignature = "S"', "not an IP address"),
    ],
)
def test_a_mistake_in_the_table_is_an_error(tmp_path, text, words):
    (tmp_path / "config.toml").write_text(text)
    settings, [problem] = load_settings(tmp_path / "config.toml")
    assert (problem.severity, words in problem.message, settings.connections) == ("error", True, {})
    assert "hunter2" not in problem.message


def test_the_signature_is_that_of_githubs_worked_example():
    digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert signature_of("It's a Secret to Everybody", b"Hello, World!") == f"sha256={digest}"


def test_an_allowance_comes_back_and_refusals_do_not_put_that_off():
    allowance = Allowance(2)
    allowance.spend(0), allowance.spend(30)
    with pytest.raises(HTTPException) as refusal:
        allowance.spend(59)
    assert refusal.value.headers == {"retry-after": "1"}
    allowance.spend(60)
