import pytest

from tests.support.basics import commit, git, until, write
from tests.support.daemon import task
from tests.support.github import Refusal
from tests.support.github.pulls import check, comment, merge, pulls, review

LINES = "".join(f"line {n}\n" for n in range(20))


def shop(craftd, github, script, **tasks):
    craftd.agent(script)
    github.connect(craftd)
    return github.host(craftd.project({"notes.txt": LINES}, **tasks))


def delivered(craftd, run):
    until(lambda: not craftd.call("pull.wait", run=run["id"])["delivery"])
    return craftd.call("pull.wait", run=run["id"])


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
    stuck = craftd.call("pull.wait", run=craftd.run("builds")["id"])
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
    assert "Not verified" in pulls(repo)[0]["body"]
    assert "leak.txt" not in git(repo.bare, "log", "--stat", "--all")


def test_a_campaign_is_merged_once_its_review_is_resolved(craftd, github, tmp_path):
    repo = shop(craftd, github, "true")
    plan = 'title = "Two"\nverify = "test ! -e bad"\n[[step]]\nid = "a"\nrun = "echo a > a.txt"\n'
    id = craftd.call("campaign.new", plan=plan, cwd=str(craftd.repo))["id"]
    craftd.call("campaign.approve", id=id)
    until(lambda: craftd.call("campaign.show", id=id)["status"] == "review")
    branch = craftd.json("campaign", "pr", id)["branch"]
    assert "**Verified.**" in pulls(repo)[0]["body"]

    def refused(words):
        with pytest.raises(Exception, match=words):
            craftd.call("campaign.merge", id=id)
        assert pulls(repo)[0]["state"] == "open"

    check(repo, repo.tip(branch), "tests", None)
    thread = comment(repo, 1, "owner", "Why?", path="a.txt", line=1)
    review(repo, 1, "owner", "CHANGES_REQUESTED")
    refused(r"still running \(tests\) and changes requested by owner and unresolved review threads \(1\)")
    check(repo, repo.tip(branch), "tests", "success")
    review(repo, 1, "owner", "APPROVED")
    repo.lists["inline 1"].remove(thread)

    git(tmp_path, "clone", "-q", repo.bare, "theirs")
    commit(theirs := tmp_path / "theirs", {"bad": ""})
    git(theirs, "push", "-q")
    refused("On top of GitHub's main it does not pass")
    git(theirs, "rm", "-q", "bad")
    commit(theirs, {"good": ""})
    git(theirs, "push", "-q")

    assert "Merged pull request #1" in craftd.cli("campaign", "merge", id)
    assert github.asked("PUT")[0].json["sha"] == repo.tip(branch)
    assert {"a.txt", "good"} <= {*files(repo, "main")} and not (craftd.repo / "a.txt").exists()
    assert craftd.call("campaign.show", id=id)["status"] == "merged" and not craftd.inbox()
