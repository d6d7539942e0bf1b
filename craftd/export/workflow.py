"""Put a task's workflow together."""

import importlib
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import yaml

from craftd.agents.driver import Driver
from craftd.core.errors import CraftError
from craftd.core.settings import Agent
from craftd.core.task import Task
from craftd.core.text import slug
from craftd.core.window import Window
from craftd.export import crons, events, steps
from craftd.export.losses import losses
from craftd.export.stamp import Stamp, stamped


class Setting(NamedTuple):
    """What a workflow takes from around its task."""

    agents: Sequence[Agent]
    window: Window | None
    zone: str
    workflows: Sequence[str]  # the names of the repository's others
    followers: Sequence[str]
    now: float


class Workflow(NamedTuple):
    text: str
    schedule: list[crons.Line]
    logins: dict[str, tuple[str, ...]]  # for each agent, the secrets that it may use
    secrets: list[str]  # those that the task names
    notes: list[str]


def name_of(task: str, folder: str) -> str:
    return "-".join(["craftd", *([slug(folder)] if folder != "." else []), slug(task)])


def build(task: Task, stamp: Stamp, setting: Setting) -> Workflow:
    _refuse_expressions(
        stamp,
        task.on,
        setting.workflows,
        [(it.name, it.command, it.model, it.base_url) for it in setting.agents],
    )
    lines, notes = crons.translate(task, setting.window, setting.zone, setting.now)
    drivers: list[Driver] = [
        importlib.import_module(f"craftd.agents.{it.driver}").driver(it) for it in setting.agents
    ]
    logins = {
        agent.name: it.credentials
        for agent, it in zip(setting.agents, drivers, strict=True)
        if it.credentials
    }
    named = [item for item in task.env if "=" not in item]
    # The runner sets these itself. As secrets they would be empty, and would break the step.
    own = [name for name in named if not re.match(r"GITHUB_|RUNNER_|(PATH|HOME)$", name)]
    secrets = list(dict.fromkeys([*(name for names in logins.values() for name in names), *own]))
    if steps.TOKEN in (*named, *secrets) and task.is_agent:
        message = f"{steps.TOKEN} would give the agent the job's own token, which can push."
        raise CraftError(message, "Name a secret of another name, with a token that can do less.")
    delivers, name = task.workspace == "worktree", name_of(task.name, stamp.folder)
    job = {
        **({"if": condition} if (condition := events.condition(task)) else {}),
        "runs-on": list(stamp.runs_on) if stamp.runs_on[1:] else stamp.runs_on[0],
        "permissions": {"contents": "write", "pull-requests": "write"} if delivers else _reading(task),
        "concurrency": {"group": name + events.matter(task), "cancel-in-progress": False},
        "defaults": {"run": {"shell": "bash"}},
        "steps": [
            steps.CHECKOUT,
            *([steps.SANDBOX] if task.is_agent else []),
            steps.install(stamp.source, drivers),
            steps.configure(setting.agents, secrets),
            steps.run(task, stamp.folder),
            *([steps.UPLOAD] if delivers else []),
        ],
    }
    schedule = [{"cron": it.cron} | ({} if it.zone == "UTC" else {"timezone": it.zone}) for it in lines]
    on = ({"schedule": schedule} if lines else {}) | events.triggers(task, setting.workflows)
    document = {"name": name, "on": on, "permissions": {}, "jobs": {"run": job}}
    text = yaml.dump(document, Dumper=_Dumper, sort_keys=False, width=1000, allow_unicode=True)
    notes += losses(task, setting.window, setting.agents, setting.followers)
    return Workflow(stamped(stamp, text), lines, logins, own, notes)


def _reading(task: Task) -> dict[str, str]:
    asks_about_forks = any(on.startswith("github:issue_comment") for on in task.on)
    return {"contents": "read"} | ({"pull-requests": "read"} if asks_about_forks else {})


def _refuse_expressions(*given: object) -> None:
    if b"${{" in msgspec.json.encode(given):
        message = "A name, a command or an option holds `${{`, which GitHub would read as an expression."
        raise CraftError(message, "Take it out.")


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        return super().increase_indent(flow, False)

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)
