"""The templates that craftd ships or a repo keeps, and new tasks made from them."""

import json
from pathlib import Path
from typing import NamedTuple

from craftd.config.writing import file_name, write_new
from craftd.core.errors import CraftError

_FOLDER = Path(__file__).with_name("builtin")
_OWN = Path("automations", "templates")

_STARTER = """\
---
title: {title}

# With no trigger, this task runs only by hand, with `craftd run`. Uncomment what you need.
# schedule: weekdays at 9am
# watch: src/**
# on: commit

# Skip the run, at no cost, if this command succeeds:
# unless: make test

# craftd runs this afterwards to decide whether the work is good:
# verify: make test

# budget: 300k

# To run a shell command instead of an agent:
# run: make lint
---
Read this project and suggest the three most useful improvements. Change nothing.
"""


class Template(NamedTuple):
    source: str
    path: Path


def templates(craft: Path) -> dict[str, Template]:
    """A `.craft` folder's own come over built-in ones of the same name."""
    places = (("built in", _FOLDER), ("repo", craft / _OWN))
    return {
        path.stem: Template(source, path) for source, folder in places for path in sorted(folder.glob("*.md"))
    }


def new_task(folder: Path, name: str, template: str, known: dict[str, Template]) -> Path:
    """In a `.craft` folder or the personal one. With no template, it is the starter."""
    if template and template not in known:
        raise CraftError(f"There is no template {template}.", f"Choose from {', '.join(known)}.")
    path = folder / "tasks" / file_name(name or template)
    if (twin := folder / "automations" / f"{path.stem}.toml").exists():
        raise CraftError(f"{twin} has that name already.", "Choose another.")
    write_new(path, known[template].path.read_text("utf-8-sig") if template else starter(path.stem))
    return path


def save_as_template(task: Path, craft: Path, name: str) -> Path:
    if task.suffix != ".md":
        raise CraftError("Only a markdown task can become a template.")
    write_new(target := craft / _OWN / file_name(name or task.stem), task.read_text("utf-8-sig"))
    return target


def starter(name: str) -> str:
    """A valid manual task that shows the commonest keys."""
    title = name.replace("-", " ").replace("_", " ").strip()
    title = title[:1].upper() + title[1:]
    return _STARTER.format(
        title=title if title.replace(" ", "").isalnum() else json.dumps(title, ensure_ascii=False)
    )
