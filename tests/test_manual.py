"""The manual's examples load, its commands exist and its links lead somewhere."""

import re
import shlex

import click
from markdown_it import MarkdownIt

from craftd.cli import SECTIONS
from craftd.cli import craftd as root
from craftd.config.hooks import load_hooks
from craftd.config.plan import parse_plan
from craftd.config.user import load_settings
from tests.config.loading import loaded
from tests.support.basics import ROOT

PAGES = {
    path: MarkdownIt().enable("table").parse(path.read_text())
    for path in (ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md")))
}


def blocks(*languages):
    found = [
        (path.name, it.content)
        for path, tokens in PAGES.items()
        for it in tokens
        if it.type == "fence" and it.info in languages
    ]
    assert found
    return found


def spans(*types):
    return [
        (path, it)
        for path, tokens in PAGES.items()
        for at in tokens
        for it in at.children or ()
        if it.type in types
    ]


def anchors(path):
    tokens = PAGES[path]
    headings = (tokens[n + 1].content for n, it in enumerate(tokens) if it.type == "heading_open")
    return {re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings}


def test_each_link_resolves_and_the_readme_leads_to_each_page():
    reached = set()
    for page, link in spans("link_open", "image"):
        address = link.attrs.get("href") or link.attrs["src"]
        if "://" not in address:
            file, _, anchor = address.partition("#")
            target = (page.parent / file).resolve() if file else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (page.name, address)
            reached |= {target} if page.name == "README.md" else set()
    assert set((ROOT / "docs").glob("*.md")) <= reached


def test_each_task_file_and_hook_loads():
    fronts = [(page, f"---\n{text}---\nWork.\n") for page, text in blocks("yaml")]
    for page, text in blocks("markdown") + fronts:
        assert loaded({"tasks/a.md": text}).problems == [], page
    for page, text in blocks("json"):
        hooks, problems = load_hooks(page, text.encode())
        assert hooks and not problems


def test_each_toml_example_loads(tmp_path):
    for page, text in blocks("toml"):
        if "[[step]]" in text:
            assert parse_plan(text).steps
        elif page == "tasks.md":
            file = "automations/a.toml" if text.startswith("task") else "config.toml"
            assert loaded({file: text, "tasks/fix-tests.md": "Work."}).problems == []
        else:
            (tmp_path / page).write_text(text)
            assert load_settings(tmp_path / page)[1] == []


def test_each_command_is_in_the_manual_and_has_the_options_shown():
    texts = [text for _, text in blocks("sh", "")] + [it.content for _, it in spans("code_inline")]
    shown = set()
    for line in re.findall(r"(?m)(?:^|&& |\| |\$[ (]|host )craftd ([a-z][^#&|)\n]*)", "\n".join(texts)):
        command, words = root, [it.strip("[]") for it in shlex.split(line)]
        shown.add(words[0])
        while isinstance(command, click.Group) and words:
            command = command.get_command(click.Context(command), words.pop(0))
            assert command, line
        options = {name for it in command.params for name in (*it.opts, *it.secondary_opts)}
        assert {it for it in words if it.startswith("--")} <= options, line
    assert shown == {name for names in SECTIONS.values() for name in names}
