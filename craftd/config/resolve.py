"""From the keys that were given to a whole task: defaults, and keys that do not go together."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from craftd.config.keys import TABLE
from craftd.config.problems import Problem, Severity
from craftd.config.table import Given
from craftd.core.goal import BUDGET
from craftd.core.repo import Place
from craftd.core.task import Task

Keys = Mapping[str, Given]

_AGENT_ONLY = frozenset(name for name, key in TABLE.keys.items() if key.agent_only)
# The keys of which one must be given for a prompt variable to have a value.
_SOURCES = {"context": ("context",), "gate": ("when", "unless"), "event": ("on", "watch", "schedule")}


def resolve(name: str, file: str, own: Keys, defaults: Keys, place: Place) -> tuple[Task, list[Problem]]:
    shell = "run" in own
    workspace = _workspace(own, defaults, place)
    given = {**_inherited(defaults, shell, workspace), **own}
    fields: dict[str, Any] = {"debounce": 0.05 if shell else 30.0, "retries": 0 if shell else 2}
    fields |= {key: item.value for key, item in given.items() if not (shell and key in _AGENT_ONLY)}
    fields |= {"name": name, "title": fields.get("title") or name, "workspace": workspace}
    fields["verify_inherited"] = bool(fields.get("verify")) and "verify" not in own
    if fields.get("goal"):
        fields = {"budget": BUDGET, **fields, "thread": fields.get("thread") or name}
    if shell:
        body = fields.pop("prompt", "")
        fields.setdefault("description", body)
    task = Task(**fields)
    problems = [*_misplaced(task, given, place), *(_shell(own) if shell else _agent(task, own, file))]
    return task, problems


def _workspace(own: Keys, defaults: Keys, place: Place) -> str:
    if chosen := own.get("workspace") or ("run" not in own and defaults.get("workspace")):
        return str(chosen.value)
    if place == "personal":
        return "none"
    return "worktree" if place == "git" and "run" not in own else "project"


def _inherited(defaults: Keys, shell: bool, workspace: str) -> dict[str, Given]:
    worktree = workspace == "worktree"
    code = worktree or (not shell and workspace != "none")
    applies = {"all": True, "agent": not shell, "code": code, "worktree": worktree}
    return {name: item for name, item in defaults.items() if applies[TABLE.keys[name].inherit]}


def _at(item: Given, severity: Severity, message: str) -> Problem:
    return Problem(item.file, item.line, severity, message)


def _misplaced(task: Task, given: Keys, place: Place) -> Iterator[Problem]:
    if place == "personal":
        for name in ("workspace", "watch", "if_changed"):
            if getattr(task, name) not in ((), "none"):
                yield _at(
                    given[name], "error", f"This `{name}` needs a repo. Move the task to one's .craft/tasks."
                )
    elif place == "folder" and task.workspace == "worktree":
        message = "A worktree needs a git repository. Run `git init`, or use `workspace: project`."
        yield _at(given["workspace"], "error", message)
    if place != "git" and "commit" in task.on:
        yield _at(given["on"], "error", "`on: commit` needs a git repository. Move the task to one.")
    if task.workspace != "worktree":
        for name in ("base", "protect", "deliver"):
            if getattr(task, name) not in ("", (), "review"):
                yield _at(
                    given[name], "error", f"`{name}` needs `workspace: worktree`. Set that, or remove it."
                )


def _shell(own: Keys) -> Iterator[Problem]:
    if not own["run"].value:
        yield _at(own["run"], "error", "`run` is empty. Give a command, or remove it to make an agent task.")
    if "{{" in own["run"].value and re.search(r"\{\{\s*(task|run|event|input|gate|last)\.", own["run"].value):
        yield _at(own["run"], "warning", "`{{ }}` is not filled in for commands. Use the CRAFT_* variables.")
    for name in _AGENT_ONLY.intersection(own):
        yield _at(
            own[name], "warning", f"`{name}` is for agent tasks and is ignored here. Remove it, or `run`."
        )


def _agent(task: Task, own: Keys, file: str) -> Iterator[Problem]:
    prompt = own.get("prompt", Given("", file, 1))
    if not task.prompt:
        yield _at(prompt, "error", "There is nothing to do. Write a prompt, or give a command with `run`.")
    if "{{" not in task.prompt:
        return
    for variable, sources in _SOURCES.items():
        use = re.search(rf"(?<!\\)\{{\{{\s*{variable}(\.[\w.]+)?\s*\}}\}}", task.prompt)
        if use and not any(getattr(task, source) for source in sources):
            line = prompt.line + task.prompt.count("\n", 0, use.start())
            wanted = " or ".join(f"`{source}`" for source in sources)
            yield Problem(
                prompt.file, line, "warning", f"`{use[0]}` will be empty. Add {wanted}, or remove it."
            )
