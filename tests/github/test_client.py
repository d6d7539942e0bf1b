import asyncio
import time
from types import SimpleNamespace

import httpx
import pytest

from craftd.config.connections.github import GitHub
from craftd.config.user import load_settings
from craftd.core.errors import CraftError
from craftd.core.pull import Pull
from craftd.gateways.github.client import Client, GitHubError
from craftd.gateways.github.errors import limit_ends
from craftd.gateways.github.pulls.reading import read
from craftd.gateways.github.remote import full_name, repository_of
from tests.support.basics import git, need, write
from tests.support.github import GitHub as Server
from tests.support.github import Refusal, Reply
from tests.support.github.hosting import Records


def using(github, steps, token=None):
    """Run steps(client), and give the states that the client reported."""
    states = []

    async def run():
        settings = GitHub(api_url=github.api_url)
        async with Client(settings, token or github.token, lambda *it: states.append(it[0])) as client:
            await steps(client)

    asyncio.run(run())
    return states


def test_lists_are_paged_and_cost_nothing_while_unchanged(github):
    items = list(range(250))
    github.intercept = lambda request, _: request.paged(items)

    async def steps(client):
        assert await client.all("/things") == items
        left = github.remaining
        assert await client.all("/things") == items
        assert github.remaining == left
        items.append(250)
        assert await client.all("/things") == items

    using(github, steps)
    assert [it.status for it in github.requests] == [200] * 3 + [304] * 5 + [200]


def test_the_token_follows_a_redirect_or_a_link_only_on_its_own_host(github, tmp_path):
    with Server(tmp_path) as other:
        replies = {
            "/old": Reply({}, 301, {"location": f"{github.api_url}/new"}),
            "/new": Reply(["moved"]),
            "/away": Reply({}, 302, {"location": f"{other.api_url}/new"}),
            "/list": Reply([1], headers={"link": f'<{other.api_url}/list?page=2>; rel="next"'}),
        }
        github.intercept = lambda request, _: replies[request.path]

        async def steps(client):
            assert await client.write("POST", "/old", a=1) == ["moved"]
            for path in ("/away", "/list"):
                with pytest.raises(GitHubError, match="token is not sent"):
                    await client.all(path)

        using(github, steps)
        assert github.asked("POST", "/new")[0].json == {"a": 1}
        assert not other.requests


def test_nothing_is_sent_during_a_rate_limit(github):
    github.remaining = 0

    async def steps(client):
        for _ in range(3):
            with pytest.raises(GitHubError, match="rate limit") as caught:
                await client.get("/repos/acme/shop")
            assert caught.value.passing
            assert caught.value.next_try(1) == pytest.approx(github.reset, abs=1)

    assert using(github, steps) == ["degraded"]
    assert len(github.requests) == 1


@pytest.mark.parametrize(
    ("status", "headers", "message", "streak", "wait"),
    [
        (403, {"retry-after": "7"}, "secondary rate limit", 0, 7),
        (429, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1500"}, "", 0, 500),
        (403, {"x-ratelimit-remaining": "9"}, "You have exceeded a secondary rate limit", 0, 60),
        (429, {}, "", 2, 240),
        (403, {"x-ratelimit-remaining": "9"}, "Resource not accessible", 0, None),
    ],
)
def test_each_kind_of_limit_is_waited_out(status, headers, message, streak, wait):
    response = httpx.Response(status, headers=headers, json={"message": message})
    assert limit_ends(response, streak, 1000) == (1000 + wait if wait else 0)


def test_errors_say_what_to_do(github):
    def forbid(*_):
        raise Refusal(
            403, "Resource not accessible", {"x-accepted-github-permissions": "pull_requests=write"}
        )

    async def steps(client):
        with pytest.raises(GitHubError, match=r"Bad credentials.\n.*craftd secret set GITHUB_TOKEN"):
            await client.get("/rate_limit")
        github.intercept = forbid
        with pytest.raises(GitHubError, match="needs the permission pull_requests=write") as caught:
            await client.get("/rate_limit")
        assert not caught.value.passing
        github.down = True
        with pytest.raises(GitHubError, match="out of reach") as caught:
            await client.get("/rate_limit")
        assert caught.value.passing and caught.value.next_try(5) > time.time()

    assert using(github, steps, "wrong") == ["failed", "connected", "degraded"]


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://github.com/acme/shop", "acme/shop"),
        ("https://me:secret@GitHub.com/acme/shop.js.git/", "acme/shop.js"),
        ("git@github.com:acme/shop.git", "acme/shop"),
        ("ssh://git@ssh.github.com:443/acme/.github.git", "acme/.github"),
        ("https://github.com.example.org/acme/shop", None),
        ("https://example.org/github.com/shop", None),
        ("https://github.com/acme/..", None),
        ("/srv/acme/shop.git", None),
    ],
)
def test_a_remote_names_its_repository(url, name):
    assert full_name(url, GitHub()) == name


def test_an_ssh_alias_stands_for_its_host(tmp_path, monkeypatch):
    need("ssh")
    monkeypatch.setenv("HOME", str(tmp_path))
    write(tmp_path, {".ssh/config": "Host work\n  HostName github.com\nHost lab\n  HostName lab.example\n"})
    git(tmp_path, "init", "-q")
    repo = SimpleNamespace(top=tmp_path, place="git", name="shop")
    git(tmp_path, "config", "remote.origin.url", "git@work:acme/shop.git")
    assert asyncio.run(repository_of(repo, GitHub())) == "acme/shop"
    git(tmp_path, "config", "remote.origin.url", "git@lab:acme/shop.git")
    with pytest.raises(CraftError, match="no remote `origin` on"):
        asyncio.run(repository_of(repo, GitHub()))


def test_a_token_that_may_not_read_check_runs_reads_the_latest_jobs(github):
    repo = github.repos["acme/shop"] = Records("acme/shop")
    about = {"number": 1, "state": "open", "merged_at": None, "html_url": "", "base": {"ref": "main"}}
    run = {"head_sha": "abc", "event": "push", "name": "CI", "html_url": "", "conclusion": None}
    job = {"name": "lint", "status": "completed", "html_url": None}
    runs = [run | {"id": id, "workflow_id": id // 3, "status": "queued"} for id in (3, 2, 1)]
    repo.lists["jobs 1"] = [job | {"id": 10, "conclusion": "cancelled"}]
    repo.lists["jobs 2"] = [job | {"id": 20, "conclusion": "failure"}]

    def fine_grained(request, answer):
        if request.path.endswith("/check-runs"):
            raise Refusal(403, "Resource not accessible by personal access token")
        if request.query.get("head_sha") == "abc":
            return request.paged(runs, "workflow_runs")
        return Reply(about | {"head": {"sha": "abc"}}) if request.path.endswith("/pulls/1") else answer()

    github.intercept = fine_grained
    pull = Pull(repo=None, branch="b", task="t", title="", created=0, repository=repo.name, number=1)
    using(github, lambda client: read(client, pull))
    assert [(it.name, it.state, it.job) for it in pull.checks] == [
        ("lint", "failed", 20),
        ("CI", "pending", 0),
    ]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", "https://github.com"),
        ('api_url = "https://api.corp.example/api/v3/"', "https://api.corp.example"),
        ('api_url = "https://api.acme.ghe.com"', "https://acme.ghe.com"),
        ('api_url = "http://corp.example/api/v3"', "only sent over https"),
        ('api_url = "corp.example"', "not the address"),
        ('token = "ghp_abc"', "secret's name"),
    ],
)
def test_the_table(tmp_path, line, expected):
    (tmp_path / "config.toml").write_text(f"[github]\n{line}\n")
    settings, problems = load_settings(tmp_path / "config.toml")
    assert expected in problems[0].message if problems else settings.connections["github"].web_url == expected
