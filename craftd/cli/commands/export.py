import contextlib
import time
from pathlib import Path

import click
import yaml

from craftd.agents.registry import find_agents
from craftd.cli import output
from craftd.cli.folders import task_home
from craftd.cli.parts import command, daemon, refuse_agents, task_argument
from craftd.client import NotRunning
from craftd.config.folder import read_file, read_files
from craftd.config.tasks import Loaded, load
from craftd.config.user import load_settings
from craftd.core.errors import CraftError
from craftd.core.github import ALLOW_PULLS
from craftd.core.settings import BUILT_IN, Agent, Settings
from craftd.core.task import Task
from craftd.export import source as sources
from craftd.export import stamp as stamps
from craftd.export.workflow import Setting, Workflow, build, name_of
from craftd.system.clock import local_zone
from craftd.system.files import stays_inside
from craftd.system.paths import Paths

RUNNER = ("ubuntu-24.04",)


@click.group()
def main() -> None:
    """Have a task run somewhere else."""


@command(
    "craftd export github-actions nightly",
    "craftd export github-actions nightly --runs-on self-hosted --source ./vendor/craftd",
    "craftd export github-actions nightly --remove",
    under=main,
    name="github-actions",
)
@task_argument()
@click.option("--source", metavar="URL", help="Where the runner gets craftd (where this one came from).")
@click.option("--runs-on", multiple=True, metavar="LABEL", help=f"A label of the runner ({RUNNER[0]}).")
@click.option("--remove", is_flag=True, help="Delete the workflow, to have the task run here again.")
@click.option("--force", is_flag=True, help="Replace a file that was edited, or that craftd did not write.")
def github_actions(
    task: str, source: str | None, runs_on: tuple[str, ...], remove: bool, force: bool
) -> None:
    """Write a workflow that runs a task on GitHub, and delivers a pull request."""
    refuse_agents()
    folder, name = task_home(task)
    top = next((it for it in (folder, *folder.parents) if (it / ".git").exists()), None)
    if not top or folder == Paths.find().config:
        raise CraftError(f"{task} is not in a git repository, so no workflow can run it.")
    prefix = folder.relative_to(top).as_posix()
    file = f"{stamps.FOLDER}/{name_of(name, prefix)}.yml"
    earlier = _ours(top, file, (name, prefix), force=force)
    if remove:
        return _remove(top, file, name)
    loaded = load(read_files(folder / ".craft", "git"), "git", time.time())
    found = _task(loaded, name)
    chosen = source or (earlier and earlier.source) or sources.of_this_install()
    stamp = stamps.Stamp(
        task=name,
        folder=prefix,
        terms=stamps.terms_of(found),
        source=sources.checked(chosen),
        runs_on=runs_on or (earlier.runs_on if earlier else RUNNER),
    )
    if chosen.startswith("./") and not (top / chosen).exists():
        raise CraftError(f"There is no {chosen} in {top}.", sources.REMEDY)
    workflow = build(found, stamp, _setting(found, loaded, top))
    (top / file).parent.mkdir(parents=True, exist_ok=True)
    (top / file).write_text(workflow.text, encoding="utf-8")
    _tell_the_daemon()
    return _report(workflow, stamp, file, delivers=found.workspace == "worktree")


def _ours(top: Path, file: str, owner: tuple[str, str], *, force: bool) -> stamps.Stamp | None:
    """The stamp of the file that is about to be replaced."""
    if (top / file).is_symlink() or not stays_inside(top, top / file):
        raise CraftError(f"{file} is behind a link.", "Make it a real file or folder.")
    if (content := read_file(top / file)) is None:
        return None
    stamp, edited = stamps.read(content)
    if stamp and (stamp.task, stamp.folder) != owner:
        raise CraftError(f"{file} is the workflow of {stamp.task}.", "Rename one of the two tasks.")
    if edited and not force:
        what = "has been edited since craftd wrote it" if stamp else "was not written by craftd"
        raise CraftError(f"{file} {what}, so it was left as it is.", "Pass --force to lose what it holds.")
    return stamp


def _remove(top: Path, file: str, name: str) -> None:
    if not (top / file).exists():
        raise CraftError(f"{name} is not exported: there is no {file}.")
    (top / file).unlink()
    _tell_the_daemon()
    said = f"Deleted {file}. Once that is on origin's default branch, {name} runs here again."
    output.answer({"task": name, "file": file, "removed": True}, said)


def _task(loaded: Loaded, name: str) -> Task:
    if not (entry := loaded.entries.get(name)):
        raise CraftError(f"There is no task {name}.", "`craftd check` lists them.")
    if not entry.task:
        raise CraftError(f"{name} has an error.", "`craftd check` shows it.")
    return entry.task


def _setting(task: Task, loaded: Loaded, top: Path) -> Setting:
    settings, problems = load_settings(Paths.find().config / "config.toml")
    if errors := [it for it in problems if it.severity == "error"]:
        raise CraftError(f"{errors[0].file}:{errors[0].line}: {errors[0].message}")
    outcomes = {f"task:{task.name}", f"task:{task.name}:failed"}
    return Setting(
        agents=_agents(task, settings) if task.is_agent else (),
        window=task.window or settings.window,
        zone=str(local_zone()),
        workflows=_workflows(top) if any("github:workflow_run" in on for on in task.on) else (),
        followers=[name for name, it in loaded.entries.items() if it.task and outcomes & {*it.task.on}],
        now=time.time(),
    )


def _agents(task: Task, settings: Settings) -> list[Agent]:
    known, names = BUILT_IN | settings.agents, task.agent or settings.agent
    if unknown := [name for name in names if name not in known]:
        raise CraftError(f"There is no agent named {unknown[0]}.", f"Use one of {', '.join(known)}.")
    try:
        return [known[name] for name in names] or [find_agents((), settings)[0].agent]
    except CraftError:  # none is installed here, and the runner installs its own
        return [next(iter(BUILT_IN.values()))]


def _workflows(top: Path) -> list[str]:
    """Not craftd's own, which would start each other."""
    names = []
    for path in sorted((top / stamps.FOLDER).glob("*.y*ml")):
        if not stamps.read(content := path.read_bytes())[0]:
            with contextlib.suppress(yaml.YAMLError, AttributeError):  # GitHub cannot run that either
                names.append(str(yaml.safe_load(content).get("name") or path.relative_to(top)))
    return names


def _tell_the_daemon() -> None:
    with contextlib.suppress(NotRunning):
        daemon().call("export.look")


def _report(workflow: Workflow, stamp: stamps.Stamp, file: str, *, delivers: bool) -> None:
    schedule = [{"cron": it.cron, "timezone": it.zone} for it in workflow.schedule]
    facts = {
        "task": stamp.task,
        "file": file,
        "source": stamp.source,
        "runsOn": stamp.runs_on,
        "schedule": schedule,
    }
    if output.printed_json(
        facts | {"logins": workflow.logins, "secrets": workflow.secrets, "notes": workflow.notes}
    ):
        return
    output.say(f"Wrote {file}", bold=True)
    output.fields(
        [
            ("Schedule", "\n".join(f"{it.cron} ({it.zone})" for it in workflow.schedule)),
            ("Runs on", ", ".join(stamp.runs_on)),
            ("Installs", stamp.source),
        ]
    )
    output.say("\nWhat changes on GitHub:", bold=True)
    output.say("\n".join(f"  - {note}" for note in workflow.notes))
    steps = [
        *(
            f"Give {agent} its login in the repository's secrets. It reads {', '.join(names)}."
            for agent, names in workflow.logins.items()
        ),
        *(f"Add the secret {name} to the repository." for name in workflow.secrets),
        *([f"{ALLOW_PULLS} It is off by default."] if delivers else []),
        f"Push the workflow and .craft to the default branch. From then on {stamp.task} stops firing here.",
    ]
    output.say("\nNext:", bold=True)
    output.say("\n".join(f"  {number}. {step}" for number, step in enumerate(steps, 1)))
    output.hint(f"\nTo take it back: craftd export github-actions {stamp.task} --remove")
