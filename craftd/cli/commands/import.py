import os
import sys
import time
from pathlib import Path

import click

from craftd.cli import output
from craftd.cli.folders import in_git, repo_root
from craftd.cli.parts import Json, command, confirm, refuse_agents, yes_option
from craftd.config.importers import FORMATS, read_jobs
from craftd.config.importers.job import Failure, Job, Moment
from craftd.config.importers.plan import Home, Planned, plan
from craftd.config.writing import write_new
from craftd.core.errors import CraftError
from craftd.core.text import counted, printable
from craftd.core.wording import triggers_of
from craftd.system.clock import local_zone
from craftd.system.paths import Paths


@command(
    "craftd import codex",
    "craftd import dotcraft ~/src/shop --dry-run",
    "craftd import openclaw ~/.openclaw/cron/jobs.json --into ~/src/shop",
)
@click.argument("tool", metavar="FORMAT", type=click.Choice(FORMATS, case_sensitive=False))
@click.argument("path", required=False, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--into",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Put every task in this repo, whichever its job names.",
)
@click.option("--dry-run", is_flag=True, help="Show the tasks, and write nothing.")
@yes_option
def main(tool: str, path: Path | None, into: Path | None, dry_run: bool, yes: bool) -> None:
    """Turn another tool's scheduled jobs into disabled tasks.

    FORMAT is dotcraft, codex, claude or openclaw. PATH is its file or a folder above it, and by default
    where the tool keeps it.
    """
    refuse_agents()
    moment = Moment(time.time(), local_zone())
    jobs = read_jobs(tool, path, repo_root(Path.cwd()), moment)
    found = list(plan(tool, jobs, lambda job: _homes(job, into), moment.now))
    failures = [it for it in found if isinstance(it, Failure)]
    planned = [it for it in found if isinstance(it, Planned)]
    new = [it for it in planned if it.state == "new"]
    for item in planned:
        _show(item)
    # A new file counts as the user's own work, so this is where a stranger's prompt has to be seen.
    if new and not dry_run:
        confirm(f"Write {counted(len(new), 'disabled task')}?", yes=yes)
    unwritten = {} if dry_run else {it.path: failure for it in new if (failure := _write(it))}
    failures += unwritten.values()
    _report([it for it in planned if it.path not in unwritten], failures, dry_run=dry_run)
    if failures:
        sys.exit(1)


def _homes(job: Job, into: Path | None) -> list[Home | Failure]:
    repos = [into.resolve()] if into else job.repos or [Path.home()]
    return list(dict.fromkeys(_home(job, repo) for repo in repos))


def _home(job: Job, repo: Path) -> Home | Failure:
    if not repo.is_absolute() or not os.path.isdir(repo):
        error = CraftError(f"Its folder {repo} is not on this machine.", "Choose a repo with --into.")
        return Failure(job.title or job.id, error)
    # A .craft in the home folder would claim every folder under it.
    if (repo := repo.resolve()) == Path.home().resolve():
        return Home(Paths.find().config, "personal")
    return Home(repo / ".craft", "git" if in_git(repo) else "folder")


def _show(item: Planned) -> None:
    if not item.task:
        return output.say(f"{item.path} was imported before, and is left as it is.")
    output.say(str(item.path), bold=True)
    task = item.task
    output.fields(
        [
            ("  title", task.title),
            ("  about", task.description),
            ("  starts", "; ".join(triggers_of(task)) or "By hand"),
            ("  agent", " ".join(filter(None, [*task.agent, task.model, task.effort]))),
            ("  prompt", _visible(task.prompt)),
            *(("  note", note) for note in item.notes),
        ]
    )
    return output.say()


def _visible(text: str) -> str:
    """An agent reads characters that a terminal hides."""
    return "".join(it if it.isprintable() or it in "\n\t" else ascii(it)[1:-1] for it in text)


def _write(item: Planned) -> Failure | None:
    try:
        if item.home.place == "personal":
            Paths.find().create()
        write_new(item.path, item.text)
    except (CraftError, OSError) as error:
        return Failure(str(item.path), error if isinstance(error, CraftError) else CraftError(str(error)))
    return None


def _report(planned: list[Planned], failures: list[Failure], *, dry_run: bool) -> None:
    new = [it for it in planned if it.state == "new"]
    failed = [{"source": printable(it.where), "error": printable(str(it.error).strip())} for it in failures]
    if output.printed_json({"tasks": list(map(_view, planned)), "failed": failed, "written": not dry_run}):
        return
    for it in failed:
        output.complain(CraftError(f"{it['source']}: {it['error']}"))
    counts = [(len(planned) - len(new), "imported before"), (len(failures), "not imported")]
    rest = "".join(f", {count} {words}" for count, words in counts if count)
    output.say(f"{'Would write' if dry_run else 'Wrote'} {counted(len(new), 'task')}{rest}.")
    if new and not dry_run:
        output.hint(
            "To start one, remove `enabled: false` from its file, and turn the job off in the other tool."
        )
        if any(it.home.place != "personal" for it in new):
            output.hint("A repo that is new to craftd also needs `craftd add`.")


def _view(item: Planned) -> Json:
    return {"name": item.path.stem, "file": str(item.path), "state": item.state, "notes": item.notes}
