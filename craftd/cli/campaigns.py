"""Campaigns, for people."""

import sys
from collections.abc import Callable, Iterator

from craftd.cli import output
from craftd.cli.parts import Json, daemon, watch
from craftd.cli.pulls import describe_pull
from craftd.cli.runs import VERDICTS, spend
from craftd.core.text import first_line
from craftd.core.units import format_tokens

MARKS = {"done": "●", "running": "◐", "pending": "○", "failed": "✗", "blocked": "◌", "cancelled": "-"}
NEXT = {
    "unplanned": "retry|refine|edit|reject",
    "proposed": "approve|reject",
    "planned": "refine|edit|approve|reject",
    "review": "diff|merge|pr|add",
    "paused": "resume|retry|accept|cancel",
}


def counts(campaign: Json) -> str:
    others = (
        f", {count} {status}"
        for status, count in campaign["counts"].items()
        if status not in ("done", "pending")
    )
    return f"{campaign['counts'].get('done', 0)} of {len(campaign['steps'])} done{''.join(others)}"


def show_campaign(campaign: Json) -> None:
    if output.printed_json(campaign):
        return
    attempts = campaign["verificationAttempts"]
    output.say(campaign["title"], bold=True)
    output.fields(
        [
            (
                "Campaign",
                f"{campaign['id']} in {campaign['repo']}"
                + (f", from {campaign['source']}" if campaign["source"] else ""),
            ),
            ("Status", campaign["status"]),
            ("Now", campaign["runs"] and campaign["doing"]),
            ("Reason", campaign["reason"]),
            ("Steps", campaign["steps"] and counts(campaign)),
            ("Verify", attempts and f"{VERDICTS[campaign['verification']]}, attempt {attempts}"),
            ("Repair", campaign["repair"]),
            ("Spent", f"{spend(campaign['usage'])}; the budget is {format_tokens(campaign['tokenBudget'])}"),
            ("Branch", campaign["branch"]),
            ("Pull request", describe_pull(campaign["pull"])),
            ("Evidence", "\n".join(campaign["evidence"][:10])),
            ("Folder", campaign["folder"]),
        ]
    )
    if campaign["steps"]:
        output.say()
        output.table(("graph", "step", "status", "run", "needs", "about"), list(_rows(campaign["steps"])))
    if campaign["proposal"]:
        output.say(f"\nA new plan is proposed:\n\n{campaign['proposal']}")
    if campaign["commands"] and (campaign["status"] == "planned" or campaign["proposal"]):
        output.say("\nIt would run these, in the sandbox:")
        output.fields([(f"  {name}", command.strip()) for name, command in campaign["commands"]])
    if verbs := NEXT.get(_phase(campaign)):
        output.hint(f"\nNext: craftd campaign {verbs} {campaign['id']}")


def tell_merge(it: Json) -> None:
    if (pull := it["pull"]) and pull["state"] == "merged":
        what, onto, then = f" pull request #{pull['number']}", pull["target"], "`git pull` brings it here."
    else:
        what, onto, then = "", "your HEAD", "`craftd undo` takes it back."
    again = f", after verifying it on {onto}" if it["verifiedAgain"] else ""
    output.answer(it, f"Merged{what} as {it['commit'][:10]}{again}. {then}")


def planned(id: str) -> Json:
    return _until(id, lambda it: it["status"] != "planning")


def stay_with(id: str) -> None:
    """Follow a campaign until it needs the user, and exit 1 unless it is ready to merge."""
    campaign = _until(
        id, lambda it: it["status"] not in ("planning", "running", "verifying") and not it["runs"]
    )
    show_campaign(campaign)
    if campaign["status"] not in ("review", "merged") or campaign["verification"] not in ("passed", None):
        sys.exit(1)


def _until(id: str, is_over: Callable[[Json], bool]) -> Json:
    return watch(
        lambda: daemon().call("campaign.show", id=id),
        is_over,
        lambda it: f"{it['id']} is {it['status']}: {counts(it)}",
    )


def _phase(campaign: Json) -> str:
    if campaign["proposal"]:
        return "proposed"
    return "unplanned" if campaign["status"] == "paused" and not campaign["base"] else str(campaign["status"])


def _rows(steps: list[Json]) -> Iterator[tuple[str, ...]]:
    for step, drawing in zip(steps, _graph(steps), strict=True):
        status = "done, unchecked" if step["unchecked"] else step["status"]
        about = first_line(step["error"] or step["summary"] or step["prompt"])
        yield drawing, step["id"], status, step["run"], ", ".join(step["needs"]), about


def _graph(steps: list[Json]) -> Iterator[str]:
    """A line runs down from each step to the last that needs it, as in `git log --graph`."""
    last = {need: row for row, step in enumerate(steps) for need in step["needs"]}
    lanes: list[str | None] = []
    for row, step in enumerate(steps):
        joins = [lanes.index(need) for need in step["needs"]]
        ending = [lane for lane in joins if last[lanes[lane]] == row]
        if not ending and None not in lanes:
            lanes.append(None)
        own = min(ending) if ending else lanes.index(None)
        cells = [_cell(lane, name, own, joins, ending) for lane, name in enumerate(lanes)]
        cells[own] = MARKS[step["status"]] + cells[own][1]
        lanes = [None if lane in ending else name for lane, name in enumerate(lanes)]
        lanes[own] = step["id"] if step["id"] in last else None
        yield "".join(cells).rstrip()


def _cell(lane: int, name: str | None, own: int, joins: list[int], ending: list[int]) -> str:
    low, high = min([own, *joins]), max([own, *joins])
    side = 0 if lane == low else 2 if lane == high else 1
    passing = "│" if name else "─" if low < lane < high else " "
    glyph = ("└┴┘" if lane in ending else "├┼┤")[side] if lane in joins else passing
    return glyph + ("─" if low <= lane < high else " ")
