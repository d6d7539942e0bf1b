"""Messages arrive whole and once, or `status` says why not."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from craftd.gateways.chat.markup import Dialect, spans, split
from craftd.gateways.discord import Discord
from craftd.gateways.telegram import Telegram
from tests.chat.waiting import delivery, settled
from tests.support.basics import until
from tests.support.chat import TOKEN, discord, telegram, units
from tests.support.daemon import task

DIALECTS = [(Telegram.dialect, telegram.visible), (Discord.dialect, discord.visible)]
CODE = "\n".join(f"if a{n} < b & c: print('```')" for n in range(400))
LONG = " ".join(f"<{n}>" for n in range(1500))


def test_two_refusals_and_a_restart_give_one_run_and_each_part_once(craftd, chat):
    craftd.agent(f"echo '{LONG}'", sandbox=False)
    craftd.configure(retry_delay="1h")
    craftd.project(job=task("Report", workspace="none"), other=task(run="echo news"))
    chat.script = [None, 502, 502]
    run = craftd.run("job")
    until(lambda: "502" in (delivery(craftd)["reason"] or ""))
    craftd.kill()
    craftd.configure(retry_delay="50ms")
    chat.script += [None, 429]
    craftd.start()
    settled(craftd)
    assert "".join(it.text for it in chat.sent) == f"shop/job succeeded\n{LONG}"
    assert (chat.refused, len(craftd.runs()), craftd.show(run["id"])["summary"]) == (3, 1, LONG)

    chat.refusing = 403
    assert craftd.run("other")["status"] == "succeeded"
    until(lambda: delivery(craftd)["failed"])
    status = craftd.cli("status")
    assert f"delivery failed for 1: {chat.name.title()} answered 403" in status and TOKEN not in status


@pytest.mark.parametrize(("dialect", "visible"), DIALECTS, ids=["telegram", "discord"])
@pytest.mark.parametrize(
    "text",
    ["word " * 2000, "x" * 10_000, "\U0001f600" * 2049, "!" * 4096, "<&*_" * 2000, f"```py\n{CODE}\n```"],
    ids=["words", "one word", "emoji", "marks", "escapes", "code"],
)
def test_a_long_message_is_split_after_formatting_and_loses_nothing(dialect, visible, text):
    parts = split("", text, dialect)
    assert all(units(it.marked) <= dialect.limit for it in parts)
    assert "".join(visible(it.marked) for it in parts) == (CODE if text.startswith("```") else text)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([*"`*<&_\\ \n\U0001f600", "**", "\n```\n", "@a", "/b", "word" * 9]), max_size=80)
)
def test_any_text_is_cut_into_parts_that_fit_and_are_whole(pieces):
    text = "".join(pieces)
    for dialect, _ in DIALECTS:
        parts = split("Title", text, Dialect(80, dialect.mark_up))
        assert all(units(it.marked) <= 80 and it.plain.strip() for it in parts)
        whole = "".join(it.text for it in spans("Title", text))
        assert "".join("".join(it.plain for it in parts).split()) == "".join(whole.split())
    assert all(telegram.visible(it.marked) == it.plain for it in split("", text, Telegram.dialect))


def test_mentions_commands_and_disguised_links_stay_text():
    text = "@all /resume <@1> [a](https://x.example/a_b) **Done** `x<y`"
    assert [split("", text, dialect)[0].marked for dialect, _ in DIALECTS] == [
        "<code>@all</code> <code>/resume</code> &lt;<code>@1</code>&gt; [a](https://x.example/a_b) "
        "<b>Done</b> <code>x&lt;y</code>",
        r"\@all /resume \<\@1\> \[a\](https://x.example/a_b) **Done** `x<y`",
    ]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("## Summary\n# a comment", "<b>Summary</b>\n# a comment"),
        ("- **`total()`** rounds", "- <code>total()</code> rounds"),
        ("1. Run\n   ```sh\n   make\n   ```\nDone", "1. Run\n<pre>   make</pre>\nDone"),
        ("**shop/status failed**", "<b>shop/status failed</b>"),
        ("In /srv/cart.py.", "In <code>/srv/cart.py</code>."),
        ("/status, /goal x, <@ann>", "/status, <code>/goal</code> x, &lt;<code>@ann</code>&gt;"),
    ],
)
def test_an_agents_summary_reads_well_on_a_phone(text, shown):
    assert [it.marked for it in split("", text, Telegram.dialect)] == [shown]
