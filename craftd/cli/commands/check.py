import itertools
import os
import socket
import sys
from datetime import datetime
from pathlib import Path

import click
from msgspec import structs

from craftd.cli import output
from craftd.cli.folders import in_git, print_problems, repo_root
from craftd.cli.parts import Json, command
from craftd.config.folder import read_file, read_files
from craftd.config.hooks import HOOKS, load_hooks
from craftd.config.tasks import Loaded, load
from craftd.config.user import load_settings
from craftd.core.errors import CraftError
from craftd.core.repo import Place
from craftd.core.slots import upcoming
from craftd.core.task import Task
from craftd.core.text import counted, iso
from craftd.core.window import Window
from craftd.core.wording import dormant, triggers_of
from craftd.system.clock import zone_named
from craftd.system.paths import Paths


@command("craftd check", "craftd check .craft/tasks/nightly.md --from 2027-03-27T12:00")
@click.argument("path", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--from", "start", metavar="ISO", help="Work out the next times from this instant.")
def main(path: Path | None, start: str | None) -> None:
    """Check task files, and say when each would run. Needs no daemon."""
    now, paths = _instant(start), Paths.find()
    craft, loaded = _load(Path(os.path.abspath(path)) if path else repo_root(Path.cwd()), paths, now)
    settings, own = load_settings(paths.config / "config.toml")
    tasks = [_view(entry.task, settings.window, now) for entry in loaded.entries.values() if entry.task]
    problems = [structs.asdict(it) | {"file": _shown(craft / it.file)} for it in loaded.problems]
    problems += (structs.asdict(it) | {"file": str(paths.config / "config.toml")} for it in own)
    hooks = paths.config / HOOKS
    problems += map(structs.asdict, load_hooks(str(hooks), read_file(hooks))[1])
    if not output.printed_json({"tasks": tasks, "problems": problems}):
        for task in tasks:
            output.say(f"{task['name']}: {'; '.join(task['triggers']) or 'By hand'}", bold=True)
            if task["next"]:
                times = ", ".join(output.local(instant, task["timezone"]) for instant in task["next"])
                output.say(f"  next in {task['timezone']}: {times}")
        print_problems(problems)
        output.say(f"{counted(len(tasks), 'valid task')}, {counted(len(problems), 'problem')}.")
    if any(problem["severity"] == "error" for problem in problems):
        sys.exit(1)


def _load(path: Path, paths: Paths, now: float) -> tuple[Path, Loaded]:
    """A whole folder, or one file as it would be read in its folder."""
    craft = _craft_of(path, paths)
    place: Place = "personal" if craft == paths.config else "git" if not craft or in_git(craft) else "folder"
    files = read_files(craft, place) if craft else {}
    if craft and path.is_dir():
        return craft, load(files, place, now)
    name = _name_in_craft(path)
    loaded = load(files | {name: read_file(path) or b""}, place, now)
    entries = {key: entry for key, entry in loaded.entries.items() if entry.file == name}
    used = {name, *(file for entry in entries.values() for file in entry.uses)}
    problems = [
        structs.replace(it, file=str(path)) if it.file == name else it
        for it in loaded.problems
        if it.file in used
    ]
    return craft or path.parent, Loaded(entries, problems)


def _craft_of(path: Path, paths: Paths) -> Path | None:
    """None for a file that is in no such folder."""
    if not (path / ".craft").is_dir():
        for folder in (path, *path.parents):
            if folder.name == ".craft" or folder == paths.config:
                return folder
    return path / ".craft" if path.is_dir() else None


def _name_in_craft(file: Path) -> str:
    if file.suffix.lower() != ".toml":
        return f"tasks/{file.name}"
    return file.name if file.name == "config.toml" else f"automations/{file.name}"


def _view(task: Task, window: Window | None, now: float) -> Json:
    zone, away = zone_named(task.timezone), dormant(task, socket.gethostname())
    times = upcoming(() if away else task.schedule, zone, now, now, task.window or window)
    triggers = triggers_of(task)
    return {
        "name": task.name,
        "title": task.title,
        "next": [iso(instant) for instant in itertools.islice(times, 3)],
        "timezone": str(zone),
        "triggers": [*triggers, f"but not here: {away}"] if triggers and away else triggers,
    }


def _instant(text: str | None) -> float:
    try:
        if (start := datetime.fromisoformat(text) if text else datetime.now()).year not in range(1971, 9000):
            raise ValueError
        return start.replace(microsecond=0).timestamp()
    except ValueError:
        raise CraftError(f"--from {text} is not a time.", "Write it like 2027-03-27T12:00Z.") from None


def _shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
