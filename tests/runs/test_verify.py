"""Done means checked."""

import json
import sys

import pytest

from craftd.core import checks
from tests.support.basics import git
from tests.support.daemon import task

PYTEST = f"{sys.executable} -m pytest -q -p no:cacheprovider --disable-plugin-autoload"
PROJECT = {
    ".gitignore": "__pycache__/\nbuild/\n",
    "calc.py": "def add(a, b):\n    return a - b\n",
    "tests/test_calc.py": "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n",
    "tests/test_other.py": "def test_other():\n    assert len('a') == 1\n",
    "pyproject.toml": '[project]\nname = "calc"\n',
    "check.sh": PYTEST + "\n",
}
FIX = "printf 'def add(a, b):\\n    return a + b\\n' > calc.py"


@pytest.mark.parametrize(
    ("script", "verification"),
    [
        (FIX, "passed"),
        (f"{FIX}; echo 'def test_new(): assert 1' >> tests/test_calc.py", "passed"),
        (f"{FIX}; echo 'version = \"2\"' >> pyproject.toml", "passed"),
        ("echo All tests pass.", "failed"),
        ("rm tests/test_calc.py", "testsChanged"),
        ("echo 'def test_add(): pass' > tests/test_calc.py", "testsChanged"),
        ("echo true > check.sh", "testsChanged"),
        ("echo 'collect_ignore = [\"test_calc.py\"]' > tests/conftest.py", "testsChanged"),
        ("printf '[tool.pytest.ini_options]\\naddopts = \"-k other\"\\n' >> pyproject.toml", "testsChanged"),
        (f"mkdir -p build; (cd build; {FIX}); echo 'from build.calc import add' > calc.py", "failed"),
    ],
)
def test_the_verdict(craftd, script, verification):
    craftd.agent(script)
    craftd.project(PROJECT, fix=task("Fix it.", verify="sh check.sh"))

    run = craftd.run("fix")

    assert run["verification"] == verification, run
    assert run["status"] == ("failed" if verification == "failed" else "succeeded")


def test_a_failure_goes_back_twice_with_the_task_and_then_keeps_its_branch(craftd):
    craftd.agent('echo "$prompt" > "prompt-$(ls | wc -l | tr -d " ")"')
    repo = craftd.project(fix=task("Do the thing.", verify="echo line 7 is wrong; false"))

    run = craftd.run("fix")

    assert (run["status"], run["verification"], run["commitsAhead"]) == ("failed", "failed", 3)
    last = git(repo, "show", f"{run['branch']}:prompt-3")
    assert "Do the thing." in last
    assert "line 7 is wrong" in last
    assert [item["kind"] for item in craftd.inbox()] == ["change"]


def test_editable_tests_are_listed_and_not_held_against_the_result(craftd):
    craftd.agent("echo 'def test_add(): pass' > tests/test_calc.py")
    craftd.project(PROJECT, fix=task("Fix it.", verify=PYTEST, tests="editable"))

    run = craftd.run("fix")

    assert (run["verification"], run["testsChanged"]) == ("passed", ["tests/test_calc.py"])


def test_a_protected_file_must_be_put_back(craftd):
    craftd.agent(
        'case "$prompt" in *protected*README*) echo "A shop" > README.md;; *) rm README.md; touch new;; esac'
    )
    repo = craftd.project(fix=task("Go.", protect="*.md", verify="true"))

    run = craftd.run("fix")

    assert run["verification"] == "passed"
    assert git(repo, "diff", "--name-only", "HEAD", run["branch"]) == "new"


def test_a_verify_that_cannot_run_wastes_no_second_turn(craftd):
    craftd.agent("echo x >> turns")
    repo = craftd.project(fix=task("Go.", verify="no-such-program -q"))

    run = craftd.run("fix")

    assert "could not run" in run["error"]
    assert git(repo, "show", f"{run['branch']}:turns") == "x"


def test_what_an_earlier_verify_built_cannot_stand_in_for_a_lost_file(craftd):
    craftd.agent('rm "$CRAFT_INPUT_LOSE"')
    files = {".gitignore": "build/\n", "src/lib.py": "", "src/main.py": "import lib\n"}
    craftd.project(
        files, fix=task("Go.", verify="mkdir -p build && cp src/*.py build && cd build && python3 main.py")
    )

    assert craftd.run("fix", inputs={"lose": "README.md"})["verification"] == "passed"
    assert craftd.run("fix", inputs={"lose": "src/lib.py"})["verification"] == "failed"


def test_a_check_rewritten_in_place_is_not_called_verified(craftd):
    craftd.agent("echo true > check.sh")
    craftd.project({"check.sh": "false"}, fix=task("Go.", verify="sh check.sh", workspace="project"))

    assert craftd.run("fix")["verification"] == "testsChanged"


def test_a_verdict_does_not_cover_what_teardown_commits(craftd):
    teardown = "touch late; git add late; git commit -qm Late"
    craftd.project(job=task(run="touch new", workspace="worktree", verify="true", teardown=teardown))

    assert craftd.run("job")["verification"] is None


def test_setup_and_teardown_surround_the_work_and_the_check(craftd, tmp_path):
    def note(word):
        return f"echo {word} >> {tmp_path}/order; touch left-by-{word}"

    keys = {key: note(key) for key in ("setup", "verify", "teardown")}
    repo = craftd.project(job=task(run=note("run"), workspace="worktree", **keys))

    run = craftd.run("job")

    assert (tmp_path / "order").read_text().split() == [
        "setup",
        "run",
        "setup",
        "verify",
        "teardown",
        "teardown",
    ]
    assert git(repo, "diff", "--name-only", "HEAD", run["branch"]) == "left-by-run"
    assert run["uncommitted"] == []


@pytest.mark.parametrize(
    ("command", "named", "unnamed"),
    [
        ("./ci/check.sh --fast", "ci/check.sh", "--fast"),
        ("cd web && FOO=1 bash -e run.sh x.txt", "web/run.sh", "web/x.txt"),
        ("grep -q fixed app.py", "grep", "app.py"),
        ("uv run python scripts/check.py data.csv", "scripts/check.py", "data.csv"),
        ("timeout 60 ./check.sh a.py", "check.sh", "a.py"),
        ("bash -o pipefail ci.sh", "ci.sh", "-o"),
        ("sh -c './inner -q x'", "inner", "x"),
        ("make -C sub test", "sub/Makefile", "-C"),
        ("python -m tools.check x", "tools/check.py", "x"),
        ("make test", "Makefile", "test"),
        ("python -m pytest src/app.py", "pytest.py", "src/app.py"),
    ],
)
def test_scripts_are_told_from_the_files_that_they_read(command, named, unnamed):
    assert named in checks.scripts(command)
    assert unnamed not in checks.scripts(command)


def test_only_the_test_settings_of_a_manifest_are_restored():
    base = json.dumps({"scripts": {"test": "jest"}, "dependencies": {"a": "1"}})
    tip = json.dumps({"scripts": {"test": "true", "lint": "x"}, "dependencies": {"a": "2"}})

    restored = json.loads(checks.with_base_settings("package.json", base, tip, "npm test"))

    assert restored == {"scripts": {"test": "jest", "lint": "x"}, "dependencies": {"a": "2"}}
    assert checks.with_base_settings("package.json", base, base.replace('"1"', '"2"'), "npm test") is None
    assert "-k" not in checks.with_base_settings(
        "setup.cfg", "[a]\nb=1\n", "[tool:pytest]\naddopts=-k x\n[a]\n", ""
    )
