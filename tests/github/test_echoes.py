"""What a task's own work causes on GitHub must not keep starting it."""

import time
from types import SimpleNamespace

import pytest
from msgspec import structs

from craftd.core.github import translate
from craftd.core.pull import Pull, Push
from craftd.core.repo import Repo
from craftd.core.task import Task, TaskId
from craftd.core.workspace import Change
from craftd.engine.job import Engine
from craftd.engine.tasks.shelf import Listing
from craftd.system.paths import Paths
from craftd.triggers.outside import Delivery, Outside
from tests.support.github.activity import Activity
from tests.support.github.hosting import Records

STOPPED = ["queued"] * 4 + ["skipped"]


class Shop:
    """One task, whose runs all add to one branch as a thread's do, and end as soon as they are claimed."""

    def __init__(self, engine, path):
        self.engine, self.branch = engine, ""
        self.repo = Repo(name="shop", path=path, place="folder", top=path)
        self.task = Task(name="fix", title="", debounce=0, workspace="worktree", retries=0, trust=("bot",))
        self.listing = Listing(TaskId(str(path), "fix"), self.repo, "fix.md", self.task)
        events = SimpleNamespace(from_github=lambda _: {"any"}, heard=SimpleNamespace(emit=lambda *_: None))
        events.listeners = lambda name, _: [(self.listing, name)]
        self.door, self.people = Outside(engine, events), Activity(Records("acme/shop"))
        self.people.open_pull("helper")

    def hear(self, hook):
        [run] = self.door.github(str(self.repo.path), translate(*hook))
        return self.work(run)

    def work(self, run):
        if (status := run.status) == "queued":
            now = self.people.repo.now
            run.status, run.started, run.finished = "succeeded", now, now + 60
            run.spec = self.task
            self.engine.ledger.runs.put(run)
            self.branch = self.branch or f"craft/fix/{run.id}"
            blank = dict.fromkeys(("title", "summary", "base", "tip", "pool_key", "workspace"), "")
            own = {"repo": self.repo, "task": "fix", "branch": self.branch, "created": time.time()}
            change = Change(id=self.branch[-8:], run=run.id, snapshot=False, **own, **blank)
            self.engine.ledger.changes.put(change)
            self.engine.pulls.save(Pull(title="", number=1, pushed=Push("", "", "f" * 40), **own))
        return status

    def later(self):
        self.people.repo.now += 600
        return self.people


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("CRAFTD_HOME", str(tmp_path))
    (paths := Paths.find()).create()
    engine = Engine.open(paths)
    yield Shop(engine, tmp_path)
    engine.ledger.close()


def test_checks_that_keep_failing_on_one_branch_stop_a_task_but_a_review_starts_it_afresh(shop):
    assert [shop.hear(shop.later().run("helper", branch=shop.branch)) for _ in range(5)] == STOPPED
    shop.people.open_pull("helper", shop.branch)
    assert [shop.hear(shop.later().review("helper", 2)) for _ in range(5)] == ["queued"] * 5


def test_an_agent_with_a_token_that_answers_its_own_comments_is_stopped_and_a_busy_person_is_not(shop):
    assert [shop.hear(shop.people.comment("helper", 1)) for _ in range(5)] == ["queued"] * 5
    shop.task = structs.replace(shop.task, env=("GH_TOKEN",))
    assert [shop.hear(shop.people.comment("helper", 1)) for _ in range(5)] == STOPPED
    assert [shop.hear(shop.people.push("helper", 1, it * 40)) for it in "12345"] == ["queued"] * 5
    assert shop.hear(shop.later().comment("helper", 1)) == "queued"


def test_a_bot_that_comments_on_each_push_is_stopped(shop):
    assert [shop.hear(shop.later().comment("bot", 1)) for _ in range(5)] == STOPPED


def test_a_route_that_is_sent_each_push_is_stopped(shop):
    pushes = (Delivery("raw", "", {"ref": f"refs/heads/{shop.branch}"}) for _ in range(5))
    assert [shop.work(shop.door.start(shop.listing, it)) for it in pushes] == STOPPED


def test_a_task_is_not_started_by_its_own_delivery_but_by_a_persons_push_to_it(shop):
    shop.hear(shop.later().open_pull("helper"))
    assert shop.hear(shop.later().open_pull("helper", shop.branch, "f" * 40)) == "skipped"
    assert shop.hear(shop.later().push("helper", 3, "e" * 40)) == "queued"
