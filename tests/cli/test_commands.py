"""The command line, as a person and as a script meet it."""

import os
import pty
import subprocess
import sys

import click
import pytest

from craftd.cli import SECTIONS
from craftd.cli import craftd as root
from tests.support.basics import make_repo, need, write
from tests.support.daemon import task, task_files

ESCAPES = r"printf '\033]0;title\007\033[2Jsafe\n'"


def on_terminal(craftd, *args, **env):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "craftd", *args]
    env = os.environ | craftd.env | {"TERM": "xterm"} | env
    subprocess.run(command, stdin=theirs, stdout=theirs, stderr=theirs, env=env, cwd=craftd.repo)
    os.write(theirs, b"<end>")
    seen = b""
    while not seen.endswith(b"<end>"):
        seen += os.read(ours, 65536)
    os.close(ours), os.close(theirs)
    return seen.decode()


@pytest.mark.parametrize("name", [name for names in SECTIONS.values() for name in names])
def test_every_command_has_json_and_an_example(name):
    found = root.get_command(click.Context(root), name)
    commands = found.commands.values() if isinstance(found, click.Group) else [found]
    for command in (it for it in commands if not it.hidden):
        text = command.get_help(click.Context(command))
        assert "--json" in text
        assert f"craftd {name}" in text.partition("Examples:")[2]


@pytest.mark.parametrize(
    ("args", "code", "said"),
    [
        (["stauts"], 2, "Did you mean 'status'"),
        (["run", "helo"], 1, "Did you mean hello?"),
        (["run", "hello", "-i", "novalue"], 2, "NAME=VALUE"),
        (["run", "hello", "-i", "a b=c"], 1, "cannot be an input"),
        (["show", "zzzz"], 1, "craftd runs"),
        (["apply"], 1, "No change is waiting"),
        (["add", "/no/such"], 2, "does not exist"),
        (["remove", "nothing"], 1, "not a registered repo"),
        (["new", "hello"], 1, "already exists"),
        (["new", "../up"], 1, "cannot name a task"),
        (["new", "x", "-t", "nope"], 1, "fix-tests"),
        (["pause", "--for", "soon"], 1, "not a duration"),
        (["check", "--from", "monday"], 1, "not a time"),
        (["secret", "set", "A=b"], 1, "only the NAME"),
        (["emit", ""], 1, "event"),
    ],
)
def test_a_mistake_gets_a_message(craftd, args, code, said):
    craftd.project(hello=task(run="true"))

    assert said in craftd.cli(*args, code=code)


def test_json_has_the_promised_fields(craftd):
    craftd.project(hello=task(run="echo hi", schedule="daily"))
    fields = "id task trigger scheduledAt status reason count summary error thread base branch worktree"

    run = craftd.json("run", "hello")

    for view in (run, craftd.json("show", run["id"]), *craftd.json("runs", "hello", "--limit", "1")):
        assert view.keys() >= {*fields.split(), "tokensUsed", "verification"}
    assert craftd.json("tasks")[0].keys() >= {"name", "repo", "state", "next"}
    assert len(craftd.json("check")["tasks"][0]["next"]) == 3


def test_run_streams_output_as_it_comes_and_exits_with_the_outcome(craftd, tmp_path):
    script = f"echo first; until test -e {tmp_path}/go; do sleep 0.02; done; exit 3"
    repo = craftd.project(slow=task(run=script), gated=task(run="true", when="false"))
    command = [sys.executable, "-m", "craftd", "run", "slow"]

    with subprocess.Popen(
        command, env=os.environ | craftd.env, cwd=repo, stdout=subprocess.PIPE, text=True
    ) as run:
        assert run.stdout.readline() == "first\n"
        (tmp_path / "go").touch()
        assert "exited with code 3" in run.stdout.read()

    assert run.returncode == 1
    assert "skipped" in craftd.cli("run", "gated")


def test_tables_are_readable(craftd):
    craftd.project(hello=task(run="echo Hello there", schedule="every 5h"))
    craftd.run("hello")

    assert "ready  in 5h  Every 5h" in craftd.cli("tasks")
    assert "succeeded  Hello there" in craftd.cli("runs")
    assert "1 task in 1 repo" in craftd.cli("status")


def test_escape_sequences_never_reach_the_terminal_and_no_color_is_obeyed(craftd):
    craftd.project(loud=task(run=f"{ESCAPES} | tee out", workspace="worktree"))

    for args in (["run", "loud"], ["runs"], ["logs", "loud"], ["show", "loud"], ["inbox"], ["diff"]):
        seen = on_terminal(craftd, *args)
        assert "safe" in seen
        assert "\x1b]" not in seen
        assert "\x1b[2J" not in seen
    assert "\x1b[32m" in on_terminal(craftd, "runs")
    assert "\x1b" not in on_terminal(craftd, "runs", NO_COLOR="1")


def test_a_name_in_two_repos_means_the_one_you_are_in(craftd, tmp_path):
    craftd.project(name="shop", where=task(run="echo shop"))
    craftd.project(name="blog", where=task(run="echo blog"))

    assert craftd.json("run", "where")["summary"] == "blog"
    assert craftd.json("run", "shop/where")["summary"] == "shop"
    assert "shop/where, blog/where" in craftd.cli("run", "where", cwd=tmp_path, code=1)


def test_the_shell_completes_commands_and_tasks(craftd):
    need("bash")
    craftd.project(hello=task(run="true"))

    def complete(*words):
        craftd.env |= {"_CRAFTD_COMPLETE": "bash_complete", "COMP_WORDS": " ".join(["craftd", *words])}
        craftd.env["COMP_CWORD"] = str(len(words))
        return craftd.cli().split()

    subprocess.run(["bash", "-n"], input=craftd.cli("completion", "bash"), text=True, check=True)
    assert complete("disc") == ["plain,discard"]
    assert complete("run", "h") == ["plain,hello"]


def test_new_template_and_delete(craftd):
    craftd.agent("echo Fine.")
    repo = craftd.project()
    craftd.cli("new", "look")
    thread = craftd.json("run", "look")["thread"]
    craftd.cli("template", "save", "look", "ours")
    names = [it["name"] for it in craftd.json("template", "list")]
    assert (len(names), names[-1]) == (7, "ours")
    for name in names:
        craftd.cli("new", "--template", name)
    assert craftd.json("check")["problems"] == []

    craftd.cli("delete", "look", stdin="n\n", code=1)
    craftd.cli("delete", "look", "--with-thread", "--yes")

    assert not (repo / ".craft/tasks/look.md").exists()
    assert not (craftd.home / "threads" / f"{thread}.jsonl").exists()


def test_an_automation_reuses_a_task(craftd):
    automation = {".craft/automations/again.toml": 'task = "hello"\non = "event:go"\n'}
    craftd.project(automation, hello=task(run="echo hi"))

    [run] = craftd.json("emit", "go")

    assert (run["task"], craftd.outcome(run["id"])["summary"]) == ("again", "hi")


@pytest.mark.parametrize(("assertion", "said"), [("True", "works in the sandbox"), ("False", "Mend")])
def test_add_proposes_defaults_and_tries_them_without_an_agent(craftd, tmp_path, assertion, said):
    craftd.agent("exit 1")
    test = (
        f"import os, unittest\nclass T(unittest.TestCase):\n    def test(self):\n        assert {assertion}\n"
    )
    test += "        assert not os.path.exists(os.environ['CRAFT_REPO'] + '/requirements.txt')\n"
    repo = make_repo(tmp_path / "app", {"requirements.txt": "", "tests/test_a.py": test})

    assert "unittest discover" in craftd.cli("add", repo, "--yes")
    assert not (repo / ".craft").exists()
    assert said in craftd.cli("add", repo, "--yes", "--defaults")
    assert "verify" in (repo / ".craft/config.toml").read_text()


def test_check_takes_one_file_anywhere(craftd, tmp_path):
    write(
        tmp_path, {"loose.md": task(run="true", schedule="daily"), **task_files({"bad": task(shedule="x")})}
    )

    assert [it["name"] for it in craftd.json("check", "loose.md")["tasks"]] == ["loose"]
    assert ".craft/tasks/bad.md:2: error" in craftd.cli("check", ".craft/tasks/bad.md", code=1)


def test_the_cli_and_an_idle_daemon_import_nothing_heavy(craftd, capfd):
    def imported():
        return {line.rpartition("|")[2].strip() for line in capfd.readouterr().err.splitlines()}

    craftd.project(hello=task(run="true", schedule="daily"))
    craftd.stop()
    craftd.env["PYTHONPROFILEIMPORTTIME"] = "1"
    craftd.start()
    daemon = imported()
    subprocess.run([sys.executable, "-m", "craftd", "status"], env=os.environ | craftd.env, check=True)
    cli = imported()

    assert "asyncio" in daemon - cli
    assert "click" in cli - daemon
    assert not (daemon | cli) & {"git", "rich", "dbus_fast", "yaml", "pathspec", "psutil", "httpx", "uvicorn"}
    assert not cli & {"msgspec", "sqlite3"}
