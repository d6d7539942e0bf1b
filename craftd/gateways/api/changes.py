"""change.*: review."""

import time

from craftd.core.errors import CraftError
from craftd.engine import housekeeping
from craftd.engine.campaigns.merging import apply
from craftd.gateways.api import Group
from craftd.gateways.api.names import find_change, find_shelf, shelf_around
from craftd.gateways.api.views import Json, change_view


class ChangeMethods(Group):
    async def diff(self, run: str = "", stat: bool = False, exact: bool = False, cwd: str = "/") -> Json:
        """`exact` adds `patch`: in base64, with binary files, byte for byte as `git apply` needs it."""
        change, branches = await find_change(self.engine, run, cwd), self.engine.desk.branches
        text = (await branches.diff(change, "--stat=100" if stat else "--patch")).decode(errors="replace")
        return change_view(change) | {
            "diff": text,
            "patch": await branches.patch(change) if exact else None,
        }

    async def open(self, run: str = "", cwd: str = "/") -> Json:
        change = await find_change(self.engine, run, cwd)
        return change_view(change) | {"worktree": await self.engine.desk.open(change.id)}

    async def apply(self, run: str = "", commit: bool = True, cwd: str = "/") -> Json:
        change = await find_change(self.engine, run, cwd)
        if not run and change.verification == "failed":
            remedy = f"To land it all the same, name it: craftd apply {change.id}"
            raise CraftError("The change that is waiting failed its verification.", remedy)
        change, landing = await apply(self.engine, self.dispatcher, change, commit=commit)
        return change_view(change) | {
            "commit": landing.head_after if landing.commits else None,
            "onto": landing.branch,
            "files": [edit.path for edit in landing.edits],
        }

    async def apply_all(self, dry_run: bool = False, only: str = "", repo: str = "", cwd: str = "/") -> Json:
        """Land those of a repo's changes that pass together. `only` has ids, with spaces between them."""
        from craftd.engine.review.batch import Batch

        found = find_shelf(self.engine.catalog, repo, cwd).repo
        batch = Batch(self.engine, self.dispatcher, found)
        chosen, left_out = await batch.choose(only.split())
        return {
            "repo": found.name,
            "commit": await batch.land(chosen) if chosen and not dry_run else None,
            "checks": batch.commands(chosen),
            "applied": [change_view(self.engine.ledger.changes.get(it.id) or it) for it in chosen],
            "leftOut": [
                {"change": change_view(it.change), "reason": it.reason, "clashesWith": it.clashes_with}
                for it in left_out
            ],
        }

    async def discard(self, run: str = "", reason: str = "", cwd: str = "/") -> Json:
        change = await self.engine.desk.discard((await find_change(self.engine, run, cwd)).id, reason)
        pull = self.engine.pulls.of(change.repo.path, change.branch)
        return change_view(change) | {
            "closesPull": pull.number if pull and pull.goes_with_its_change else None
        }

    async def undo(self, run: str = "", cwd: str = "/") -> Json:
        """The latest apply or discard: of one change, or else in this repo, or else anywhere."""
        actions = self.engine.ledger.actions.list()
        if run:
            change = await find_change(self.engine, run, cwd)
            actions = [action for action in actions if change.id in action.changes]
        elif here := shelf_around(self.engine.catalog, cwd):
            actions = [action for action in actions if action.repo.path == here.repo.path]
        actions = [action for action in actions if run or not action.unasked]
        if not actions:
            raise CraftError("There is nothing to undo.", "An apply or a discard can be undone for 30 days.")
        changes = await self.engine.desk.undo(actions[-1])
        for change in changes:
            self.engine.office.reopen(change)
        return change_view(changes[0]) | {"undone": actions[-1].kind, "changes": [it.id for it in changes]}

    async def clean(self) -> list[str]:
        return await housekeeping.clean(self.engine, time.time(), idle_for=0)
