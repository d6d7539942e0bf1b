"""The menu's words. Times are clock times, since "in 5m" would need a redraw every minute."""

from datetime import date, datetime

from craftd.core.statuses import label
from craftd.core.text import counted, plain
from craftd.core.units import format_cost, format_tokens
from craftd_tray.state import Json, needs_you

KINDS = {"change": "Review", "failure": "Failed"}


def line(text: str, limit: int = 40) -> str:
    """Outside text as one short line."""
    words = " ".join(plain(text).split())
    return words if len(words) <= limit else words[: limit - 1].rstrip() + "…"


def when(instant: str, today: date | None = None) -> str:
    moment, today = datetime.fromisoformat(instant).astimezone(), today or date.today()
    days = (moment.date() - today).days
    if abs(days) > 6:
        return f"{moment.day} {moment:%b}" + ("" if moment.year == today.year else f" {moment.year}")
    named = {-1: "yesterday ", 0: "", 1: "tomorrow "}
    return f"{named.get(days, f'{moment:%a} ')}{moment:%H:%M}"


def status(view: Json | None) -> str:
    if view is None:
        return "The daemon is not running"
    counts, today = view["counts"], view["today"]
    until = f" until {when(view['pausedUntil'])}" if view["pausedUntil"] else ""
    doing = _joined(
        "Needs you" if needs_you(view) else "",
        f"Paused{until}" if view["paused"] else "",
        *(f"{counts[it]:,} {it}" for it in ("running", "waiting", "queued") if counts[it]),
    )
    cost = f" ({format_cost(today['costUsd'])})" if today["costUsd"] else ""
    return _joined(doing or "Idle", f"{format_tokens(today['tokens'])} tokens{cost} today")


def open_run(run: Json) -> str:
    since = f" since {when(run['startedAt'])}" if run["status"] == "running" and run["startedAt"] else ""
    return _joined(_name(run), run["status"] + since)


def past_run(run: Json) -> str:
    return _joined(_name(run), run["status"], when(run["finishedAt"] or run["createdAt"]))


def goal(it: Json) -> str:
    return _joined(f"Goal: {line(it['objective'], 36)}", label(it["status"]), counted(it["turns"], "turn"))


def progress(it: Json) -> str:
    turns = f"{it['turns']} of {counted(it['maxTurns'], 'turn')}" if it["maxTurns"] else ""
    budget = f" of {format_tokens(it['tokenBudget'])}" if it["tokenBudget"] else ""
    return _joined(turns, f"{format_tokens(it['tokensUsed'])}{budget} tokens")


def task(it: Json) -> str:
    state = "" if it["state"] == "ready" else it["state"]
    return _joined(line(it["name"]), state, f"next: {when(it['next'])}" if it["next"] else "")


def inbox_item(it: Json) -> str:
    kind = KINDS.get(it["kind"], it["kind"].capitalize())
    return _joined(kind, _name(it), line(it["summary"], 50))


def _name(it: Json) -> str:
    return "/".join(line(part, 30) for part in (it["repo"], it["task"]) if part)


def _joined(*parts: str) -> str:
    return " · ".join(filter(None, parts))
