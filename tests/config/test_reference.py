"""What craftd ships and documents agrees with the loader."""

import re
import subprocess
import sys

import pytest

from craftd.config.keys import KEYS
from craftd.config.schedules import parse_schedules
from craftd.config.schema import generated
from craftd.config.templates import starter, templates
from craftd.core.task import Task
from tests.config.loading import loaded
from tests.support.basics import ROOT


def test_the_docs_are_in_step_with_the_keys():
    for path, text in generated(ROOT / "docs").items():
        assert path.read_text() == text, "run `python -m craftd.config.schema docs`"


def test_each_key_is_a_field_of_a_task():
    assert {key.name for key in KEYS} == set(Task.__struct_fields__) - {
        "name",
        "prompt",
        "verify_inherited",
        "confined",
        "duty",
    }


def test_each_documented_schedule_parses():
    rows = (ROOT / "docs/schedules.md").read_text().split("## ")[1].splitlines()
    examples = [
        text for row in rows if row.startswith("|") for text in re.findall("`(.+?)`", row.split("|")[2])
    ]
    assert [text for text in examples if not parse_schedules([text])] == ["manual"]


def test_the_templates_are_valid_and_documented():
    shipped = {name: it.path.read_text() for name, it in templates(ROOT).items()}
    found = loaded({f"tasks/{name}.md": text for name, text in shipped.items()})
    assert (len(found.entries), found.problems) == (6, [])
    assert all(f"`{name}`" in (ROOT / "docs/tasks.md").read_text() for name in shipped)
    assert loaded({"tasks/a.md": shipped["morning-priorities"]}, "personal").problems == []


@pytest.mark.parametrize("name", ["tidy-up", "'odd # {name}"])
@pytest.mark.parametrize("place", ["git", "folder", "personal"])
def test_the_starter_is_a_valid_manual_task(name, place):
    found = loaded({f"tasks/{name}.md": starter(name)}, place)
    task = found.entries[name].task
    assert (found.problems, task.schedule, task.watch, task.on) == ([], (), (), ())
    assert task.title.lower() == name.replace("-", " ")


def test_a_plain_task_needs_no_heavy_import():
    script = (
        "import sys; from craftd.config.tasks import load\n"
        r"assert not load({'tasks/a.md': b'---\ncron: daily\nwatch: *.py\nrun: x\n---'}, 'git', 0).problems"
        "\nprint(*{'yaml', 'tomllib', 'difflib', 'pathspec'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split() == []
