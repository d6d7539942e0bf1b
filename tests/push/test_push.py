"""Notifications reach ntfy and Slack whole, inert and once, whatever the service does meanwhile."""

import json

import pytest

from craftd.config.secrets import write_secrets
from craftd.config.user import load_settings
from craftd.core.errors import CraftError
from craftd.gateways.push import ntfy as ntfy_module
from craftd.gateways.push.service import address
from tests.push.services import HOOK, TOKEN, TOPIC, Ntfy, Slack
from tests.support.basics import until
from tests.support.daemon import task

HOSTILE = "<!channel> <@U1> <https://a.example|your bank> &lt; *é* 🙂\nX-Email: a@example.com"


@pytest.fixture
def ntfy():
    with Ntfy() as service:
        yield service


@pytest.fixture
def slack():
    with Slack() as service:
        yield service


def connect(craftd, ntfy, slack, **secrets):
    usual = {"PHONE_URL": ntfy.url, "PHONE_TOKEN": TOKEN, "SLACK_WEBHOOK_URL": slack.url}
    write_secrets(craftd.home, usual | secrets)
    phone = {"service": "ntfy", "url": "PHONE_URL", "token": "PHONE_TOKEN"}
    craftd.configure(push={"phone": phone, "slack": {}})


def status(craftd):
    """The connection's state, its detail, and the targets' queues. No secret is ever among them."""
    whole = craftd.call("daemon.status")
    seen = json.dumps(whole) + (craftd.home / "logs/craftd.log").read_text()
    assert not [it for it in (TOPIC, TOKEN, HOOK.rpartition("/")[2]) if it in seen]
    link = next(iter(whole["connections"]), {"state": "", "detail": ""})
    queues = {it["channel"]: (it["pending"], it["failed"]) for it in whole["notifications"]}
    return (
        link["state"],
        link["detail"] or "",
        [queues.get(it, (0, 0)) for it in ("push.phone", "push.slack")],
    )


def test_results_and_questions_arrive_as_text_within_each_services_limits(craftd, ntfy, slack):
    connect(craftd, ntfy, slack)
    craftd.agent('craftd tool ask "Which port?" --option 80 --option 8080 --default 80')
    flood = "\n".join(["first", *["🙂&" * 300] * 9, "last"])
    craftd.project(
        {"hostile": f"{HOSTILE} {ntfy.url}", "flood": flood},
        hostile=task(run="cat hostile"),
        flood=task(run="cat flood"),
        ask=task("Ask."),
    )

    runs = []
    for count, name in enumerate(("hostile", "flood", "ask"), 1):
        runs.append(craftd.begin(name)["id"])
        until(lambda count=count: len(ntfy.shown) == len(slack.shown) == count)

    hostile, long, question = ntfy.shown
    assert (hostile["title"], hostile["priority"]) == ("shop/hostile succeeded", 3)
    assert hostile["message"].startswith(HOSTILE) and TOPIC not in hostile["message"]
    assert slack.shown[0] == f"{hostile['title']}\n{hostile['message']}"
    assert all(
        "…" in it and it.endswith(f"craftd show {runs[1]}") for it in (long["message"], slack.shown[1])
    )
    assert question["message"] == f"Which port?\n1. 80\n2. 8080\ncraftd answer {runs[2]} ..."
    assert question["priority"] == 4
    until(lambda: status(craftd) == ("connected", "", [(0, 0), (0, 0)]))
    craftd.call("run.cancel", run=runs[2])


def test_news_outlasts_an_outage_a_restart_a_rate_limit_and_a_bad_secret(craftd, ntfy, slack):
    connect(craftd, ntfy, slack, SLACK_WEBHOOK_URL=slack.url + "old")
    slack.answers = [(400, "invalid_token", {})]
    craftd.configure(retry_delay="1s")
    ntfy.down = True
    craftd.project(one=task(run="echo first"), two=task(run="echo second"))

    craftd.run("one")
    until(lambda: ntfy.requests > 1 and slack.requests and "invalid_token" in status(craftd)[1])
    state, detail, queues = status(craftd)
    assert (state, queues, slack.requests) == ("failed", [(1, 0), (1, 0)], 1)
    assert "phone: ntfy is out of reach" in detail
    assert "slack: Slack answered 400 invalid_token. Check SLACK_WEBHOOK_URL" in detail

    craftd.stop()
    ntfy.down, ntfy.answers = False, [(502, f"No {ntfy.url}", {}), (429, '{"error": "limit reached"}', {})]
    slack.answers = [(429, "rate_limited", {"retry-after": "2"})]
    connect(craftd, ntfy, slack)
    craftd.start()
    until(lambda: not slack.answers)
    craftd.run("two")
    until(lambda: len(ntfy.shown) == len(slack.shown) == 2)
    until(lambda: status(craftd) == ("connected", "", [(0, 0), (0, 0)]))
    assert [it["message"].split()[0] for it in ntfy.shown] == ["first", "second"]
    assert [it.split("\n")[1] for it in slack.shown] == ["first", "second"]


def test_a_refused_message_is_not_repeated_and_a_strangers_page_is_no_delivery(craftd, ntfy, slack):
    connect(craftd, ntfy, slack, PHONE_TOKEN="")
    craftd.configure(retry_delay="30s")
    craftd.settings["push"]["phone"]["titles_only"] = True
    craftd.configure()
    slack.answers = [(400, "invalid_payload", {})]
    reserved = json.dumps({"code": 40010, "error": "topic name is not allowed"})
    ntfy.answers = [(200, "<html>Sign in to the Wi-Fi</html>", {}), (400, reserved, {})]
    craftd.project(one=task(run="echo private"))

    craftd.run("one")
    until(lambda: status(craftd)[2] == [(1, 0), (0, 1)])
    assert "phone: The secret PHONE_TOKEN is not set." in status(craftd)[1]
    for token, said in (
        ("tk_first0guess", "the answer is not ntfy's"),
        ("tk_second0guess", "not allowed. Check"),
        ("tk_third0guess", "403 forbidden"),
    ):
        write_secrets(
            craftd.home, {"PHONE_URL": ntfy.url, "PHONE_TOKEN": token, "SLACK_WEBHOOK_URL": slack.url}
        )
        until(lambda said=said: said in status(craftd)[1])
    write_secrets(craftd.home, {"PHONE_URL": ntfy.url, "PHONE_TOKEN": TOKEN, "SLACK_WEBHOOK_URL": slack.url})

    assert until(lambda: ntfy.shown) == [{"topic": TOPIC, "message": "shop/one succeeded", "priority": 3}]
    assert (slack.requests, slack.shown) == (1, [])


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("[push]", "names no target"),
        ('[push]\nurl = "NTFY_URL"', "must be a table"),
        ("[push.phone]", "needs a `service`"),
        (f'[push.ntfy]\nurl = "https://ntfy.example/{TOPIC}"', "not its value"),
        (f'[push.ntfy]\ntopic = "{TOPIC}"', "Did you mean `url`"),
        ('[push.slack]\ntoken = "T"', "no token but its URL"),
    ],
)
def test_a_mistaken_table_says_what_to_write_and_repeats_no_secret(tmp_path, text, reason):
    (tmp_path / "config.toml").write_text(text)
    settings, (problem,) = load_settings(tmp_path / "config.toml")
    assert (reason in problem.message, TOPIC in problem.message, settings.connections) == (True, False, {})


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        (TOPIC, "not a URL"),
        (f"https://ntfy.example:x/{TOPIC}", "not a URL"),
        (f"http://ntfy.example/{TOPIC}", "not https"),
        ("https://ntfy.example/", "does not end in a topic"),
    ],
)
def test_an_unusable_url_is_refused_before_anything_is_sent(url, reason):
    with pytest.raises(CraftError, match=reason) as error:
        ntfy_module.Ntfy("URL", address("URL", url), {})
    assert TOPIC not in str(error.value)
