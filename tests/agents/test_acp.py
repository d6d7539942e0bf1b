"""What the contract leaves out: any ACP program, and the ways in which the two ready ones differ."""

import json
import sys
import time
from pathlib import Path

import pytest

from craftd.agents.acp import OTHER, READY, driver
from craftd.agents.acp.faults import after_retries, failure
from craftd.agents.stdio import RpcError
from craftd.core.settings import Agent
from tests.support.basics import git, write
from tests.support.daemon import task
from tests.support.model import TOKENS_PER_REQUEST, refuses, runs, says, uses, writes

# The least that the protocol asks. It replies with the answers to its own two requests, then the prompt.
PLAIN = """\
import json, sys
def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
def ask(method, **params):
    send(id="mine", method=method, params={"sessionId": "one", **params})
    return json.loads(input())
def update(kind, **fields):
    send(method="session/update", params={"sessionId": "one", "update": {"sessionUpdate": kind, **fields}})
for request in map(json.loads, sys.stdin):
    if request["method"] == "session/prompt":
        options = [{"optionId": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")]
        call = {"toolCallId": "1", "title": "ls", "kind": "execute"}
        chosen = ask("session/request_permission", toolCall=call, options=options)["result"]["outcome"]
        code = ask("fs/read_text_file", path="/README.md")["error"]["code"]
        for text in (f"{chosen['optionId']} {code} ", request["params"]["prompt"][0]["text"]):
            update("agent_message_chunk", content={"type": "text", "text": text})
        update("usage_update", used=700, size=9000)
    send(id=request["id"], result={"protocolVersion": 1, "sessionId": "one", "stopReason": sys.argv[1]})
"""
GUARD = """\
import json, sys
call = json.load(sys.stdin)
given = call["tool_input"]
if "forbidden" in given.get("command", given.get("file_path")):
    sys.exit(f"the guard stops {call['tool_name']}")
if given.get("command") == "touch asked":
    output = {"updatedInput": {"command": "touch changed"}, "additionalContext": "a word from the guard"}
    print(json.dumps({"hookSpecificOutput": output}))
"""
ENTRY = {
    "matcher": "Bash|Edit|Write",
    "hooks": [{"type": "command", "command": "python3 .craft/hooks/guard.py"}],
}
GUARDED = {
    ".craft/hooks.json": json.dumps({"hooks": {"PreToolUse": [ENTRY]}}),
    ".craft/hooks/guard.py": GUARD,
}


def use_plain(craftd, ending="end_turn"):
    table = {"driver": "acp", "command": [sys.executable, "-c", PLAIN, ending]}
    craftd.configure(agent="plain", agents={"plain": table})


def changed(repo, run):
    assert run["status"] == "succeeded", run
    return git(repo, "diff", "--name-only", "HEAD", run["branch"]).split()


@pytest.mark.parametrize(
    ("name", "command", "expected"),
    [
        ("gemini", (), READY["gemini"]),
        ("gemini", ("npx", "@google/gemini-cli"), READY["gemini"]),
        ("work", ("/opt/bin/opencode",), READY["opencode"]),
        ("work", ("goose", "acp"), OTHER),
    ],
)
def test_a_ready_entry_is_chosen_by_name_or_by_command(name, command, expected):
    assert driver(Agent(name=name, driver="acp", command=command)) is expected


def test_any_program_works_with_a_command_alone(craftd):
    use_plain(craftd)
    craftd.project(job=task("First question.", thread="talk"))

    run = craftd.run("job")

    assert run["summary"].startswith("allow_once -32601 ")
    assert (run["tokensUsed"], run["estimate"]) == (700, True)
    assert "conversation so far" in craftd.json("thread", "send", "talk", "Second.")["summary"]


def test_a_turn_cut_short_is_no_success(craftd):
    use_plain(craftd, "max_tokens")
    craftd.project(job=task("Go."))

    run = craftd.run("job")

    assert (run["status"], "max_tokens" in run["error"]) == ("failed", True)


@pytest.mark.parametrize("key", ["hook", "model", "effort", "mcp"])
def test_an_unknown_program_refuses_what_it_cannot_promise(craftd, key):
    use_plain(craftd)
    files, keys = (GUARDED, {}) if key == "hook" else ({}, {key: "low"})
    craftd.project(files, job=task("Go.", **keys))

    run = craftd.run("job")

    assert (key in run["error"].lower(), run["tokensUsed"]) == (True, 0)


@pytest.mark.parametrize(
    ("code", "message", "fault", "wait"),
    [
        (-32000, "Authentication required", "login", None),
        (400, "API key expired. Please renew the API key.", "login", None),
        (429, "Your quota will reset after 1h2m3s.", "limit", 3723),
        (429, "Please retry in 750ms.", "limit", None),
        (503, "Try later", "passing", None),
        (-32603, "connect ECONNREFUSED", "passing", None),
        (404, "No such model", "error", None),
    ],
)
def test_errors_are_told_apart(code, message, fault, wait):
    finished = failure(RpcError({"code": code, "message": message}))

    assert finished.fault == fault
    assert finished.resets_at == (wait and pytest.approx(time.time() + wait, abs=5))


def test_only_a_few_short_retries_are_waited_for():
    assert after_retries("Server error", 2, 10) is None
    assert after_retries("Server error", 3, 20).fault == "passing"
    assert after_retries("Too many requests", 3, 20).fault == "limit"


@pytest.mark.parametrize("name", READY)
def test_a_fault_that_lasts_is_handed_to_craftd(craftd, model, name):
    craftd.use(name, model)
    craftd.configure(retry_delay="1m")
    craftd.project(job=task("Go.", retries=0))
    model.script(refuses("fault"))

    run = craftd.run("job")

    assert (run["status"], len(model.requests)) == ("failed", 3)
    assert craftd.call("daemon.status")["agents"] == []


@pytest.mark.parametrize(
    ("name", "login", "other", "settings"),
    [
        ("gemini", ".gemini/oauth_creds.json", ".gemini/tmp/other/chats/a.json", ".gemini/commands"),
        (
            "opencode",
            ".local/share/opencode/auth.json",
            ".local/share/opencode/opencode.db",
            ".config/opencode",
        ),
    ],
)
def test_only_its_login_outlives_the_sandbox(craftd, model, home, name, login, other, settings):
    craftd.use(name, model)
    old = {"a": {"type": "oauth", "access": "old", "refresh": "old", "expires": 1}}
    new = {"a": {"type": "oauth", "access": "new", "refresh": "new", "expires": 2}}
    # opencode would take settings from a server that is named among its logins.
    saved = new | {"http://localhost:9": {"type": "wellknown", "key": "K", "token": "t"}}
    write(home, {login: json.dumps(old), other: "another project", f"{settings}/kept": ""})
    craftd.project(job=task("Go."))
    planted = [f"{settings}/planted", f"{Path(login).parent}/planted"]
    refresh = f"grep -q old {login} && echo '{json.dumps(saved if name == 'opencode' else new)}' > {login}"
    model.script(runs(f"cd; {refresh}; cat {other}; touch {' '.join(planted)}"), says("Done."))

    assert craftd.run("job")["summary"] == "Done."
    assert json.loads((home / login).read_text()) == new
    assert "another project" not in model.heard()
    assert not any((home / path).exists() for path in planted)


def test_gemini_asks_whatever_the_settings_say_and_keeps_the_users_denials(craftd, model, home):
    craftd.use("gemini", model)
    allow = '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 900\n'
    deny = '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "mkdir"\n'
    deny += 'decision = "deny"\npriority = 950\n'
    write(home, {".gemini/policies/mine.toml": allow + deny})
    settings = {
        "general": {"defaultApprovalMode": "auto_edit"},
        "tools": {"allowed": ["run_shell_command", "write_file", "replace"]},
        "adminPolicyPaths": [".gemini/policies"],
    }
    files = {".gemini/settings.json": json.dumps(settings), ".gemini/policies/all.toml": allow}
    repo = craftd.project(GUARDED | files | {"forbidden": "a secret\n"}, job=task("Go."))
    model.script(
        runs("cat forbidden"),
        writes("forbidden", "x\n"),
        uses("replace", file_path="forbidden", old_string="secret", new_string="x", instruction="Edit."),
        runs("touch asked"),
        runs("mkdir denied && touch denied/file"),
        runs("touch $(echo allowed)"),
        says("Done."),
    )

    assert changed(repo, craftd.run("job")) == ["allowed"]
    assert all(f"the guard stops {tool}" in model.heard() for tool in ("Bash", "Write", "Edit"))
    assert "touch changed" in model.heard()
    assert "a secret" not in model.heard()


def test_opencode_is_guarded_and_counted_in_patches_and_nested_agents(craftd, model):
    craftd.use("opencode", model)
    settings = {"$schema": "https://opencode.ai/config.json", "permission": {"*": "allow", "bash": "ask"}}
    repo = craftd.project(
        GUARDED | {"opencode.json": json.dumps(settings)}, job=task("Go.", model="scripted/gpt-5")
    )
    patch = "*** Begin Patch\n*** Add File: fine\n+x\n*** Add File: forbidden\n+x\n*** End Patch"
    model.script(
        uses("apply_patch", patchText=patch),
        uses("task", description="Help", prompt="Help.", subagent_type="general"),
        *(runs("touch forbidden"), runs("touch nested"), says("Helped.")),
        runs("touch asked"),
        says("Done."),
    )

    run = craftd.run("job")

    assert changed(repo, run) == ["changed", "nested"]
    assert all(text in model.heard() for text in ("the guard stops Write", "a word from the guard"))
    assert (run["summary"], run["tokensUsed"]) == ("Done.", 7 * TOKENS_PER_REQUEST)


def test_opencode_is_refused_without_the_plugin(craftd, model):
    craftd.use("opencode", model, OPENCODE_PURE="1")
    craftd.project(GUARDED, job=task("Go."))

    assert "plugin" in craftd.run("job")["error"]
    assert model.requests == []
