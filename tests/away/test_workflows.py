"""What `craftd export github-actions` writes, and what it refuses to."""

import itertools
import json
import subprocess
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
import yaml
from click.testing import CliRunner

from craftd.cli import craftd as cli
from craftd.config.tasks import load
from craftd.core.errors import CraftError
from craftd.core.schedule import Cron, slots
from craftd.core.slots import upcoming
from craftd.export import crons, source
from tests.support.basics import git, make_repo, need, write
from tests.support.daemon import task, task_files

NOW = datetime.fromisoformat("2027-03-01T00:00Z").timestamp()
SOURCE = "git+https://example.com/acme/craftd@0123abc"


def translated(**keys):
    found = load({"tasks/t.md": task(run="true", **keys).encode()}, "git", NOW).entries["t"].task
    return found, *crons.translate(found, found.window, "Europe/Berlin", NOW)


def export(*args):
    result = CliRunner().invoke(cli, ["export", "github-actions", "--json", *args], catch_exceptions=False)
    return json.loads(result.stdout)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    repo = make_repo(tmp_path / "shop", {".github/workflows/ci.yml": "name: CI\n"})
    monkeypatch.chdir(repo)
    return repo


@pytest.mark.parametrize(
    "keys",
    [
        {"schedule": "weekdays at 06:30"},
        {"schedule": "30 2 * * *", "timezone": "America/New_York"},
        {"schedule": "[mondays at 9am, 'fridays at 17:45']", "timezone": "Asia/Kolkata"},
        {"schedule": "0 4 */2 * *"},
        {"schedule": "0 4 1,15 * 5"},
        {"schedule": "*/20 * * * 0", "window": "22:30-07:10"},
    ],
)
def test_the_lines_give_the_tasks_own_times_across_clock_changes(keys):
    found, lines, _ = translated(**keys)
    ours = upcoming(found.schedule, ZoneInfo(found.timezone or "Europe/Berlin"), NOW, NOW, found.window)
    theirs = slots([Cron(line.cron, line.zone) for line in lines], ZoneInfo("UTC"), NOW, NOW)
    assert list(itertools.islice(theirs, 300)) == list(itertools.islice(ours, 300))


@pytest.mark.parametrize("minutes", [5, 90, 1440])
def test_an_interval_keeps_its_pace_and_says_that_its_times_move(minutes):
    _, lines, notes = translated(schedule=f"every {minutes}m")
    times = itertools.islice(slots([Cron(*line) for line in lines], ZoneInfo("UTC"), NOW, NOW), 600)
    assert {b - a for a, b in itertools.pairwise(times)} == {minutes * 60}
    assert "tied to the clock" in notes[0]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"schedule": "every 2m"}, "every 5 minutes"),
        ({"schedule": "*/7 * * * *"}, "every 5 minutes"),  # from :56 to :00
        ({"schedule": "[daily at 9am, '0 9 1 1 *']"}, "every 5 minutes"),
        ({"schedule": "every 7h"}, "uneven"),
        ({"schedule": "every 3d"}, "uneven"),
        ({"schedule": "2030-01-01T09:00"}, "no year"),
        ({"schedule": "0 9 L * *"}, "last or nth"),
        ({"schedule": "0 9 * * 1#2"}, "last or nth"),
        ({"schedule": "0 9 */2 * 1"}, "both day fields"),
        ({"schedule": "0 9 * * *", "window": "22:00-07:00"}, "window"),
    ],
)
def test_a_schedule_that_github_cannot_keep_is_refused(keys, said):
    with pytest.raises(CraftError, match=said):
        translated(**keys)


def test_actionlint_passes_every_kind_of_workflow(shop):
    events = "[github:pull_request, github:issues.labeled, github:issue_comment, github:release, "
    events += (
        "github:pull_request_review, github:pull_request_review_comment, github:workflow_run, event:go, wake]"
    )
    tasks = {
        "nightly": task(
            "Fix {{ input.what }}", schedule="weekdays at 2:30", timezone="Europe/Berlin", agent="claude"
        ),
        "triage": task(
            "Look", on=events, watch="*.py", thread="log", agent="[codex, gemini]", env="NPM_TOKEN"
        ),
        "it's $(odd)": task(run="echo $CRAFT_INPUT_WHO", schedule="every 90m"),
        "asked": task(run="true", on="github:issue_comment"),
    }
    write(shop, task_files(tasks) | {"web/.craft/tasks/nightly.md": task("Go", agent="opencode")})
    made = {name: export(name, "--source", SOURCE) for name in tasks}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(shop / "web")
        made["web"] = export("nightly", "--source", SOURCE, "--runs-on", "self-hosted", "--runs-on", "linux")

    files = [it["file"] for it in made.values()]
    linted = subprocess.run([need("actionlint"), *files], capture_output=True, text=True)
    assert (len(set(files)), linted.returncode, linted.stdout) == (5, 0, "")
    jobs = {name: yaml.safe_load((shop / it["file"]).read_text())["jobs"]["run"] for name, it in made.items()}
    assert not any("${{" in step.get("run", "") for job in jobs.values() for step in job["steps"])
    assert jobs["it's $(odd)"]["permissions"] == {"contents": "read"}
    assert "conclusion == 'failure'" in jobs["triage"]["if"] and "if" not in jobs["asked"]
    assert made["nightly"]["schedule"] == [{"cron": "30 2 * * 1-5", "timezone": "Europe/Berlin"}]
    notes = " ".join(made["triage"]["notes"])
    assert all(word in notes for word in ("`watch`, `on: wake`", "`thread`", "daily_budget", "fork"))


def test_only_craftds_own_untouched_file_is_replaced(shop):
    write(shop, task_files({"job": task(run="true")}))
    file = shop / ".github/workflows/craftd-job.yml"
    file.write_text("name: mine\n")
    with pytest.raises(CraftError, match="not written by craftd"):
        export("job", "--source", SOURCE)
    export("job", "--source", SOURCE, "--runs-on", "self-hosted", "--force")

    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert (export("job")["source"], export("job")["runsOn"]) == (SOURCE, ["self-hosted"])

    file.write_text(edited := file.read_text().replace("self-hosted", "big"))
    for more in ((), ("--remove",)):
        with pytest.raises(CraftError, match="has been edited"):
            export("job", *more)
    assert file.read_text() == edited


def test_craftd_comes_from_a_named_place_and_never_from_an_index(tmp_path, monkeypatch):
    for name in (
        "craftd",
        "craftd==1.0",
        "http://example.com/c.whl",
        "https://me:key@example.com/c.whl",
        "./../c",
    ):
        with pytest.raises(CraftError, match="--source"):
            source.checked(name)

    checkout = make_repo(tmp_path / "craftd", {"a": ""})
    origin = json.dumps({"url": checkout.as_uri(), "dir_info": {}})
    write(
        tmp_path,
        {"craftd-1.dist-info/direct_url.json": origin, "craftd-1.dist-info/METADATA": "Name: craftd\n"},
    )
    monkeypatch.syspath_prepend(tmp_path)
    git(checkout, "remote", "add", "origin", "https://me:key@example.com/acme/craftd.git")
    with pytest.raises(CraftError, match="--source"):  # the commit was never pushed
        source.of_this_install()
    git(checkout, "update-ref", "refs/remotes/origin/main", "HEAD")
    assert (
        source.of_this_install()
        == f"git+https://example.com/acme/craftd.git@{git(checkout, 'rev-parse', 'HEAD')}"
    )
