"""A task said back in words."""

from functools import lru_cache

from craftd.core.schedule import describe
from craftd.core.task import Task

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
