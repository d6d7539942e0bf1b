"""The inputs that a task names, and those that a person gives it."""

import re
from collections.abc import Mapping

from craftd.config.spelling import closest
from craftd.core.errors import CraftError
from craftd.core.prompt import inputs_named
from craftd.core.task import Task
from craftd.core.wording import commands_of


def inputs_of(task: Task) -> dict[str, bool]:
    """Those that it names, and whether it needs each."""
    needed = dict.fromkeys(inputs_named(task.prompt) if task.is_agent else (), True)
    known = {_plain(name) for name in needed}
    read = map(str.lower, re.findall(r"CRAFT_INPUT_([A-Z0-9_]+)", " ".join(commands_of(task).values())))
    return needed | {name: False for name in read if name not in known}


def check_inputs(task: Task, given: Mapping[str, str]) -> list[str]:
    """Refuse a near miss. Any other unknown name gets only a note, since a script or a hook may read it."""
    for name, value in given.items():
        if not re.fullmatch(r"[\w-]+", name, re.ASCII) or "\0" in value:
            raise CraftError(f"{name!r} cannot be an input.", "Use letters, digits, - and _ in its name.")
    named = {_plain(name): name for name in inputs_of(task)}
    unknown = [name for name in given if _plain(name) not in named]
    absent = sorted(named.keys() - map(_plain, given))
    for name in unknown:
        if meant := closest(_plain(name), absent):
            raise CraftError(f"{task.name} has no input {name}.", f"Did you mean {named[meant]}?")
    return [f"Neither the prompt nor a command names the input {name}." for name in unknown]


def _plain(name: str) -> str:
    return name.lower().replace("-", "_")
