"""Find what a person means by a repo's, a task's or a run's name, given the folder they are in."""

import contextlib
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from craftd.core.errors import CraftError
from craftd.core.run import Run
from craftd.core.text import listed
from craftd.core.thread import Thread
from craftd.core.workspace import Change
from craftd.engine.job import Engine
from craftd.engine.tasks.catalog import Catalog
from craftd.engine.tasks.shelf import Listing, Shelf


def shelf_around(catalog: Catalog, cwd: str) -> Shelf | None:
    folders = (Path(cwd), *Path(cwd).parents)
    shelves = (catalog.shelves.get(str(folder)) for folder in folders)
    return next((shelf for shelf in shelves if shelf and shelf.repo.place != "personal"), None)


def find_shelf(catalog: Catalog, name: str, cwd: str) -> Shelf:
    named = next((shelf for shelf in catalog.shelves.values() if shelf.repo.name == name), None)
    found = named or (
        catalog.shelves.get(str(Path(cwd, name).resolve())) if name else shelf_around(catalog, cwd)
    )
    if not found:
        raise CraftError(
            f"{name or cwd} is not a registered repo.", "`craftd repos` lists them; `craftd add` adds one."
        )
    return found


async def find_task(catalog: Catalog, name: str, cwd: str) -> Listing:
    await catalog.settled()
    if not _tasks_named(catalog, name, cwd) and (here := shelf_around(catalog, cwd)):
        await catalog.scan(str(here.repo.path))  # it may have been saved a moment ago
    match _tasks_named(catalog, name, cwd):
        case [listing]:
            return listing
        case []:
            raise CraftError(f"There is no task {name}.", _suggestion(catalog, name, cwd))
        case several:
            raise CraftError(
                f"Several repos have a task {name}.", f"Name one of {listed(_full_names(several))}."
            )


async def find_run(engine: Engine, name: str, cwd: str) -> Run:
    """By its id or the start of it, or the newest run of a task."""
    runs = engine.ledger.runs
    if run := runs.get(name):
        return run
    if _tasks_named(engine.catalog, name, cwd):
        latest = runs.latest(50, (await find_task(engine.catalog, name, cwd)).id)
        if not latest:
            raise CraftError(f"{name} has not run yet.", f"`craftd run {name}` starts it.")
        return min(latest, key=lambda run: (not run.open, not run.started))
    match runs.starting_with(name) if name else []:
        case [run]:
            return run
        case []:
            raise CraftError(f"There is no run or task {name}.", "`craftd runs` lists recent runs.")
        case several:
            raise CraftError(
                f"Several runs start with {name}.", f"Name one of {listed([it.id for it in several])}."
            )


async def find_change(engine: Engine, name: str, cwd: str) -> Change:
    """By its run, or the only one that waits for a task or, with no name, in this repo."""
    waiting = engine.ledger.changes.list("waiting")
    if not name:
        here = shelf_around(engine.catalog, cwd)
        if not here and waiting:
            raise CraftError(
                "You are not in a registered repo.", f"Name one of {listed([it.id for it in waiting])}."
            )
        waiting = [change for change in waiting if here and change.repo.path == here.repo.path]
    elif not _tasks_named(engine.catalog, name, cwd) and (threads := _threads_named(engine, name, cwd)):
        waiting = [change for change in waiting if change.thread == threads[0].id]
    elif _tasks_named(engine.catalog, name, cwd):
        task = (await find_task(engine.catalog, name, cwd)).id
        waiting = [change for change in waiting if change.task_id == task]
    else:
        run = await find_run(engine, name, cwd)
        if not run.open and (change := engine.ledger.changes.get(run.change)):
            return change
        raise CraftError(
            f"Run {run.id} is still {run.status}." if run.open else f"Run {run.id} left no change."
        )
    if len(waiting) == 1:
        return waiting[0]
    if not waiting:
        raise CraftError("No change is waiting for review.")
    raise CraftError(
        "Several changes are waiting.", f"Name one of {listed([change.id for change in waiting])}."
    )


async def find_thread(engine: Engine, name: str, cwd: str) -> Thread:
    """By its name, its id or the start of that, or one of its runs."""
    found = _threads_named(engine, name, cwd)
    if not found and name:
        found = [*engine.ledger.threads.starting_with(name)]
    if not found:
        with contextlib.suppress(CraftError):
            found = [
                it for it in [engine.ledger.threads.get((await find_run(engine, name, cwd)).thread)] if it
            ]
    if len(found) > 1:
        raise CraftError(f"Several threads fit {name}.", f"Name one of {listed([it.id for it in found])}.")
    if not found:
        raise CraftError(f"There is no thread {name}.", "`craftd thread list` lists them.")
    return found[0]


def _threads_named(engine: Engine, name: str, cwd: str) -> list[Thread]:
    if thread := engine.ledger.threads.get(name):
        return [thread]
    named, here = (
        [it for it in engine.ledger.threads.list("named") if it.name == name],
        shelf_around(engine.catalog, cwd),
    )
    return [it for it in named if here and it.repo == str(here.repo.path)] or named


def _tasks_named(catalog: Catalog, name: str, cwd: str) -> list[Listing]:
    repo, _, task = unicodedata.normalize("NFC", name).rpartition("/")
    if not repo and (here := shelf_around(catalog, cwd)) and task in here.listings:
        return [here.listings[task]]
    shelves = (shelf for shelf in catalog.shelves.values() if not repo or shelf.repo.name == repo)
    return [shelf.listings[task] for shelf in shelves if task in shelf.listings]


def _suggestion(catalog: Catalog, name: str, cwd: str) -> str:
    import difflib

    listings = list(catalog.listings())
    known = _full_names(listings) if "/" in name else [listing.id.name for listing in listings]
    if close := difflib.get_close_matches(name, known, n=1):
        return f"Did you mean {close[0]}?"
    return (
        "`craftd tasks` lists them."
        if shelf_around(catalog, cwd)
        else "`craftd add` registers this folder's tasks."
    )


def _full_names(listings: Iterable[Listing]) -> list[str]:
    return [f"{listing.repo.name}/{listing.id.name}" for listing in listings]
