"""Outside text cannot drive the terminal, nor hide from the person who judges it."""

import ast
import re
import subprocess
from pathlib import Path

from craftd import cli
from craftd.core.text import plain, visible
from tests.support.basics import git, make_repo
from tests.support.daemon import task, task_files

# Dropping the first sequence whole would hide the command inside it.
NASTY = "\x1b]; touch pwned; \x07\x1b[2J\x9b\u202e\U000e0041"
ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e\U000e0041]")


def test_output_loses_its_sequences_and_what_is_judged_shows_them():
    assert plain(f"a{NASTY}\r\n\tb\udc9b") == "a\n\tb?"
    assert visible("a\x1b[8m\r\u202e\udc9b") == "a<U+001B>[8m<U+000D><U+202E><U+DC9B>"
    assert visible("👩‍💻 né\t日本\n") == "👩‍💻 né\t日本\n"


def test_one_module_does_all_of_the_printing():
    prints = re.compile(r"print|click\.(s?echo\w*|style)|sys\.std(out|err)(\.buffer)?\.write\w*")
    printing = {
        file.name
        for file in Path(cli.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Call) and prints.fullmatch(ast.unparse(node.func))
    }

    assert printing == {"terminal.py"}


def test_names_commands_and_diffs_are_spelt_out_and_a_patch_still_applies(craftd):
    script = f"printf 'ok\\033[2J\\n' > 'file{NASTY[-3:]}'; echo readable > other # {NASTY}"
    text = task(title=f"Tidy{NASTY}", run=script, workspace="worktree")
    repo = craftd.repo = make_repo(craftd.folder / "shop", task_files({"tidy": text}))
    git(repo, "switch", "-qc", "main\u202e\x9b")
    craftd.start()

    preview = craftd.cli("add", stdin="triggers\n")
    run = craftd.run("tidy")["id"]
    patch = craftd.cli("diff", run)
    seen = [preview, patch, craftd.cli("show", run), craftd.cli("apply", run)]

    assert not ACTIVE.search("".join(seen))
    assert "# <U+001B>]; touch pwned; <U+0007>" in preview
    assert "+readable" in patch
    subprocess.run(["git", "apply", "--reverse", "--check"], input=patch.encode(), cwd=repo, check=True)


def test_the_diff_to_approve_is_spelt_out_even_into_a_pipe(craftd):
    repo = craftd.project()
    craftd.stop()
    other = make_repo(craftd.folder / "other", task_files({f"new{NASTY[-3:]}": task(run=f"true {NASTY}")}))
    git(repo, "pull", "-q", "--no-rebase", "--no-edit", "--allow-unrelated-histories", str(other))
    craftd.start()

    seen = craftd.cli("approve", "--yes")

    assert not ACTIVE.search(seen)
    assert "true <U+001B>]; touch pwned" in seen
