"""Tasks and pull requests said back in words."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from craftd.core.schedule import describe
from craftd.core.task import Task
from craftd.core.text import counted, listed

_describe = lru_cache(maxsize=4096)(describe)


def triggers_of(task: Task) -> list[str]:
    zone = f" ({task.timezone})" if task.timezone else ""
    others = f", also from {', '.join(task.trust)}" if task.trust else ""
    return [
        *(_describe(schedule) + ("" if schedule.zone else zone) for schedule in task.schedule),
        *([f"On changes to {', '.join(task.watch)}"] if task.watch else []),
        *(f"On {event}{others if event.startswith(('github:', 'webhook')) else ''}" for event in task.on),
    ]


def commands_of(task: Task) -> dict[str, str]:
    keys = ("context", "setup", "when", "unless", "run", "verify", "teardown")
    return {key: command for key in keys if (command := getattr(task, key))}


def dormant(task: Task, host: str) -> str:
    """Why the task's own keys give it no triggers on this machine."""
    if not task.enabled:
        return "it has `enabled: false`"
    if task.hosts and not {host.lower(), host.lower().partition(".")[0]} & {it.lower() for it in task.hosts}:
        return f"it runs on {', '.join(task.hosts)}, and this is {host}"
    return ""


def pull_in_words(pull: Mapping[str, Any]) -> str:
    """From the JSON that clients get."""
    state, parts = pull["checkState"], [f"#{pull['number']} {pull['state']}"] if pull["number"] else []
    if pull["delivery"]:
        parts.append("delivery failed" if pull["delivery"] == "stuck" else "on its way to GitHub")
    if pull["state"] == "open":
        names = listed([it["name"] for it in pull["checks"] if it["state"] == state], 5)
        parts += ["checks passed" if state == "passed" else f"checks {state}: {names}"] if state else []
        parts += [f"changes requested by {listed(who)}"] if (who := pull["changesRequestedBy"]) else []
        parts += [counted(pull["newComments"], "new comment")] if pull["newComments"] else []
    return "; ".join(parts)
