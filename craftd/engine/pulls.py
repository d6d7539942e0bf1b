"""The pull requests, and which work is owed to each. The GitHub gateway does the delivering."""

import asyncio
import time

from msgspec import structs

from craftd.core.errors import CraftError
from craftd.core.pull import Pull
from craftd.core.run import Run
from craftd.core.signal import Signal
from craftd.core.workspace import Change
from craftd.engine.inbox import Inbox
from craftd.engine.profile import Profile
from craftd.store.ledger import Ledger


class Pulls:
    def __init__(self, ledger: Ledger, profile: Profile, inbox: Inbox) -> None:
        self._ledger = ledger
        self._profile = profile
        self._inbox = inbox
        # Shared objects, so that work which ends during a delivery is not written over.
        self.live = {pull.key: pull for pull in ledger.pulls.list("live")}
        self.lock = asyncio.Lock()  # held while GitHub is asked about one
        self.changed = Signal[[Pull]]()
        inbox.changed.connect(self._drop_the_needless)

    def of(self, repo: object, branch: str | None) -> Pull | None:
        key = str(repo), branch or ""
        return self.live.get(key) or self._ledger.pulls.get(key) if branch else None

    def take_in(self, run: Run) -> None:
        """Inside the transaction that stores a run's outcome. Only work that ended well goes out unasked."""
        change = self._ledger.changes.get(run.change) if run.change else None
        if not change or not run.spec or run.status != "succeeded" or change.verification == "failed":
            return
        goal = self._ledger.goals.get(run.thread)
        unfinished = goal and not goal.loop and goal.status != "complete" and (run.goal or not goal.finished)
        if unfinished or (run.duty and not run.duty.chore):  # a helper's or a step's work is part of more
            return
        pull = self.of(run.repo, change.branch)
        news = not (pull and pull.pushed and pull.pushed.tip == change.tip and change.run != run.id)
        if news and (run.spec.deliver == "pr" or (pull and not pull.is_over)):
            self.request(change)

    def request(self, change: Change) -> Pull:
        pull = self.of(change.repo.path, change.branch) or Pull(
            repo=change.repo, branch=change.branch, task=change.task, title=change.title, created=time.time()
        )
        if pull.is_over:  # more work than it held needs another
            pull.earlier, pull.number, pull.url, pull.state = pull.number, 0, "", "unopened"
            pull.checks = pull.remarks = pull.objectors = ()
        pull.change, pull.wanted, pull.settled = change.id, structs.replace(change), False
        pull.error, pull.attempts, pull.retry_at = "", 0, 0.0
        try:
            self.token()
            self.save(pull)
        except CraftError as error:
            self.fail(pull, error, retry_at=None)
        return pull

    def token(self) -> str:
        if not (settings := self._profile.settings.connections.get("github")):
            remedy = "Add a line [github] to your config.toml, and run `craftd secret set GITHUB_TOKEN`."
            raise CraftError("craftd is not connected to GitHub.", remedy)
        if not (token := self._profile.secrets.get(settings.token)):
            remedy = f"Store it with `craftd secret set {settings.token}`."
            raise CraftError(f"The secret {settings.token} is not set.", remedy)
        return token

    def save(self, pull: Pull) -> None:
        """Nothing is written, and nobody is woken, if it is as it was."""
        if pull.settled:
            self.live.pop(pull.key, None)
        else:
            self.live[pull.key] = pull
        if pull != self._ledger.pulls.get(pull.key):
            with self._ledger.transaction():
                self._ledger.pulls.put(pull)
                if not pull.wanted:
                    self._inbox.withdraw(_notice_key(pull))
            self._ledger.once_stored(lambda: self.changed.emit(pull))
            self._ledger.once_stored(self._inbox.changed.emit)

    def fail(self, pull: Pull, error: Exception, *, retry_at: float | None, tell: bool = True) -> None:
        pull.error, pull.attempts, pull.retry_at = str(error), pull.attempts + 1, retry_at
        then = "craftd keeps trying." if retry_at else f"Then run `craftd pr open {pull.change}`."
        text = f'"{pull.title}" has not reached its pull request. {error}\n{then}'
        with self._ledger.transaction():
            self.save(pull)
            if tell:
                self._inbox.alert(_notice_key(pull), text, str(pull.repo.path), pull.task)

    def _drop_the_needless(self) -> None:
        """A stuck delivery ends when the user applies or discards its change instead."""
        for pull in [it for it in self.live.values() if it.retry_at is None]:
            change = self._ledger.changes.get(pull.change)
            if pull.wanted and not (change and change.state == "waiting"):
                self.finish(pull)

    def finish(self, pull: Pull) -> None:
        """Nothing is owed to it any more."""
        pull.wanted, pull.error, pull.attempts, pull.retry_at = None, "", 0, 0.0
        pull.settled = pull.state == "unopened"
        self.save(pull)


def _notice_key(pull: Pull) -> str:
    return f"delivery {pull.key}"
