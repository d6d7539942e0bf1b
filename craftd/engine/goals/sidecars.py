"""Keep each goal in step with its sidecar, which the user may be editing at the same time."""

import logging
from pathlib import Path

from msgspec import structs

from craftd.core.errors import CraftError
from craftd.core.goal import Goal
from craftd.store.ledger import Ledger
from craftd.store.sidecars import Editable, Sidecar, Written

log = logging.getLogger(__name__)

REVISIONS = 100  # how stale a save can be and still merge part by part


class Sidecars:
    def __init__(self, state: Path, ledger: Ledger) -> None:
        self._state = state
        self._ledger = ledger

    def of(self, thread: str) -> Sidecar:
        return Sidecar(self._state, thread)

    def is_edited(self, goal: Goal) -> bool:
        try:
            return self.of(goal.thread).read() != self._written(goal, goal.revision)
        except CraftError:
            return True

    def take_in(self, goal: Goal) -> str:
        """Merge a hand edit into the goal. Returns the status that it asks for, if any."""
        if not (theirs := self.of(goal.thread).read()):
            return ""
        base = self._written(goal, theirs.revision) or self._written(goal, goal.revision)
        if not base or theirs == base or goal.finished:
            return ""
        if theirs.revision == base.revision:  # the next save from that editor is a change to this one
            self._ledger.sidecars.put(Written(goal.id, theirs))
        goal.edition += theirs.objective not in (base.objective, goal.objective)
        for name in ("objective", "token_budget", "max_turns", "plan"):
            if getattr(theirs, name) != getattr(base, name):
                setattr(goal, name, getattr(theirs, name))
        for name in ("notes", "anchors"):
            since = [
                it for it in getattr(goal, name) if it not in (*getattr(base, name), *getattr(theirs, name))
            ]
            setattr(goal, name, [*getattr(theirs, name), *since])
        if theirs.auto_continue != base.auto_continue:
            goal.auto = goal.due = theirs.auto_continue
        return theirs.status.strip().lower() if theirs.status != base.status else ""

    def write(self, goal: Goal, tokens: int) -> None:
        content = Editable(
            revision=goal.revision,
            objective=goal.objective,
            status=goal.status,
            token_budget=goal.token_budget,
            max_turns=goal.max_turns,
            auto_continue=goal.auto,
            plan=goal.plan,
            notes=list(goal.notes),
            anchors=list(goal.anchors),
        )
        if content != self._written(goal, goal.revision):
            goal.revision += 1
            content = structs.replace(content, revision=goal.revision)
            self._ledger.sidecars.put(Written(goal.id, content))
            self._ledger.sidecars.delete((goal.id, goal.revision - REVISIONS))
        usage = {
            "tokens": tokens,
            "turns": goal.turns,
            "seconds": round(goal.seconds),
            "reason": goal.reason,
        }
        # A sidecar that ran ahead of the ledger would be taken for a hand edit.
        self._ledger.once_stored(lambda: _mirror(self.of(goal.thread), content, usage))

    def _written(self, goal: Goal, revision: int) -> Editable | None:
        written = self._ledger.sidecars.get((goal.id, revision))
        return written.content if written else None


def _mirror(sidecar: Sidecar, content: Editable, usage: dict[str, object]) -> None:
    try:
        sidecar.write(content, usage)
    except OSError as error:
        log.warning("Could not write %s: %s", sidecar.path, error)
