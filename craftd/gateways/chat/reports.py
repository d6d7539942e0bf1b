"""The socket's answers, in words that fit a phone."""

from craftd.core.text import counted, first_line, head
from craftd.core.units import format_tokens
from craftd.gateways.api.views import Json

LISTED = 50
HELP = """\
/status: what runs, and what waits for you
/tasks: what can be run
/run TASK [NAME=VALUE] [--budget 200k]
/cancel TASK
/answer TEXT: if one question waits
/goals: how they stand
/goal [REPO:] OBJECTIVE [--budget 500k] [--max-turns 20]
/pause [GOAL]
/resume [GOAL] [--budget 1M] [--max-turns 80]

Reply to a question to answer it, or to a result to continue its thread.
Approving files and applying changes is done on the machine."""


def title(run: Json) -> str:
    return f"{run['repo']}/{run['task']} (`{run['id']}`)"


def started(run: Json) -> str:
    if run["status"] == "skipped":
        return f"{title(run)} did not start: {run['reason']}"
    return "\n".join([f"Started {title(run)}.", *run["notes"]])


def answered(run: Json) -> str:
    return f"Answered {title(run)}: {run['question']['answer']}"


def status(overview: Json, daemon: Json) -> str:
    spent, limit = format_tokens(daemon["today"]["tokens"]), format_tokens(daemon["dailyBudget"])
    counts = overview["counts"]
    lines = [
        f"{counted(counts['open'], 'run')} open, {counted(counts['inbox'], 'item')} in the inbox.",
        f"Today: {spent} of {limit} tokens.",
        *(["All triggers are paused."] if overview["paused"] else []),
        *(f"{it['name']} waits for its {it['why']}." for it in daemon["agents"]),
        *(f"{it['name']} is {it['state']}." for it in daemon["connections"] if it["state"] != "connected"),
        *_section("Open", [_run(it) for it in overview["open"]]),
        *_section("Inbox", [_item(it) for it in overview["inbox"]]),
        *_section("Lately", [_run(it) for it in overview["recent"][:3]]),
    ]
    return "\n".join(lines)


def tasks(briefs: list[Json]) -> str:
    lines = [f"`{it['repo']}/{it['name']}` {it['state']}" for it in briefs[:LISTED]]
    more = [f"and {len(briefs) - LISTED:,} more"] if briefs[LISTED:] else []
    return "\n".join(lines + more) or "There are no tasks."


def goal(it: Json) -> str:
    tokens = f"{format_tokens(it['tokensUsed'])} of {format_tokens(it['tokenBudget'])} tokens"
    turns = f", {it['turns']} of {counted(it['maxTurns'], 'turn')}" if it["maxTurns"] else ""
    check = f"Its check is `{it['verify']}`." if it["verify"] else "No command checks it."
    status = "at a limit" if it["status"].endswith("Limited") else it["status"]
    standing = f"`{it['thread']}` in {it['repo']} is {status}{_because(it['reason'])}"
    return "\n".join([_gist(it["objective"]), standing, f"{tokens}{turns}. {check}"])


def _section(heading: str, lines: list[str]) -> list[str]:
    return ["", f"**{heading}**", *lines] if lines else []


def _run(it: Json) -> str:
    if (it["reason"] or "").startswith(it["status"]):  # as in "waiting for your answer"
        return f"{title(it)} {_gist(it['reason'])}"
    return f"{title(it)} {it['status']}{_because(it['reason'])}"


def _item(it: Json) -> str:
    where = "/".join(filter(None, (it["repo"], it["task"])))
    return f"{where} {it['kind']}{_because(it['summary'])}".strip()


def _because(text: str | None) -> str:
    return f": {_gist(text)}" if text else ""


def _gist(text: str) -> str:
    return head(first_line(text), 120)
