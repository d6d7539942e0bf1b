"""A night's changes land together, less those that clash."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.basics import commit, git, write
from tests.support.daemon import task

# Every name in uses/ must be in defs/, and at most two flags may be set.
CHECK = 'for it in $(cat uses/*); do test -e "defs/$it" || exit 1; done; test "$(ls flags | wc -l)" -le 2'
FILES = {"defs/f": "", "defs/g": "", "uses/main": "g\n", "flags/.keep": "", "shared": "start\n"}
NIGHT = {
    "rename": "mv defs/f defs/h",
    "left": "echo left > shared",
    "flag1": "touch flags/1",
    "docs": "echo words > README",
    "caller": "echo f > uses/caller",
    "right": "echo right > shared",
    "flag2": "touch flags/2",
    "more": "echo g > uses/more",
    "flag3": "touch flags/3",
    "last": "echo last > last",
}


def night(craftd, scripts, verify=CHECK, files=FILES):
    tasks = {name: task(run=it, workspace="worktree", verify=verify) for name, it in scripts.items()}
    repo = craftd.project(files, **tasks)
    return repo, {craftd.run(name)["id"]: name for name in scripts}


def apply_all(craftd, repo, **params):
    return craftd.call("change.apply_all", cwd=str(repo), **params)


def passes(folder):
    return subprocess.run(["sh", "-c", CHECK], cwd=folder, check=False).returncode == 0


def waiting(craftd):
    return sorted(it["task"] for it in craftd.json("inbox") if it["kind"] == "change")


def test_of_ten_changes_it_lands_a_passing_set_to_which_none_can_be_added(craftd, tmp_path):
    repo, names = night(craftd, NIGHT)
    write(repo, {"mine": "not committed\n"})
    before = git(repo, "rev-parse", "HEAD")

    result = apply_all(craftd, repo)

    clashes = {it["change"]["task"]: [names[id] for id in it["clashesWith"]] for it in result["leftOut"]}
    assert clashes == {"caller": ["rename"], "right": ["left"], "flag3": ["flag1", "flag2"]}
    assert waiting(craftd) == sorted(clashes)
    assert passes(repo)
    assert git(repo, "rev-list", "--count", f"{before}..") == "7"
    assert git(repo, "status", "--short") == "?? mine"
    for it in result["leftOut"]:
        copy = shutil.copytree(repo, tmp_path / it["change"]["task"])
        picked = subprocess.run(["git", "cherry-pick", "-n", it["change"]["tip"]], cwd=copy, check=False)
        assert picked.returncode or not passes(copy)

    craftd.json("undo")

    assert (git(repo, "rev-parse", "HEAD"), git(repo, "status", "--short")) == (before, "?? mine")
    assert waiting(craftd) == sorted(NIGHT)


def test_a_dry_run_lands_nothing_and_changes_that_all_pass_cost_one_check(craftd):
    repo, _ = night(craftd, {name: NIGHT[name] for name in ("left", "docs", "more")})
    before = git(repo, "rev-parse", "HEAD")

    result = craftd.json("apply", "--all", "--dry-run", cwd=repo)

    assert (len(result["applied"]), result["commit"], git(repo, "rev-parse", "HEAD")) == (3, None, before)
    assert [it["task"] for it in craftd.json("runs")].count("apply:all") == 1
    assert len(waiting(craftd)) == 3


def test_a_change_that_needs_a_later_one_lands_after_it(craftd):
    scripts = {name: NIGHT[name] for name in ("docs", "flag1", "flag2", "flag3")}
    repo, _ = night(craftd, scripts | {"mend": "touch defs/new"})
    commit(repo, {"uses/main": "new\n"})

    result = apply_all(craftd, repo)

    assert [it["task"] for it in result["applied"]] == ["mend", "docs", "flag1", "flag2"]
    assert passes(repo)


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("echo half > half; exit 1", "did not finish well"),
        ("rm defs/g", "failed its verification"),
        ("echo theirs > shared", "conflicts with your branch"),
        ("echo theirs > mine", "your own files are in the way"),
        ("echo f > uses/caller", "on your HEAD"),
    ],
)
def test_what_cannot_land_by_itself_is_left_out_with_its_reason(craftd, script, reason):
    repo, _ = night(craftd, {"odd": script, "docs": NIGHT["docs"]})
    git(repo, "rm", "-q", "defs/f")
    commit(repo, {"shared": "mine\n"})
    write(repo, {"mine": "not committed\n"})

    result = apply_all(craftd, repo)

    assert [it["task"] for it in result["applied"]] == ["docs"]
    assert [reason in it["reason"] for it in result["leftOut"]] == [True]


@pytest.mark.parametrize("script", ["echo bad > f", "echo bad > f; echo true > tests/check.sh"])
def test_an_older_change_with_no_check_can_neither_break_nor_weaken_anothers(craftd, script):
    craftd.agent(script)
    checked = task(run="touch new", workspace="worktree", verify="sh tests/check.sh")
    repo = craftd.project({"f": "ok", "tests/check.sh": "grep -q ok f"}, loose=task("Go."), checked=checked)
    for name in ("loose", "checked"):
        craftd.run(name)

    result = apply_all(craftd, repo)

    assert ([it["task"] for it in result["applied"]], waiting(craftd)) == (["checked"], ["loose"])


def test_only_the_previewed_changes_land(craftd):
    repo, names = night(craftd, {name: NIGHT[name] for name in ("docs", "last")})

    apply_all(craftd, repo, only=next(iter(names)))

    assert waiting(craftd) == ["last"]


def test_nothing_lands_if_the_branch_moves_during_the_checks(craftd, tmp_path):
    meddle = f'test ! -e {tmp_path}/go || git -C "$(cat {tmp_path}/go)" commit -qm Mine --allow-empty'
    repo, _ = night(craftd, {"docs": NIGHT["docs"]}, verify=meddle)
    write(tmp_path, {"go": str(repo)})

    with pytest.raises(Exception, match="your branch moved"):
        apply_all(craftd, repo)

    assert not (repo / "README").exists()


def test_a_protected_file_edited_after_the_verdict_keeps_a_change_out(craftd):
    repo = craftd.project(FILES, edit=task(run="touch new", workspace="worktree", protect="shared"))
    worktree = craftd.call("change.open", run=craftd.run("edit")["id"])["worktree"]
    write(Path(worktree), {"shared": "edited\n"})

    [left_out] = apply_all(craftd, repo)["leftOut"]

    assert left_out["reason"] == "it changes the protected shared"
    assert not (repo / "new").exists()
