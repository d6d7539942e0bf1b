"""What the daemon's ledger has to say about a standalone run."""

from craftd.core.errors import CraftError
from craftd.core.task import Task
from craftd.engine.tasks.consent import digest
from craftd.engine.tasks.shelf import Listing, Shelf
from craftd.standalone.folder import is_in_use
from craftd.store.ledger import Ledger
from craftd.system.files import try_lock
from craftd.system.paths import Paths


def is_approved(ledger: Ledger, shelf: Shelf, listing: Listing) -> bool:
    """Whether the user has agreed to every file that the task uses. What craftd holds is refused."""
    # On a visit, all that a task uses is approved by hand only.
    used = {path: digest(shelf.versions[path].content) for path in listing.manual}
    rulings = {it[0]: ledger.approvals.get((listing.id.repo, *it)) for it in used.items()}
    for path, ruling in rulings.items():
        if ruling and ruling.held:
            message = f"{listing.id.name} is held: .craft/{path} is not approved, as {ruling.held}."
            raise CraftError(message, f"Read it with `craftd approve {listing.id.name}`.")
    return shelf.repo.place == "personal" or all(rulings.values())


def keep_out_of_the_way(
    usual: Paths, ledger: Ledger, listing: Listing, task: Task, *, sandboxed: bool
) -> None:
    """Take the task's lock, for as long as this process lives."""
    name = listing.id.name
    if try_lock(usual.task_lock(*listing.id)) is None:
        raise CraftError(f"A standalone run of {name} is at work already.", "Wait for it to end.")
    added = ledger.repos.get(listing.id.repo)
    runs = [it for it in ledger.runs.open() if it.task_id == listing.id]
    if added and task.is_agent and task.workspace == "project" and not sandboxed:
        message = f"The agent of {name} could edit .craft, and the daemon would take those edits for yours."
        raise CraftError(message, "Run it in the sandbox, or without --standalone.")
    if (busy := next((it for it in runs if it.stage != "claimed"), None)) and is_in_use(usual):
        raise CraftError(f"The daemon is running {name}.", f"Wait for it, or `craftd cancel {busy.id}`.")
