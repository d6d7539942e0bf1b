"""An exported task, on a runner and back on the user's machine."""

import pytest

import tests.support.github
from craftd.store.output import HIDDEN
from tests.away.runner import do_job
from tests.support.basics import commit, git, make_repo, until
from tests.support.daemon import task, task_files
from tests.support.github.activity import Activity

FILE = ".github/workflows/craftd-job.yml"


def export(craftd, *more):
    return craftd.cli("export", "github-actions", "job", "--source", "https://example.com/craftd.whl", *more)


def push(repo, files=None):
    commit(repo, files)
    git(repo, "push", "-q", "origin", "HEAD")


def alerts(craftd):
    return " ".join(it["summary"] for it in craftd.inbox("alert"))


@pytest.fixture
def private(monkeypatch):
    """Git's side of GitHub answers only those who log in."""
    serve = tests.support.github.serve_git
    refusal = 401, {"www-authenticate": 'Basic realm="GitHub"'}, b""
    monkeypatch.setattr(
        tests.support.github, "serve_git", lambda it: serve(it) if "authorization" in it.headers else refusal
    )


def test_a_job_delivers_a_pull_request_that_reaches_the_inbox(craftd, github, private):
    repo = craftd.project(
        job=task(
            "Write {{ input.word }}",
            schedule="daily at 3am",
            verify="test -s note",
            env="PAINT",
            max_pending=1,
        )
    )
    hosted = github.host(repo)
    github.connect(craftd)
    craftd.agent("""
        printf '%s\\n' "$prompt" "${#PAINT}" > note
        { env; git config -l; cd "$HOME"/tmp*; cat _work/_temp/craftd/secrets
          find . -name .credentials -exec cat {} +; } > seen 2>&1; cd "$OLDPWD"
        sed -i /^PAINT=/d seen; echo Wrote it""")
    assert "Add the secret PAINT" in export(craftd)
    push(repo)

    word = "$(touch hacked) `touch hacked`"
    job = do_job(hosted, FILE, "workflow_dispatch", {"inputs": {"word": word}}, PAINT="ultramarine")

    assert not job.failed, job.log
    [opened] = [it.json for it in github.asked("POST", "/pulls")]
    assert opened["base"] == "main" and "Wrote it" in opened["body"] and "/pull/1" in job.log
    note, seen = (git(hosted.bare, "show", f"{opened['head']}:{name}") for name in ("note", "seen"))
    assert word in note and note.endswith("\n11") and not (job.clone / "hacked").exists()
    assert "CRAFT_RUN=" in seen and "runner's key" not in seen and "extraheader" not in seen.lower()
    assert github.token not in seen + job.log and not (job.temp / "work").exists()
    until(lambda: any("/pull/1" in str(it) for it in craftd.inbox()))

    again = do_job(hosted, FILE, "schedule", {})
    assert not again.failed and "1 pull request still to review" in again.log


def test_only_a_collaborator_starts_a_job_and_undelivered_work_is_kept(craftd, github, private):
    files = task_files(
        {"job": task("Fix {{ event.title }}", on="[github:issues, github:issue_comment]", env="PAINT")}
    )
    craftd.repo = repo = make_repo(craftd.folder / "shop", files)
    hosted = github.host(repo)
    people = Activity(hosted)
    craftd.agent('echo "$prompt $PAINT" .github/*/* > half; printf "caf\\351\\0$PAINT" > blob')
    export(craftd)
    git(repo, "checkout", "-q", "-b", "develop")
    push(repo)
    git(hosted.bare, "symbolic-ref", "HEAD", "refs/heads/develop")

    stranger = do_job(hosted, FILE, *people.open_issue("stranger"))
    assert not stranger.failed and "stranger is not known as a collaborator" in stranger.log
    people.open_pull("stranger", fork=True)
    fork = do_job(hosted, FILE, *people.comment("owner", 2))
    assert not fork.failed and "a fork's code" in fork.log

    job = do_job(hosted, FILE, *people.open_issue("member", "the till"), PAINT="ultramarine\ncobalt")
    assert job.failed and not github.asked("POST") and "No pull request was opened" in job.log
    assert "artifact `work`" in job.log and "on its way" not in job.log and "Could not fetch" not in job.log
    [patch] = (job.temp / "work").iterdir()
    git(repo, "apply", patch)
    assert "the till" in (repo / "half").read_text() and b"ultramarine" not in patch.read_bytes()
    assert FILE in (repo / "half").read_text()  # it began from the default branch, and not from main
    assert (repo / "blob").read_bytes() == b"caf\xe9\0" + HIDDEN + b"\n" + HIDDEN


def test_a_task_fires_here_exactly_while_github_does_not_run_it(craftd, github):
    repo = craftd.project(job=task(run="true", schedule="daily at 3am"))
    hosted = github.host(repo)

    def is_away():
        return not craftd.task("job")["next"]

    export(craftd)
    assert not is_away() and "not on origin's default branch" in alerts(craftd)
    push(repo)
    until(is_away)
    assert f"exported to GitHub Actions, as {FILE}" in craftd.cli("tasks") and "Add [github]" in alerts(
        craftd
    )
    craftd.restart()
    assert is_away() and "--remove" in craftd.cli("why", "job")
    github.connect(craftd)
    until(lambda: not alerts(craftd))

    craftd.save("job", task(run="true", schedule="daily at 4am"))
    until(lambda: "has changed since it was exported" in alerts(craftd))
    export(craftd)
    push(repo)
    until(lambda: not alerts(craftd))

    hosted.lists["runs of craftd-job.yml"].append(
        {"conclusion": "failure", "html_url": "https://example.com/7"}
    )
    until(lambda: "failed: https://example.com/7" in alerts(craftd))
    hosted.lists["states of craftd-job.yml"].append("disabled_inactivity")
    until(lambda: "disabled inactivity" in alerts(craftd) and not is_away())
    hosted.lists["states of craftd-job.yml"].append("active")
    until(is_away)

    craftd.stop()
    theirs = craftd.folder / "theirs"
    git(craftd.folder, "clone", "-q", hosted.bare, theirs)
    (theirs / FILE).unlink()
    push(theirs)
    craftd.start()
    until(lambda: "not on origin's default branch" in alerts(craftd) and not is_away())
    export(craftd, "--remove")
    assert not alerts(craftd)
