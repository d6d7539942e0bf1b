"""Gather what a pull request's description tells of a change."""

import os
from pathlib import Path

from msgspec import structs

from craftd.core.text import head
from craftd.core.workspace import Change
from craftd.engine.job import Engine
from craftd.gateways.github.pulls.wording import LONGEST_SUMMARY, description
from craftd.store.output import Redactor

MOST_FILES = 30
LONGEST_READ = 64_000  # bytes of each; far more than is shown, so that no secret is cut before it is seen


def describe(engine: Engine, change: Change, redactor: Redactor, *, exact: bool) -> str:
    run = engine.ledger.runs.get(change.run)
    campaign = engine.ledger.campaigns.get(run.duty.campaign) if run and run.duty else None
    if campaign:
        folder = engine.office.folder(campaign.id) / "evidence"
        check = engine.office.task(campaign, "").verify
        output = "\n\n".join(campaign.report)
    else:
        folder = engine.paths.state / "evidence" / change.run
        check, output = (run.spec.verify, run.verify_output) if run and run.spec else ("", "")
    files = [(redactor.text(str(it.relative_to(folder))), redactor.text(_text(it))) for it in _files(folder)]
    # An answer to a review does not say what the whole is about.
    first = engine.ledger.runs.get(change.id) if change.id != change.run else None
    if first and first.summary and (began := redactor.text(first.summary)) != change.summary:
        both = f"{head(began, LONGEST_SUMMARY // 2)}\n\nLatest update:\n{change.summary}"
        change = structs.replace(change, summary=both)
    ending = run.status if run else "unknown"
    return description(change, redactor.text(check), redactor.text(output), files, exact=exact, ending=ending)


def _files(folder: Path) -> list[Path]:
    """An agent wrote this folder, and a link in it could lead to anything."""
    found = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sorted(it for it in found if it.is_file() and not it.is_symlink())[:MOST_FILES]


def _text(file: Path) -> str:
    with file.open("rb") as stream:
        data = stream.read(LONGEST_READ)
    return "" if b"\0" in data else data.decode(errors="replace") or "(empty)"
