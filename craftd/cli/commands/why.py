from craftd.cli import output
from craftd.cli.parts import Json, command, daemon, here, task_argument
from craftd.cli.runs import gist
from craftd.core.statuses import CAUSES
from craftd.core.text import first_line


@command("craftd why nightly")
@task_argument()
def main(task: str) -> None:
    """Say why a task ran, or did not."""
    why = daemon().call("task.why", task=task, cwd=here())
    if output.printed_json(why):
        return
    remedy = {"held": f"craftd approve {task}", "invalid": "craftd check"}.get(why["state"])
    if not remedy and (pause := why["pause"]):
        remedy = "craftd resume" if pause["all"] else f"craftd resume {task}"
        remedy += f", or it resumes {output.relative(pause['until'])}" if pause["until"] else ""
    if (export := why["export"]) and export["away"] and not remedy:
        remedy = f"To take it back: craftd export github-actions {task} --remove"
    output.fields(
        [
            ("Task", f"{why['repo']}/{why['name']}"),
            ("Starts", "; ".join(why["triggers"]) or ("By hand only" if why["kind"] else None)),
            ("Window", why["window"]),
            ("Now", f"triggers do not start it: {why['reason']}" if why["reason"] else "ready"),
            ("But", "\n".join(why["unheard"])),
            ("Export", export and export["trouble"]),
            ("Next step", remedy),
            ("Next run", why["next"] and f"{output.local(why['next'])}, {output.relative(why['next'])}"),
        ]
    )
    output.say()
    for run in why["runs"]:
        output.say(
            _sentence(run), fg=output.COLOURS.get(run["status"]) if run["status"] != "succeeded" else None
        )
    if not why["runs"]:
        output.say("Nothing has triggered it yet.")


def _sentence(run: Json) -> str:
    when = output.local(run["scheduledAt"] or run["createdAt"][:19] + "Z")
    cause = CAUSES.get(run["trigger"], run["trigger"])
    if run["status"] in ("skipped", "missed", "queued", "waiting"):
        return f"{when}  {cause}; {run['status']}, {gist(run)}"
    detail = first_line(run["error"]) or run["reason"]
    late = "it ran late and " if run["late"] else ""
    return f"{when}  {cause}; {late}{run['status']} ({run['id']})" + (f": {detail}" if detail else "")
