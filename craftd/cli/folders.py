"""Find a `.craft` folder without asking the daemon, and report on its files."""

from pathlib import Path

from craftd.cli import output
from craftd.cli.parts import Json
from craftd.cli.terminal import write
from craftd.core.errors import CraftError
from craftd.system.paths import Paths

PLACES = {"project": "your checkout", "none": "a scratch folder", "worktree": "a worktree"}


def repo_root(start: Path) -> Path:
    """The nearest folder with a `.craft` or a `.git`, or else where we are."""
    marked = (it for it in (start, *start.parents) if (it / ".craft").is_dir() or (it / ".git").exists())
    return next(marked, start)


def task_home(task: str) -> tuple[Path, str]:
    """The folder and the name of NAME, here, or of REPO/NAME."""
    from craftd.config.repos import read_repos

    config, (repo, _, name) = Paths.find().config, task.rpartition("/")
    here = repo_root(Path.cwd())
    known = {"": here, here.name: here, **read_repos(config), "personal": config}
    if repo not in known:
        raise CraftError(f"{repo} is not a registered repo.", f"Go to its folder, and name just {name}.")
    return known[repo], name


def in_git(folder: Path) -> bool:
    return any((it / ".git").exists() for it in (folder, *folder.parents))


def print_problems(problems: list[Json], prefix: str = "") -> None:
    for it in problems:
        place = f"{prefix}{it['file']}:{it['line']}: "
        write(place, output.coloured(it["severity"]), f": {it['message']}", err=output.wants_json())


def show_preview(preview: Json) -> None:
    for task in preview["tasks"]:
        output.say(task["name"] + (f": {task['title']}" if task["title"] != task["name"] else ""), bold=True)
        unconfined = ("context",) if task["prompt"] else task["commands"]
        output.fields(
            [
                ("  starts", "; ".join(task["triggers"]) or "By hand"),
                ("  works in", PLACES[task["workspace"]]),
                *(
                    (f"  {key}", text.strip() + ("   (not sandboxed)" if key in unconfined else ""))
                    for key, text in task["commands"].items()
                ),
                ("  env", ", ".join(task["env"])),
                ("  allow", ", ".join(task["allow"])),
                ("  prompt", task["prompt"].strip()),
            ]
        )
        output.say()
    if preview["otherFiles"]:
        output.say(f"Also in .craft: {', '.join(preview['otherFiles'])}")
    print_problems(preview["problems"], ".craft/")
