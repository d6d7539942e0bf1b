import json
import subprocess
import time

import pytest

from tests.formats.place import HERE, with_folder_in_place
from tests.support.basics import git, need, until, write
from tests.support.daemon import OPEN
from tests.support.desktop import linux_only

STATUSES = {*OPEN, "succeeded", "failed", "skipped", "missed", "cancelled", "interrupted"}


def keeps(old, new):
    """A later answer may have more fields."""
    if isinstance(old, dict):
        return all(name in new and keeps(value, new[name]) for name, value in old.items())
    if isinstance(old, list):
        return all(any(keeps(item, other) for other in new) for item in old)
    return old == new


def unpack(craftd, archive):
    """The daemon's clock is set back to the morning after, or it would rightly prune what is old."""
    folder = craftd.folder
    subprocess.run(["tar", "-xf", archive, "--no-same-owner", "-C", folder], check=True)
    behind = time.time() - (folder / "answers.json").stat().st_mtime - 1
    clock = f"import time\nreal = time.time\ntime.time = lambda: real() - {behind}\n"
    write(folder, {"clock/sitecustomize.py": clock, "shop/morning": ""})
    need("unshare")
    craftd.launcher = with_folder_in_place(folder)
    craftd.env |= {"CRAFTD_HOME": "/srv/craftd", "PYTHONPATH": "/srv/clock"}
    return json.loads((folder / "answers.json").read_text())


@linux_only
@pytest.mark.parametrize("archive", sorted(HERE.glob("format-*.tar.xz")), ids=lambda it: it.name)
def test_an_earlier_state_folder_is_served_whole_and_its_work_goes_on(craftd, archive):
    answers = unpack(craftd, archive)
    runs = next(answer for method, _, answer in answers if method == "run.list")
    by_status = {run["status"]: run["id"] for run in runs}
    assert by_status.keys() == STATUSES

    for method, params, old in answers:
        new = craftd.call(method, **params)
        old = [run for run in old if run["status"] not in OPEN] if method == "run.list" else old
        for item in old if isinstance(old, list) else [old]:
            goes_on = method != "run.list" and {item.get("name"), item.get("task")} & {"slow", "asks"}
            assert goes_on or keeps([item], new if isinstance(new, list) else [new]), (method, item, new)

    until(lambda: craftd.show(by_status["waiting"])["status"] == "waiting")
    craftd.call("run.answer", answer="red", run=by_status["waiting"])
    ends = [craftd.outcome(by_status[status])["status"] for status in OPEN]
    assert ends == ["succeeded", "interrupted", "succeeded"]
    for task in ("edits", "thread:count"):
        change = next(it for it in craftd.inbox("change") if it["task"] == task)
        assert craftd.call("change.apply", run=change["id"])["commit"]
    craftd.call("campaign.merge", id=craftd.call("campaign.list")[0]["id"])
    discarded = next(run["id"] for run in runs if run["change"] == "discarded")
    assert craftd.call("change.undo", run=discarded)["state"] == "waiting"
    assert git(craftd.folder / "shop", "show", "HEAD:goal.txt") == "one"
    assert not [it for it in craftd.inbox("alert") if "ledger" in it["summary"]]
