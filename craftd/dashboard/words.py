"""The daemon's values, for people. Each is a filter in the templates."""

import time
from datetime import date, datetime
from urllib.parse import quote

from craftd.core.statuses import CAUSES, label
from craftd.core.units import format_duration
from craftd.dashboard.link import Json

TONES = {
    word: tone
    for tone, words in {
        "good": "succeeded passed complete done merged applied judged",
        "bad": "failed interrupted invalid",
        "warn": "missed held blocked budgetLimited usageLimited testsChanged planned review",
        "busy": "running active planning verifying open",
    }.items()
    for word in words.split()
}
VERDICTS = {
    "passed": "verified",
    "failed": "failed verification",
    "testsChanged": "passes only with changed tests",
    "judged": "judged done",
}


def tone(status: str | None) -> str:
    return TONES.get(status or "", "plain")


def verdict(verification: str | None) -> str:
    return VERDICTS.get(verification or "", "not verified")


def cause(trigger: str) -> str:
    return CAUSES.get(trigger, f"on {trigger}")


def relative(instant: str) -> str:
    ahead = datetime.fromisoformat(instant).timestamp() - time.time()
    if abs(ahead) < 60:
        return "in a moment" if ahead > 1 else "just now"
    span = format_duration(abs(ahead)).split()[0]
    return f"in {span}" if ahead > 0 else f"{span} ago"


def clock(instant: str) -> str:
    local = datetime.fromisoformat(instant).astimezone()
    days = (local.date() - date.today()).days
    near = {-1: "yesterday", 0: "today", 1: "tomorrow"}
    return f"{near.get(days) or f'{local:%a} {local.day} {local:%b}'} {local:%H:%M}"


def day(name: str) -> str:
    return f"{(it := date.fromisoformat(name)).day} {it:%b}"


def took(run: Json) -> str:
    end = datetime.fromisoformat(run["finishedAt"]).timestamp() if run["finishedAt"] else time.time()
    return format_duration(end - datetime.fromisoformat(run["startedAt"]).timestamp())


def home_of(task: str, repo: str) -> str:
    """The page of whatever a run is listed under."""
    kind, _, name = task.partition(":")
    if name and kind in ("thread", "campaign"):
        return f"#/{kind}s/{quote(name.partition(':')[0])}"
    return f"#/tasks/{quote(repo, safe='')}/{quote(task, safe='')}"


def owner(task: str | None) -> str:
    kind, _, name = (task or "").partition(":")
    return kind if name and kind in ("thread", "campaign") else task or ""


FILTERS = (tone, label, verdict, cause, relative, clock, day, took, home_of, owner)
