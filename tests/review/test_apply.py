"""A change reaches the checkout whole or not at all, and can be taken back."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.basics import commit, git, make_repo, need, until, write
from tests.support.daemon import task

LINES = "".join(f"line {n}\n" for n in range(20))
FILES = {"a.txt": LINES, "b.txt": "b\n", "dir/c.txt": "c\n", ".gitignore": "*.local\n"}
APPEND = "echo agent >> a.txt"


def change(craftd, script, before=None):
    """A waiting change. `before` are uncommitted edits that its snapshot holds."""
    repo = craftd.project(
        FILES, edit=task(run=script, workspace="worktree", title="Edit things", verify="true")
    )
    write(repo, before or {})
    run = craftd.run("edit")
    assert run["branch"], run
    return repo, run


def everything(repo):
    files = {
        str(path): (os.readlink(path) if path.is_symlink() else path.read_bytes(), path.lstat().st_mode)
        for path in repo.rglob("*")
        if ".git" not in path.parts and (path.is_symlink() or path.is_file())
    }
    return (
        files,
        git(repo, "rev-parse", "HEAD"),
        git(repo, "ls-files", "--stage"),
        git(repo, "status", "--short"),
    )


def test_apply_makes_one_commit_on_a_dirty_feature_branch_and_keeps_the_users_edits(craftd):
    repo, run = change(
        craftd, f"{APPEND}; echo Appended.", before={"b.txt": "mine\n", "notes": "untracked\n"}
    )
    git(repo, "switch", "-qc", "feature")
    write(repo, {"a.txt": "first\n" + LINES})
    git(repo, "commit", "-qm", "Mine", "a.txt")
    write(repo, {"dir/c.txt": "staged\n"})
    git(repo, "add", "dir")
    status = git(repo, "status", "--short")

    applied = craftd.json("apply", run["id"])

    assert (repo / "a.txt").read_text() == f"first\n{LINES}agent\n"
    assert git(repo, "status", "--short") == status
    assert git(repo, "log", "-2", "--format=%s by %an").split("\n") == [
        "Edit things by Test User",
        "Mine by Test User",
    ]
    assert git(repo, "show", "--name-only", "--format=", applied["commit"]) == "a.txt"
    assert "craft/" not in git(repo, "branch")
    assert "applied already" in craftd.cli("apply", run["id"], code=1)


def test_every_kind_of_edit_lands_and_is_undone(craftd):
    script = """\
rm -r dir; echo file > dir; rm b.txt; mkdir b.txt; echo in > b.txt/inner; chmod +x a.txt
ln -s a.txt link; printf '\\0\\377' > 'odd name*é.bin'; printf x > "$(printf 'new\\nline')"
"""
    repo, run = change(craftd, script)
    before = everything(repo)

    craftd.cli("apply")

    assert git(repo, "status", "--short") == git(repo, "diff", "HEAD", run["tip"]) == ""
    assert (repo / "odd name*é.bin").read_bytes() == b"\0\xff"
    craftd.cli("undo")
    assert everything(repo) == before
    assert craftd.inbox()[0]["id"] == run["id"]


def test_no_commit_leaves_it_unstaged(craftd):
    repo, _ = change(craftd, f"{APPEND}; touch new")
    before = everything(repo)

    assert craftd.json("apply", "--no-commit")["commit"] is None

    assert git(repo, "status", "--short").split("\n") == [" M a.txt", "?? new"]
    craftd.cli("undo")
    assert everything(repo) == before


def test_a_change_built_on_uncommitted_edits_stays_uncommitted(craftd):
    repo, _ = change(craftd, f"{APPEND}; echo agent >> draft", before={"a.txt": "mine\n", "draft": "mine\n"})
    before = everything(repo)

    assert "unstaged" in craftd.cli("apply")

    assert (repo / "a.txt").read_text() == (repo / "draft").read_text() == "mine\nagent\n"
    assert everything(repo)[1:3] == before[1:3]
    craftd.cli("undo")
    assert everything(repo) == before


def test_a_snapshots_own_edits_never_come_back(craftd):
    repo, _ = change(craftd, APPEND, before={"a.txt": "debug\n" + LINES, "b.txt": "debug\n"})
    git(repo, "checkout", ".")

    craftd.cli("apply")

    assert (repo / "a.txt").read_text() == f"{LINES}agent\n"
    assert (repo / "b.txt").read_text() == "b\n"


def hide_an_edit(repo):
    git(repo, "update-index", "--assume-unchanged", "a.txt")
    write(repo, {"a.txt": "hidden"})


def stage_only(repo):
    write(repo, {"a.txt": "staged"})
    git(repo, "add", "a.txt")
    write(repo, {"a.txt": LINES})


@pytest.mark.parametrize(
    ("obstacle", "named"),
    [
        (lambda repo: commit(repo, {"a.txt": LINES + "user\n"}), "conflicts with your branch in: a.txt"),
        (lambda repo: write(repo, {"a.txt": "mine\n" + LINES}), "a.txt"),
        (lambda repo: (repo / "a.txt").unlink(), "a.txt"),
        (lambda repo: write(repo, {"new/file": "untracked"}), "new/file"),
        (lambda repo: write(repo, {"new": "a file"}), "new"),
        (lambda repo: write(repo, {"new/file/x.local": "ignored"}), "new/file/x.local"),
        (lambda repo: (repo / "new").symlink_to("dir"), "new"),
        (lambda repo: write(repo, {"x.local": "ignored"}), "x.local"),
        (hide_an_edit, "a.txt"),
        (stage_only, "a.txt"),
        (lambda repo: write(repo, {".git/MERGE_HEAD": git(repo, "rev-parse", "HEAD")}), "a merge"),
        (lambda repo: write(repo, {".git/index.lock": ""}), "index.lock"),
        (lambda repo: write(repo, {".git/refs/heads/main.lock": ""}), "main.lock"),
    ],
)
def test_an_obstacle_is_named_and_nothing_changes(craftd, obstacle, named):
    repo, run = change(craftd, f"{APPEND}; rm b.txt; mkdir new; touch new/file x.local; git add -f x.local")
    obstacle(repo)
    before = everything(repo)

    assert named in craftd.cli("apply", run["id"], code=1)

    assert everything(repo) == before
    assert craftd.inbox()[0]["state"] == "waiting"


def test_edits_made_in_the_worktree_are_shown_and_applied_as_unverified(craftd):
    repo, run = change(craftd, APPEND)
    assert (run["commitsAhead"], run["uncommitted"], run["verification"]) == (1, [], "passed")
    write(Path(craftd.cli("open", run["id"]).strip()), {"b.txt": "reviewed\n"})

    assert "1 commit ahead of the base, 1 uncommitted file" in craftd.cli("show", run["id"])
    assert "+reviewed" in craftd.cli("diff")
    assert "not verified" in craftd.cli("apply")
    assert (repo / "b.txt").read_text() == "reviewed\n"


def test_a_piped_diff_is_a_patch(craftd):
    repo, _ = change(craftd, APPEND)

    subprocess.run(["git", "apply"], cwd=repo, input=craftd.cli("diff"), text=True, check=True)

    assert (repo / "a.txt").read_text() == f"{LINES}agent\n"


def test_undo_refuses_once_the_files_have_changed(craftd):
    repo, _ = change(craftd, APPEND)
    craftd.cli("apply")
    write(repo, {"a.txt": "later work"})

    assert "a.txt" in craftd.cli("undo", code=1)
    commit(repo)
    assert "a.txt" in craftd.cli("undo", code=1)
    assert (repo / "a.txt").read_text() == "later work"


@pytest.mark.parametrize("since", ["a commit", "a push"])
def test_undo_keeps_history_that_others_rest_on(craftd, since):
    repo, _ = change(craftd, APPEND)
    applied = craftd.json("apply")["commit"]
    commit(repo, {"later": "x"}) if since == "a commit" else git(
        repo, "update-ref", "refs/remotes/origin/main", "HEAD"
    )

    craftd.cli("undo")

    assert (repo / "a.txt").read_text() == LINES
    assert applied in git(repo, "rev-list", "HEAD")
    assert (git(repo, "log", "-1", "--format=%s"), git(repo, "status", "--short")) == (
        'Revert "Edit things"',
        "",
    )


def test_discard_removes_the_worktree_and_branch_and_undo_brings_all_of_it_back(craftd):
    repo, run = change(craftd, APPEND)
    write(Path(run["worktree"]), {"mine": "uncommitted"})

    craftd.cli("discard", run["id"], "--reason", "not now")

    assert not Path(run["worktree"]).exists()
    assert (craftd.inbox(), git(repo, "branch", "--list", "craft/*")) == ([], "")
    git(repo, "reflog", "expire", "--expire=now", "--all")
    git(repo, "gc", "-q", "--prune=now")
    craftd.cli("undo")
    tree = Path(craftd.json("open")["worktree"])
    assert ((tree / "mine").read_text(), git(tree, "branch", "--show-current")) == (
        "uncommitted",
        run["branch"],
    )
    assert "nothing to undo" in craftd.cli("undo", code=1)


@pytest.mark.parametrize(("days", "code"), [(29, 0), (31, 1)])
def test_a_discard_can_be_undone_for_thirty_days(craftd, days, code):
    repo, _ = change(craftd, APPEND)
    craftd.cli("discard")
    with craftd.ledger() as ledger:
        [action] = ledger.actions.list()
        action.at = time.time() - days * 86_400
        ledger.actions.put(action)

    craftd.cli("clean")

    craftd.cli("undo", code=code)
    assert git(repo, "for-each-ref", "refs/craftd") == ""


@pytest.mark.parametrize(
    ("step", "landed"), [("*checkout-index*", False), ("*craftd:?apply*", True), ("*--refresh*", True)]
)
def test_a_crash_during_apply_is_finished_or_rolled_back(craftd, tmp_path, step, landed):
    # A git that kills its daemon just after one step.
    write(
        tmp_path,
        {
            "bin/git": f'#!/bin/sh\n{need("git")} "$@"; code=$?\ncase "$*" in {step}) '
            f"mkdir {tmp_path}/once 2>/dev/null && kill -9 $PPID;; esac\nexit $code\n"
        },
    )
    (tmp_path / "bin/git").chmod(0o755)
    craftd.env["PATH"] = f"{tmp_path}/bin:{os.environ['PATH']}"
    repo, run = change(craftd, f"{APPEND}; rm b.txt; touch new")
    before = everything(repo)

    craftd.cli("apply", code=1)
    until(lambda: craftd.process.poll())
    craftd.start()

    assert craftd.show(run["id"])["change"] == ("applied" if landed else "waiting")
    if landed:
        assert git(repo, "status", "--short") == git(repo, "diff", "HEAD", run["tip"]) == ""
        craftd.cli("undo")
    assert everything(repo) == before


def test_a_conflict_can_be_settled_in_the_worktree_but_not_left_half_done(craftd):
    repo, run = change(craftd, APPEND)
    commit(repo, {"a.txt": LINES + "user\n"})
    git(run["worktree"], "merge", "main", check=False)

    assert "a merge is under way" in craftd.cli("apply", code=1)
    commit(Path(run["worktree"]), {"a.txt": "both\n"})
    craftd.cli("apply")

    assert (repo / "a.txt").read_text() == "both\n"


def test_a_folder_that_becomes_a_link_a_crlf_file_and_a_private_file_all_land(craftd):
    script = "mv dir real; ln -s real dir; printf 'more\\r\\n' >> dos.txt; echo x >> b.txt"
    repo = craftd.project(FILES | {"dos.txt": "one\r\n"}, edit=task(run=script, workspace="worktree"))
    write(repo, {".gitattributes": "* text=auto\n"})
    commit(repo)
    (repo / "b.txt").chmod(0o600)
    craftd.run("edit")

    craftd.cli("apply")

    assert ((repo / "dir").is_symlink(), (repo / "dir/c.txt").read_text()) == (True, "c\n")
    assert (repo / "dos.txt").read_text().split() == ["one", "more"]
    assert (repo / "b.txt").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("options", "then"), [(["--no-commit"], ["add", "-A"]), ([], ["switch", "-c", "other"])]
)
def test_undo_refuses_where_it_would_leave_the_change_behind(craftd, options, then):
    repo, _ = change(craftd, APPEND)
    craftd.cli("apply", *options)
    git(repo, *then)

    assert "Nothing was undone" in craftd.cli("undo", code=1)


def test_a_change_whose_repository_was_replaced_keeps_its_files_and_can_be_closed(craftd):
    repo, run = change(craftd, APPEND)
    shutil.rmtree(repo / ".git")
    make_repo(repo, {"fresh": "x"})

    assert "no longer in" in craftd.cli("apply", code=1)
    assert "Kept" in craftd.cli("clean")
    craftd.cli("discard")

    assert craftd.inbox("change") == []
    assert "agent" in (Path(run["worktree"]) / "a.txt").read_text()


def test_apply_outside_a_repo_needs_a_name(craftd, tmp_path):
    _, run = change(craftd, APPEND)

    assert run["id"] in craftd.cli("apply", cwd=tmp_path, code=1)
    assert "to shop (main)" in craftd.cli("apply", run["id"], cwd=tmp_path)


def test_a_change_that_failed_verification_lands_only_by_name(craftd):
    craftd.project(edit=task(run="touch new", workspace="worktree", verify="false"))
    run = craftd.run("edit")["id"]

    assert f"craftd apply {run}" in craftd.cli("apply", code=1)
    assert craftd.call("change.apply", run=run)["files"] == ["new"]
