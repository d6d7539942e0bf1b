from craftd.cli import output
from craftd.cli.parts import command, daemon, here, run_argument
from craftd.cli.pulls import describe_pull
from craftd.cli.runs import VERDICTS, describe_change, spend_of, took


@command("craftd show 3f2a", "craftd show fix-tests")
@run_argument()
def main(run: str) -> None:
    """Show a run: its outcome, summary and change."""
    it = daemon().call("run.show", run=run, seen=not output.wants_json(), cwd=here())
    if output.printed_json(it):
        return
    when = output.relative(it["startedAt"] or it["createdAt"]) + (f", took {took(it)}" if took(it) else "")
    output.say(it["title"], bold=True)
    output.fields(
        [
            ("Run", f"{it['id']} of {it['repo']}/{it['task']}, by {it['trigger']}, {when}"),
            ("Status", it["status"]),
            (
                "Reason",
                it["reason"] and it["reason"] + (f" ({it['count']:,} times)" if it["count"] > 1 else ""),
            ),
            ("Due", it["scheduledAt"] and output.local(it["scheduledAt"])),
            ("Verify", VERDICTS[it["verification"]] if it["change"] or it["verification"] else None),
            ("Tests edited", ", ".join(it["testsChanged"])),
            ("Base", it["base"] and f"{it['base'][:10]} ({it['baseLabel']})"),
            ("Branch", describe_change(it) if "commitsAhead" in it else it["branch"]),
            ("Pull request", describe_pull(it["pull"])),
            ("Worktree", it["worktree"]),
            ("Change", it["change"] if it["change"] != "waiting" else None),
            ("Spent", spend_of(it) and f"{spend_of(it)}, by {it['billing'] or 'the agent'}"),
            ("Thread", it["thread"]),
            ("Transcript", it["transcript"]),
            ("Notes", "\n".join(it["notes"])),
        ]
    )
    if it["summary"] and it["summary"] not in (it["error"] or ""):
        output.say(f"\n{it['summary']}")
    if it["error"]:
        output.say(f"\n{it['error']}", fg="red")
    if it.get("stat"):
        output.say(f"\n{it['stat'].rstrip()}")
        output.hint(f"\nNext: craftd diff|open|apply|discard {it['id']}")
        if it["pull"] and (it["pull"]["newComments"] or it["pull"]["newFailures"]):
            output.hint(f"Have the agent answer its review: craftd pr feedback {it['id']}")
