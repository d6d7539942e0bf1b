"""What the buttons do. Most pass their form to the socket's method of the same name."""

import base64
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse

from craftd.client import connect_or_start
from craftd.config.templates import new_task, save_as_template, templates
from craftd.core.errors import CraftError
from craftd.core.text import counted
from craftd.core.units import parse_duration, parse_tokens
from craftd.dashboard import taskfiles
from craftd.dashboard.launch import own_file
from craftd.dashboard.link import Json, call
from craftd.dashboard.render import fragment
from craftd.dashboard.visits import previous_visit
from craftd.dashboard.words import home_of
from craftd.system.desktop import open_file
from craftd.system.paths import Paths


class Done(NamedTuple):
    message: str = ""
    go: str = ""  # the page to show next
    undo: Json | None = None  # what `change.undo` needs to take it back
    report: str = ""  # HTML for a dialog


# What to say afterwards and where to go, both filled in from the method's result.
PASSED_ON = {
    "change.undo": Done("Took back the {undone}."),
    "daemon.dismiss": Done(),
    "daemon.inbox": Done("Cleared."),
    "pull.feedback": Done("Sent. Its work will update the pull request."),
    "pull.open": Done(),
    "repo.approve": Done("Approved as shown. A file edited since stays held."),
    "run.answer": Done("Answered."),
    "run.cancel": Done("Cancelled."),
    "run.start": Done(go="#/runs/{id}"),
    "task.pause": Done("Paused."),
    "task.resume": Done("Resumed."),
    "task.delete": Done("Deleted {name}.", "#/tasks"),
    "thread.send": Done("Sent.", "#/runs/{id}"),
    "thread.delete": Done("Deleted.", "#/threads"),
    "goal.set": Done("The goal is set.", "#/threads/{thread}"),
    "goal.loop": Done("The loop has begun.", "#/threads/{thread}"),
    "goal.pause": Done("Paused. A turn under way will finish."),
    "goal.resume": Done("Resumed."),
    "goal.end": Done("Ended. Its work is kept."),
    "goal.clear": Done("Cleared."),
    "campaign.refine": Done("The planner is on it."),
    "campaign.chat": Done(go="#/runs/{id}"),
    **{
        f"campaign.{verb}": Done("The campaign is {status}.")
        for verb in ("approve", "reject", "pause", "resume", "retry", "accept", "cancel", "edit")
    },
}
TYPED: dict[str, Callable[[str], object]] = {
    "budget": parse_tokens,
    "maxTurns": int,
    "seconds": parse_duration,
    "withThread": bool,
    "editableTests": bool,
}


async def perform(request: Request) -> JSONResponse:
    try:
        done = await run_in_threadpool(_perform, request.path_params["action"], await request.json())
    except (CraftError, OSError, ValueError) as error:
        return JSONResponse({"message": str(error)}, 409)
    return JSONResponse(done._asdict())


def _perform(action: str, form: Json) -> Done:
    previous_visit(present=True)
    if action in OWN:
        return OWN[action](_parameters(form))
    if not (done := PASSED_ON.get(action)):
        raise CraftError(f"There is no action {action}.")
    result = call(action, **_parameters(form))
    fields = result if isinstance(result, dict) else {}
    return Done(done.message.format_map(fields), done.go.format_map(fields))


def _parameters(form: Json) -> Json:
    """An empty field leaves the method's default, and `options.verify` is a key of `options`."""
    params: Json = {}
    for name, value in form.items():
        if value != "":
            group, _, key = name.rpartition(".")
            table = params.setdefault(group, {}) if group else params
            table[key] = TYPED[key](value) if key in TYPED else value
    return params


def _apply(form: Json) -> Done:
    change = call("change.apply", **form)
    how = f"as {change['commit'][:8]}" if change["commit"] else "and left it unstaged"
    return Done(f"Applied “{change['title']}” {how}.", undo={"run": change["id"]})


def _discard(form: Json) -> Done:
    change = call("change.discard", **form)
    return Done(f"Discarded “{change['title']}”.", undo={"run": change["id"]})


def _apply_all(form: Json) -> Done:
    result, preview = call("change.apply_all", **form), form.get("dryRun", False)
    report = fragment("together", **result, preview=preview, cwd=form["cwd"])
    if preview or not result["applied"]:
        return Done(report=report)
    undo = {"run": result["applied"][0]["id"]}
    return Done(f"Applied {counted(len(result['applied']), 'change')}.", undo=undo, report=report)


def _merge(form: Json) -> Done:
    campaign = call("campaign.merge", **form)
    if campaign["pull"] and campaign["pull"]["state"] == "merged":
        return Done(f"Merged on GitHub as {campaign['commit'][:8]}.")
    return Done(f"Merged as {campaign['commit'][:8]}.", undo={"run": campaign["change"]})


def _add_step(form: Json) -> Done:
    step = form.get("step", {})
    call(
        "campaign.add", id=form["id"], step=step | {"needs": step.get("needs", "").replace(",", " ").split()}
    )
    return Done("The step is added.")


def _new_campaign(form: Json) -> Done:
    with tempfile.TemporaryDirectory(dir=own_file("")) as folder:
        files = [_saved(Path(folder, str(n)), it) for n, it in enumerate(form.pop("files", ()))]
        return Done(go=f"#/campaigns/{call('campaign.new', **form, attachments=files)['id']}")


def _saved(folder: Path, upload: Json) -> str:
    folder.mkdir()
    (path := folder / Path(upload["name"]).name).write_bytes(base64.b64decode(upload["data"]))
    return str(path)


def _new_task(form: Json) -> Done:
    repo = form.get("cwd")
    craft = Path(repo, ".craft") if repo else Paths.find().config
    path = new_task(craft, form.get("name", ""), form.get("template", ""), templates(craft))
    if not repo:
        return Done(f"Wrote {path.name} among your personal tasks.")
    task = call("task.show", task=path.stem, cwd=repo)
    return Done(f"Wrote {path.name}.", home_of(task["name"], task["repo"]))


def _edit_task(form: Json) -> Done:
    file = Path(call("task.show", task=form["task"])["file"])
    if not open_file(file, text=True):
        raise CraftError("No editor opened.", f"The file is {file}")
    return Done("Opened in your editor.")


def _bind_task(form: Json) -> Done:
    taskfiles.bind(_approved_file(form["task"]), thread := form.get("thread", "").strip())
    return Done(f"Its runs now continue {thread}." if thread else "Each run now starts a thread.")


def _save_template(form: Json) -> Done:
    file = _approved_file(form["task"])
    if not (craft := next((it for it in file.parents if it.name == ".craft"), None)):
        raise CraftError("Templates belong to a repo, and this task has none.")
    return Done(f"Saved the template {save_as_template(file, craft, form.get('name', '')).stem}.")


def _approved_file(name: str) -> Path:
    """What is written here counts as the user's own, so it must not start from bytes that they never read."""
    task = call("task.show", task=name)
    if task["state"] in ("held", "invalid"):
        raise CraftError(f"This task is {task['reason']}")
    return Path(task["file"])


def _start_daemon(_form: Json) -> Done:
    connect_or_start(Paths.find()).close()
    return Done("craftd is running.")


OWN = {
    "change.apply": _apply,
    "change.discard": _discard,
    "change.apply_all": _apply_all,
    "campaign.merge": _merge,
    "campaign.add": _add_step,
    "campaign.new": _new_campaign,
    "task.new": _new_task,
    "task.edit": _edit_task,
    "task.bind": _bind_task,
    "task.template": _save_template,
    "daemon.start": _start_daemon,
}
