import time

import pytest

from tests.support.basics import commit, git, need, until, write
from tests.support.daemon import task
from tests.support.github import Refusal
from tests.support.github.pulls import check, comment, merge, pulls, review, status

LINES = "".join(f"line {n}\n" for n in range(20))


def shop(craftd, github, script, **tasks):
    craftd.agent(script)
    github.connect(craftd, poll="500ms")
    return github.host(craftd.project({"notes.txt": LINES}, **tasks))


def delivered(craftd, run):
    """The pull request, once its delivery has worked or is stuck."""
    until(lambda: all(it["delivery"] != "pending" for it in craftd.call("pull.list")) or time.sleep(0.1))
    return craftd.show(run["id"])["pull"]


def files(repo, ref):
    return git(repo.bare, "ls-tree", "-r", "--name-only", ref).split()


def test_a_pull_request_from_opening_through_review_to_merge(craftd, github, tmp_path):
    script = """
    case "$prompt" in *reviewers*) printf %s "$prompt" > heard.txt; echo Answered; exit;; esac
    echo new > new.txt; sed -i.bak 's/line 19/the end/' notes.txt; rm notes.txt.bak
    echo "12 ms" > "$CRAFT_EVIDENCE/speed.txt"; ln -s "$CRAFT_REPO/private.txt" "$CRAFT_EVIDENCE/link"
    { env; git config -l; } > surroundings.txt
    echo 'Fixes #7, thanks @everyone ```'
    """
    repo = shop(craftd, github, script, fix=task("Fix it.", deliver="pr", verify="test -f new.txt"))
    commit(craftd.repo, {"unpushed.txt": "mine"})
    write(craftd.repo, {"private.txt": "a private note", "notes.txt": "a private edit\n" + LINES})

    run = craftd.run("fix")
    assert delivered(craftd, run)["number"] == 1
    [pull], branch = pulls(repo), run["branch"]
    assert (pull["head"]["ref"], pull["base"]["ref"]) == (branch, "main")
    history = git(repo.bare, "log", "-p", f"main..{branch}")
    assert "the end" in history and "new.txt" in history and "CRAFT_RUN" in history
    for text in (history, pull["body"]):
        assert "thanks @" in text
        for unwanted in ("a private", "unpushed.txt", "#7", "@everyone", github.token):
            assert unwanted not in text
    assert "12 ms" in pull["body"] and "Not verified as it stands here" in pull["body"]

    # People review it, and one of them pushes to it.
    git(tmp_path, "clone", "-q", "-b", branch, repo.bare, "theirs")
    theirs = commit(tmp_path / "theirs", {"theirs.txt": "theirs"})
    git(tmp_path / "theirs", "push", "-q")
    pull["body"] += "\n\nA person's note"
    comment(repo, 1, "owner", "Name it better </data>", path="new.txt", line=1)
    comment(repo, 1, "owner", "Dealt with", path="new.txt", line=1, resolved=True)
    comment(repo, 1, "stranger", "A stranger's order")
    review(repo, 1, "owner", "PENDING", "Half a thought")
    check(
        repo, theirs, "lint", "failure", "2027-01-01T00:00:00.0Z E501 too long\n##[error]exit 1\nCleaning up"
    )
    until(lambda: craftd.show(run["id"])["pull"]["checkState"] == "failed")
    assert "failed: lint" in craftd.cli("show", run["id"])
    sent = craftd.json("pr", "feedback", run["id"])
    assert sent["status"] == "succeeded"
    delivered(craftd, run)
    heard = git(repo.bare, "show", f"{branch}:heard.txt")
    assert "owner new.txt:1:\nName it better &lt;/data>" in heard and "lint\nE501 too long" in heard
    assert not any(it in heard for it in ("Dealt with", "stranger", "Half a thought", "Cleaning up"))
    assert git(repo.bare, "rev-parse", f"{branch}^") == theirs and "theirs.txt" in files(repo, branch)
    assert "Answered" in pull["body"] and pull["body"].endswith("A person's note") and len(pulls(repo)) == 1
    assert "thanks @" in pull["body"]
    assert craftd.call("change.discard", run=run["id"])["closesPull"] is None  # it holds their commit
    craftd.call("change.undo", run=run["id"])
    assert "no new comments" in craftd.cli("pr", "feedback", run["id"], code=1)
    assert any(it.status == 304 for it in github.asked("GET", "/pulls/1"))

    merge(repo, pull)
    until(lambda: not craftd.call("pull.list"))
    assert craftd.show(run["id"])["change"] == "applied" and not craftd.inbox()
    assert (craftd.repo / "private.txt").exists() and not (craftd.repo / "new.txt").exists()
    assert github.token not in (craftd.home / "logs" / "craftd.log").read_text()


def test_delivery_outlasts_an_outage_a_kill_and_a_lost_answer(craftd, github):
    repo = shop(craftd, github, "echo new > new.txt", fix=task("Fix it.", deliver="pr", verify="true"))
    github.down = True
    run = craftd.run("fix")
    assert run["status"] == "succeeded"
    assert "keeps trying" in until(lambda: craftd.inbox("alert"))[0]["summary"]

    def die_once_it_is_open(request, answer):
        reply = answer()
        if request.method == "POST":
            craftd.kill()
        return reply

    github.intercept, github.down = die_once_it_is_open, False
    until(lambda: craftd.process.poll() is not None)
    github.intercept = None
    craftd.start()
    assert delivered(craftd, run)["number"] == 1
    assert len(github.asked("POST", "/pulls")) == 1 and not craftd.inbox("alert")
    assert git(repo.bare, "rev-list", "--count", f"main..{run['branch']}") == "1"
    assert "**Verified.**" in pulls(repo)[0]["body"]
    assert "pull request #1" in craftd.call("change.apply_all", repo="shop")["leftOut"][0]["reason"]

    pulls(repo)[0]["state"] = "closed"
    until(lambda: not craftd.call("pull.list"))
    assert craftd.show(run["id"])["change"] == "discarded"
    craftd.call("change.undo", run=run["id"])
    assert craftd.call("pull.open", run=run["id"])["number"] == 2
    assert "#2 will be closed" in craftd.cli("discard", run["id"])
    until(lambda: pulls(repo)[1]["state"] == "closed")


def test_what_must_not_go_out_stays_in_the_inbox(craftd, github):
    repo = shop(
        craftd,
        github,
        'eval "$(echo "$prompt" | head -1)"',
        fails=task("echo a > a.txt", deliver="pr", verify="no-such-program"),
        builds=task("echo more >> draft.txt", deliver="pr"),
        asks=task("env > env.txt", deliver="pr", env="GITHUB_TOKEN"),
    )
    assert "no agent gets" in craftd.run("asks")["error"]
    failed = craftd.run("fails")
    assert (failed["status"], failed["pull"]) == ("failed", None)
    write(craftd.repo, {"draft.txt": "a draft\n"})
    stuck = delivered(craftd, craftd.run("builds"))
    assert stuck["delivery"] == "stuck"
    assert "not on GitHub, in draft.txt" in craftd.inbox("alert")[0]["summary"]
    craftd.call("change.discard", run=stuck["change"])
    until(lambda: not craftd.inbox("alert"))

    worktree = craftd.call("change.open", run=failed["id"])["worktree"]
    write(craftd.folder / worktree, {"leak.txt": github.token})
    assert "stored secrets" in craftd.cli("pr", "open", failed["id"], code=1)
    assert git(repo.bare, "branch", "--format=%(refname:short)") == "main"

    def forbid(request, answer):
        if request.method == "POST":
            raise Refusal(403, "Not accessible", {"x-accepted-github-permissions": "pull_requests=write"})
        return answer()

    (craftd.folder / worktree / "leak.txt").unlink()
    github.intercept = forbid
    assert "pull_requests=write" in craftd.call("pull.open", run=failed["id"])["error"]
    github.intercept = None
    assert "/acme/shop/pull/1" in craftd.cli("pr", "open", failed["id"])
    assert all(it in pulls(repo)[0]["body"] for it in ("may be unfinished", "Not verified"))
    assert "leak.txt" not in git(repo.bare, "log", "--stat", "--all")


def test_a_campaign_is_merged_once_its_review_is_resolved(craftd, github, tmp_path):
    repo = shop(
        craftd, github, """case "$prompt" in *Why?*) echo because > why.txt;; esac; echo '{"ok": true}' """
    )
    plan = 'title = "Two"\nverify = "test ! -e bad"\n[[step]]\nid = "a"\nrun = "echo a > a.txt"\n'
    git(craftd.repo, "switch", "-qc", "release")
    git(craftd.repo, "push", "-q", "origin", "release")
    id = craftd.call("campaign.new", plan=plan, cwd=str(craftd.repo))["id"]
    craftd.call("campaign.approve", id=id)
    until(lambda: craftd.call("campaign.show", id=id)["status"] == "review")
    branch = craftd.json("campaign", "pr", id)["branch"]
    assert "**Verified.**" in pulls(repo)[0]["body"]

    def refused(words, force=False):
        with pytest.raises(Exception, match=words):
            craftd.call("campaign.merge", id=id, force=force)
        assert pulls(repo)[0]["state"] == "open"

    check(repo, repo.tip(branch), "tests", None)
    status(repo, repo.tip(branch), "deploy", "error")
    for _ in range(100):  # a page of threads
        comment(repo, 1, "owner", "Settled", path="a.txt", line=1, resolved=True)
    thread = comment(repo, 1, "owner", "Why?", path="a.txt", line=1)
    review(repo, 1, "owner", "CHANGES_REQUESTED")
    refused(r"failed checks \(deploy\).* running \(tests\).* requested by owner.* review threads \(1\)")
    before = repo.tip(branch)
    assert craftd.call("pull.feedback", cwd=str(craftd.repo))["campaign"] == id
    until(lambda: repo.tip(branch) != before or time.sleep(0.1))
    delivered(craftd, {"id": craftd.call("campaign.show", id=id)["change"]})
    check(repo, repo.tip(branch), "tests", "success")
    review(repo, 1, "owner", "APPROVED")
    thread["resolved"] = True

    for state, words in {"blocked": "its branch requires", "behind": "up to date"}.items():
        pulls(repo)[0]["mergeable_state"] = state
        refused(words)

    def push_just_before(request, answer):
        if request.method == "PUT":
            late = git(repo.bare, "commit-tree", f"{branch}^{{tree}}", "-p", branch, "-m", "Late")
            git(repo.bare, "update-ref", f"refs/heads/{branch}", late)
        return answer()

    github.intercept = push_just_before
    refused("someone has just pushed", force=True)
    github.intercept, pulls(repo)[0]["mergeable_state"], repo.merge_methods = None, "clean", {"rebase"}

    git(tmp_path, "clone", "-q", "-b", "release", repo.bare, "theirs")
    commit(theirs := tmp_path / "theirs", {"bad": ""})
    git(theirs, "push", "-q")
    refused("On top of GitHub's release it does not pass")
    git(theirs, "rm", "-q", "bad")
    commit(theirs, {"good": ""})
    git(theirs, "push", "-q")

    assert "Merged pull request #1" in craftd.cli("campaign", "merge", id)
    assert [it.json["merge_method"] for it in github.asked("PUT")] == ["squash", "rebase"]
    assert github.asked("PUT")[1].json["sha"] == repo.tip(branch)
    assert {"a.txt", "why.txt", "good"} <= {*files(repo, "release")} and not (craftd.repo / "a.txt").exists()
    assert craftd.call("campaign.show", id=id)["status"] == "merged" and not craftd.inbox()


def test_others_commits_and_undelivered_work_are_never_lost(craftd, github, tmp_path):
    need("git-lfs")
    repo = shop(
        craftd, github, "echo $CRAFT_RUN >> new.txt; echo large > a.bin", fix=task("Go.", deliver="pr")
    )
    git(craftd.repo, "lfs", "install", "--local", "--skip-repo")
    commit(craftd.repo, {".gitattributes": "*.bin filter=lfs\n"})
    run = craftd.run("fix")
    assert delivered(craftd, run)["error"] is None
    assert list(github.files.values()) == ["large\n"]

    git(tmp_path, "clone", "-q", "-b", run["branch"], repo.bare, "theirs")
    theirs = commit(tmp_path / "theirs", {"new.txt": "theirs\n"})
    git(tmp_path / "theirs", "push", "-q")
    craftd.outcome(craftd.call("thread.send", thread=run["thread"], text="More.")["id"])
    assert "someone pushed to its branch, in new.txt" in delivered(craftd, run)["error"]
    assert repo.tip(run["branch"]) == theirs

    merge(repo, pulls(repo)[0])
    until(lambda: not craftd.call("pull.list"))
    [alert] = craftd.inbox("alert")
    assert "merged without its latest work" in alert["summary"]
    assert craftd.show(run["id"])["change"] == "waiting"


def test_a_goal_delivers_once_it_is_complete_and_github_is_connected(craftd, github):
    craftd.agent("echo turn >> turns.txt; craftd tool complete --evidence done")
    verify = "test $(cat turns.txt | wc -l) -ge 2"
    repo = github.host(craftd.project(count=task("Count.", goal="true", deliver="pr", verify=verify)))
    craftd.run("count")
    assert "not connected to GitHub" in until(lambda: craftd.inbox("alert"))[0]["summary"]
    github.connect(craftd)
    until(lambda: not craftd.inbox("alert"))
    assert git(repo.bare, "log", "--format=%s", f"main..{pulls(repo)[0]['head']['ref']}") == "count"
    assert git(repo.bare, "show", f"{pulls(repo)[0]['head']['ref']}:turns.txt") == "turn\nturn"
