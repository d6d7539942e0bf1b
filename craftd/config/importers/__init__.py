"""Other tools' scheduled jobs as task files. Each format is a module with `PLACES`, `HOME` and `read`."""

import importlib
import os
from collections.abc import Iterator
from pathlib import Path

from craftd.config.importers.job import Failure, Job, Moment
from craftd.config.importers.source import Source
from craftd.core.errors import CraftError

FORMATS = ("dotcraft", "codex", "claude", "openclaw")


def read_jobs(tool: str, path: Path | None, repo: Path, moment: Moment) -> Iterator[Job | Failure]:
    """The jobs in a file, or under a folder. With no path, where the tool keeps them."""
    module = importlib.import_module(f"{__name__}.{tool}")
    path = Path(os.path.abspath(path or repo / os.path.expanduser(module.HOME)))
    for source in _sources(path, module.PLACES):
        try:
            yield from module.read(source, moment)
        except CraftError as error:
            yield Failure(source.locate(error), error)


def _sources(path: Path, places: tuple[str, ...]) -> list[Source]:
    """`path` may be a file, or any folder on the way to one of `places`."""
    if path.is_file():
        return [Source(path, path.resolve().parent)]
    tails = (
        "/".join(parts[start:]) for it in places for parts in [it.split("/")] for start in range(len(parts))
    )
    found = sorted({file for tail in tails for file in path.glob(tail)})
    if not found:
        raise CraftError(
            f"There is no {' or '.join(places)} in {path}.", "Give the file, or a folder above it."
        )
    return [Source(file, path.resolve()) for file in found]
