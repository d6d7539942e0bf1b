"""Goals, for people."""

import sys

from craftd.cli import output
from craftd.cli.parts import Json, daemon, here, watch
from craftd.core.statuses import GOING
from craftd.core.text import counted, first_line
from craftd.core.units import format_duration, format_tokens

WAITS = {"user": "for you", "outside": "on something outside"}
BAR = 30


def name_of(goal: Json) -> str:
    return str(goal["name"] or goal["thread"])


def limits(goal: Json) -> str:
    turns = f" and {counted(goal['maxTurns'], 'turn')}" if goal["maxTurns"] else ""
    return f"{format_tokens(goal['tokenBudget'])} tokens{turns}"


def doing(goal: Json) -> str:
    if goal["waitingFor"]:
        return f"waiting {WAITS[goal['waitingFor']]}"
    return "working" if goal["status"] == "active" else ""


def goal_table(goals: list[Json]) -> None:
    headings = ("thread", "repo", "status", "now", "turns", "tokens", "verify", "objective")
    output.listing(goals, headings, _row, "No goals yet. Set one with `craftd goal set`.")


def _row(it: Json) -> tuple[str, ...]:
    standing = it["status"], doing(it), str(it["turns"]), _used(it), it["verification"]
    return name_of(it), it["repo"], *standing, it["objective"]


def show_goal(goal: Json) -> None:
    if output.printed_json(goal):
        return
    loop = goal["loop"]
    pace = loop and (f"every {format_duration(loop['seconds'])}" if loop["seconds"] else "at its own pace")
    most = goal["maxTurns"]
    turns = f"{goal['turns']} of {counted(most, 'turn')}" if most else counted(goal["turns"], "turn")
    output.say(goal["objective"], bold=True)
    output.fields(
        [
            ("Thread", f"{name_of(goal)} in {goal['repo']}"),
            ("Status", goal["status"]),
            ("Now", doing(goal)),
            ("Reason", goal["reason"]),
            ("Wakes", output.relative(goal["wakesAt"])),
            ("Loop", loop and f"{pace}, expiring {output.relative(loop['expires'])}"),
            ("Used", f"{_used(goal)} tokens, {turns}, {format_duration(goal['timeUsedSeconds'])}"),
            ("Check", goal["verify"] or (None if loop else "none: a fresh conversation judges it")),
            ("Verify", goal["verification"] or (None if loop else "not verified")),
            ("Branch", goal["branch"]),
            ("Plan", goal["plan"]),
            ("Notes", "\n".join(goal["notes"][-10:])),
            ("Anchors", "\n".join(goal["anchors"])),
            ("Helpers", "\n".join(map(_helper, goal["helpers"]))),
            ("Campaigns", "\n".join(f"{it['id']} {it['status']}: {it['title']}" for it in goal["campaigns"])),
            ("Score", goal["score"] and _chart(goal["score"]["history"])),
            ("Sidecar", goal["sidecar"]),
        ]
    )
    if goal["report"]:
        output.say(f"\n{goal['report']}")
    if goal["change"] and not goal["run"]:
        output.hint(f"\nNext: craftd diff|apply|discard {goal['change']}")


def stay_with(thread: str) -> None:
    """Follow a goal until it stops, and exit 1 unless what its branch holds was checked to be done."""
    goal = watch(
        lambda: daemon().call("goal.show", thread=thread, cwd=here()),
        lambda it: it["status"] not in GOING and not it["run"],
        lambda it: f"{counted(it['turns'], 'turn')} taken; {it['reason'] or it['status']}",
    )
    show_goal(goal)
    sys.exit(goal["status"] != "complete" or goal["changedSince"])


def _used(goal: Json) -> str:
    return f"{format_tokens(goal['tokensUsed'])} of {format_tokens(goal['tokenBudget'])}"


def _helper(it: Json) -> str:
    unmerged = ", unmerged" if it["unmerged"] else ""
    return f"{it['id']} {it['status']}{unmerged}: {it['latest'] or it['title']}"


def _chart(history: list[Json]) -> str:
    values = [it["value"] for it in history if it["value"] is not None] or [0]
    low, span = min(*values, 0), max(*values, 0) - min(*values, 0) or 1
    lines = []
    for it in history[-25:]:
        value, mark = it["value"], "█" if it["kept"] else "░"
        bar = "" if value is None else mark * max(round((value - low) / span * BAR), 1)
        note = first_line(it["tried"])[:40] if it["kept"] else "rolled back"
        lines.append(
            f"{it['turn']:>3} {bar:<{BAR}} {'-' if value is None else f'{value:g}'}  {note}".rstrip()
        )
    return "\n".join(lines)
