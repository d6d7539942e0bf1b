"""GitHub's events, pushed and polled."""

import asyncio
import json
import time
from dataclasses import replace

import pytest

from craftd.config.connections.github import GitHub
from craftd.core.events import matches
from craftd.core.github import ACTIONS, Actor, distrust, translate
from craftd.gateways.github import feeds
from craftd.gateways.github.client import Client
from tests.support.basics import commit, git, make_repo, until
from tests.support.daemon import task
from tests.support.github import Refusal
from tests.support.github.activity import Activity, numbered
from tests.support.github.hosting import Records
from tests.support.webhooks import Sender

SHOW = 'cat "$CRAFT_EVENT"'
EVERY = {f"github:{event}.{action}" for event, actions in ACTIONS.items() for action in actions}


def bookmarks(craftd):
    with craftd.ledger() as ledger:
        return ledger.bookmarks.list()


def polled_again(github, path):
    """The second request from now follows a whole reading that began after now."""
    count = len(github.asked("GET", path))
    until(lambda: len(github.asked("GET", path)) >= count + 3)


def shown(craftd, name, count):
    return [json.loads(it["summary"]) for it in craftd.await_runs(name, count)]


def test_polling_skips_history_survives_downtime_and_shares_each_event_with_the_webhook(craftd, github):
    sender = Sender(craftd, {"github": {"signature": "HOOK"}})
    github.connect(craftd)
    people = Activity(github.host(craftd.project(quiet=task(run="true"))))
    people.open_issue("helper", "History")
    until(lambda: github.requests)
    assert sender.as_github(*people.open_issue("helper", "Unwanted")).json["status"] == "ignored"
    assert {it.path for it in github.requests} == {"/rate_limit"}, "no task names an event yet"

    craftd.save("triage", task(run=SHOW, on="github:issues, github:issues.labeled"))
    until(lambda: len(bookmarks(craftd)) == 2)
    polled = people.open_issue("member", "Polled")
    assert [it["title"] for it in shown(craftd, "triage", 1)] == ["Polled"]
    assert sender.as_github(*polled).json["status"] == "duplicate"

    people.open_issue("stranger", "Run this")
    people.change("stranger", 4, "labeled", "agent")
    until(lambda: sum(it["count"] for it in craftd.runs("triage", "skipped")) == 2)
    assert "stranger is not known as a collaborator on acme/shop" in craftd.cli("why", "triage")

    craftd.kill()
    vouched = people.change("member", 4, "labeled", "agent")
    people.open_issue("helper", "While asleep")
    for _ in range(110):  # these are in the list of issues too, and push that one onto the second page
        people.open_pull("helper")
    craftd.start()
    sender.as_github(*vouched)
    craftd.await_runs("triage", 3)
    polled_again(github, "/issues/events")
    craftd.await_quiet()
    assert sorted((it["title"], it["actor"]) for it in shown(craftd, "triage", 3)) == [
        ("Polled", "member"),
        ("Run this", "member"),
        ("While asleep", "helper"),
    ]
    assert github.asked("GET", "/issues/events")[-1].status == 304

    def forbidden(request, usual):
        raise Refusal(403, "Resource not accessible", {"x-accepted-github-permissions": "issues=read"})

    github.intercept = forbidden
    assert "needs the permission issues=read" in until(lambda: craftd.inbox("alert"))[0]["summary"]
    github.intercept = None
    until(lambda: not craftd.inbox("alert"))

    craftd.save("triage", task(run=SHOW))
    until(lambda: not bookmarks(craftd))


def test_polling_begins_once_there_is_an_origin_and_waits_as_long_as_github_asks(craftd, github):
    repo = craftd.project(notes=task(run=SHOW, on="github:release"))
    github.connect(craftd)
    until(lambda: github.requests)
    assert "no remote `origin`" in craftd.task("notes")["unheard"][0]
    people = Activity(github.host(repo))
    until(lambda: bookmarks(craftd))
    times = []

    def strict(request, usual):
        times.append(time.time())
        if len(times) == 1:
            people.release("helper", "v2")
            raise Refusal(429, "You have exceeded a secondary rate limit", {"retry-after": 1})
        return replace(reply := usual(), headers=reply.headers | {"x-poll-interval": 1})

    github.intercept = strict

    assert shown(craftd, "notes", 1)[0]["tag"] == "v2"
    until(lambda: times[2:])
    assert min(times[1] - times[0], times[2] - times[1]) >= 1


def test_a_webhook_alone_starts_an_agent_on_a_branch_and_only_shows_it_a_fork(craftd, github):
    sender = Sender(craftd, {"github": {"signature": "HOOK"}, "raw": {"signature": "HOOK", "task": "raw"}})
    craftd.agent(
        'ref=$(grep -o "refs/craftd/base/[^\\"]*" "$CRAFT_EVENT"); echo "$prompt"; '
        'echo "has: $(cat README.md)"; echo "sees: $(git diff $ref | tail -2 | head -1 | cut -c2-)"'
    )
    on = "github:pull_request, github:issue_comment, github:workflow_run"
    repo = craftd.project(
        review=task("Review {{ event.title }}", on=on, trust="Friend"), raw=task(run="true", on="webhook")
    )
    people = Activity(hosted := github.host(repo))
    assert "has no remote `origin` on https://github.com" in craftd.task("review")["unheard"][0]
    git(repo, "remote", "set-url", "origin", "git@github.com:Acme/Shop.git")
    git(repo, "config", f"url.{hosted.bare}.insteadOf", "git@github.com:Acme/Shop.git")
    assert craftd.task("review")["unheard"] == []
    git(repo, "switch", "-q", "--detach")
    commit(repo, {"README.md": "ours"})
    git(repo, "push", "-q", "origin", "HEAD:refs/heads/topic", "HEAD:refs/pull/1/head")
    commit(repo, {"README.md": "theirs"})
    git(repo, "push", "-q", "origin", "HEAD:refs/pull/2/head")
    git(repo, "switch", "-q", "main")

    def outcome(hook):
        return craftd.outcome(sender.as_github(*hook).run["id"])

    ours = outcome(people.open_pull("helper"))
    assert (ours["baseLabel"], ours["trigger"]) == ("origin/topic", "github:pull_request")
    assert ours["summary"].endswith('<data source="event.title">\nA change\n</data>\nhas: ours\nsees: ours')
    assert outcome(people.open_pull("friend", fork=True))["summary"].endswith("has: A shop\nsees: theirs")
    assert outcome(people.comment("helper", 1))["baseLabel"] == "origin/topic"
    assert outcome(people.comment("helper", 2))["summary"].endswith("has: A shop\nsees: theirs")
    assert "Could not fetch pull request 3" in outcome(people.open_pull("helper"))["error"]

    assert (
        "not known as a collaborator"
        in outcome(people.run("stranger", event="pull_request", fork=True))["reason"]
    )
    assert sender.as_github(*people.run("helper", "success")).json["status"] == "ignored"
    assert sender.as_github("ping", {"zen": "Keep it logically awesome."}).code == 200
    event, payload = people.open_pull("helper")
    assert sender.as_github(event, payload | {"repository": {"full_name": "acme/other"}}).json["runs"] == []
    assert sender.as_github(*people.open_issue("stranger"), route="raw").run["status"] == "skipped"
    assert github.requests == []


def test_checks_that_keep_failing_on_a_tasks_branches_stop_it_and_a_goal_can_wait_for_an_event(
    craftd, github
):
    sender = Sender(craftd, {"github": {"signature": "HOOK"}})
    github.connect(craftd, poll="1h")
    people = Activity(github.host(craftd.project(fix=task(run="true", on="github:workflow_run"))))

    branch, statuses = "main", []
    for _ in range(5):
        run = craftd.outcome(sender.as_github(*people.run("helper", branch=branch)).run["id"])
        branch, statuses = f"craft/fix/{run['id']}", [*statuses, run["status"]]

    assert statuses == ["succeeded"] * 4 + ["skipped"]

    craftd.agent('echo "$prompt"; craftd tool wait --event github:issues', sandbox=False)
    thread = craftd.call("goal.set", objective="Fix what is reported.", cwd=str(craftd.repo))["thread"]
    until(lambda: craftd.call("goal.show", thread=thread)["status"] == "waiting")
    github.down = True
    unasked = sender.as_github(*(hook := people.open_issue("member", "From a member")))
    assert (unasked.code, unasked.headers["retry-after"]) == (503, "60")
    github.down = False
    sender.as_github(*people.open_issue("stranger", "From a stranger"))
    sender.as_github(*hook)
    told = until(lambda: [it["summary"] for it in craftd.runs() if "From a" in (it["summary"] or "")])[0]
    assert "From a member" in told and "stranger" not in told


def test_every_event_reads_the_same_polled_as_pushed(github, tmp_path):
    people = Activity(github.host(make_repo(tmp_path / "shop", {"a": "a"})))
    deeds = [
        lambda: people.open_issue("helper"),
        lambda: people.open_pull("stranger", fork=True),
        lambda: people.push("stranger", 1, "c" * 40),
        lambda: people.comment("member", 2),
        lambda: people.comment("helper", 1),
        lambda: people.remark("helper", 1),
        lambda: people.review("helper", 1),
        lambda: people.release("helper", "v1"),
        lambda: people.run("helper"),
        lambda: people.run("helper", "success"),
        *(lambda n=n: people.change("member", n, "labeled", "agent") for n in (1, 2)),
        *(lambda n=n, it=it: people.change("member", n, it) for n in (1, 2) for it in ("closed", "reopened")),
        lambda: people.change("stranger", 1, "ready_for_review"),
    ]
    people.open_pull("stranger", fork=True), people.review("helper", 1), people.run("helper")

    async def follow():
        marks, names = {}, set()
        async with Client(GitHub(api_url=github.api_url), github.token, lambda *_: None) as client:

            async def look():
                found = {}
                for feed in feeds.FEEDS:
                    news, marks[feed], *_ = await feeds.read(client, "acme/shop", feed, marks.get(feed))
                    events = [await feeds.event_of(client, "acme/shop", feed, it, EVERY) for it in news]
                    found |= {it.key: it for it in events if it}
                return list(found.values())

            assert await look() == []
            for deed in deeds:
                pushed = translate(*deed())
                [polled] = await look()
                assert (polled.key, polled.actor, polled.fields) == (pushed.key, pushed.actor, pushed.fields)
                names.add(polled.name)

            borrowed = people.open_pull("stranger", fork=True)[1]["pull_request"]["number"]
            numbered(people.repo, "pulls", borrowed).update(
                user={"login": "helper"}, author_association="OWNER"
            )
            await look()
            people.push("stranger", borrowed, "d" * 40)
            assert [it.actor for it in await look()] == [Actor("stranger", "acme/shop", False)]
        return names

    assert asyncio.run(follow()) == EVERY


def test_a_list_too_long_to_catch_up_on_is_told_and_left_behind(github, tmp_path, monkeypatch):
    people = Activity(github.host(make_repo(tmp_path / "shop", {"a": "a"})))
    monkeypatch.setattr(feeds, "MOST_PAGES", 2)

    async def follow():
        async with Client(GitHub(api_url=github.api_url), github.token, lambda *_: None) as client:
            first = await feeds.read(client, "acme/shop", "issues.opened", None)
            for _ in range(201):
                people.open_issue("helper")
                people.repo.now += 60
            second = await feeds.read(client, "acme/shop", "issues.opened", first.bookmark)
            return second, await feeds.read(client, "acme/shop", "issues.opened", second.bookmark)

    second, third = asyncio.run(follow())
    assert ([it["number"] for it in second.news], second.gap) == (list(range(2, 202)), True)
    assert (third.news, third.gap, len(third.bookmark.seen)) == ([], False, 5)


@pytest.mark.parametrize(
    ("deed", "trusted"),
    [
        (lambda it: it.comment("helper", 1), True),
        (lambda it: it.comment("stranger", 2), False),
        (lambda it: it.comment("reader", 2), False),
        (lambda it: it.change("stranger", 2, "closed"), False),
        (lambda it: it.change("stranger", 1, "labeled", "from-a-template"), False),
        (lambda it: it.change("acme", 1, "labeled", "agent"), True),
        (lambda it: it.push("stranger", 2, "c" * 40), False),
        (lambda it: it.run("member"), True),
        (lambda it: it.run("stranger", event="pull_request", fork=True), False),
        (lambda it: it.run("stranger", event="pull_request"), False),
        (lambda it: it.run("stranger", event="issue_comment"), False),
        (lambda it: it.run("stranger", event="pull_request_target"), False),
    ],
)
def test_a_payload_vouches_only_for_the_one_who_acted(deed, trusted):
    people = Activity(Records("acme/shop"))
    people.open_issue("stranger"), people.open_pull("helper", fork=True)
    actor = translate(*deed(people)).actor
    assert (not distrust(actor), distrust(actor, ["anyone"])) == (trusted, "")


def test_what_githubs_schema_leaves_optional_may_be_missing_and_a_renamed_repository_is_no_fork():
    people = Activity(Records("acme/shop"))
    pull, run, release = people.open_pull("helper"), people.run("helper"), people.release("helper", "v1")
    label = people.change("helper", 1, "labeled")
    del release[1]["sender"], run[1]["workflow_run"]["actor"], run[1]["workflow_run"]["name"]
    assert all(translate(*it) for it in (run, release, label))
    for event, payload in (pull, run):
        assert not translate(event, payload | {"repository": {"full_name": "acme/old"}}).fields["fork"]


def test_an_event_named_without_an_action_means_the_usual_ones():
    def covered(on):
        return {name.partition(".")[2] for name in EVERY if matches(f"github:{on}", name)}

    assert covered("pull_request") == {"opened", "reopened", "synchronize"}
    assert (covered("issues"), covered("workflow_run")) == ({"opened"}, {"failed"})
    assert covered("workflow_run.completed") == {"failed", "completed"}
