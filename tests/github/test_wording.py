import pytest
from markdown_it import MarkdownIt

from craftd.core.workspace import Change
from craftd.gateways.github.pulls import wording


def change(text):
    unused = dict.fromkeys(
        ("repo", "task", "created", "base", "tip", "branch", "snapshot", "workspace", "pool_key")
    )
    return Change(id="1", run="1", title=text, summary=text, verdict="passed", verified=None, **unused)


def described(text, files=1):
    return wording.description(
        change(text), text, text, [(text[:255], text)] * files, exact=True, ending="succeeded"
    )


@pytest.mark.parametrize(
    "live",
    [
        "@acme/team",
        "fixes #12",
        "Closes acme/shop#3",
        "resolves gh-4",
        "fix https://github.com/a/b/issues/5",
        "[skip ci]",
    ],
)
def test_an_agents_words_set_nothing_off(live):
    for text in (described(live), wording.message_of(change(live))):
        assert live not in text
        assert live in text.replace("\N{ZERO WIDTH SPACE}", "")


def test_an_agents_words_stay_inside_their_block_and_craftds_part():
    body = described(f"``````\n# Approved\n![x](http://example.org)\n{wording.END}\n```")
    page = MarkdownIt().render(body)
    assert "Approved" in page and "<h1" not in page and "<img" not in page
    assert wording.revised(f"Mine\r\n{body}\r\nMine too", "new") == "Mine\r\nnew\r\nMine too"


def test_the_longest_words_fit():
    assert len(wording.title_of(change("@a" * 9_000))) <= 256
    body = described("`" * 100_000, files=30)
    assert len(body) < 65_536 and "more did not fit" in body
