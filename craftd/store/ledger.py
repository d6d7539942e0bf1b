"""The ledger: everything that craftd must still know after a crash."""

from pathlib import Path

from craftd.core.campaign import Campaign
from craftd.core.chat import Mark, Member, Post
from craftd.core.export import Export
from craftd.core.goal import Goal
from craftd.core.notification import Notification, Streak
from craftd.core.pull import Pull
from craftd.core.repo import Repo
from craftd.core.slots import Cursor
from craftd.core.state import Approval, Bookmark, Memo, Notice, Pause, Receipt, Started, Version
from craftd.core.thread import Hold, Message, Thread
from craftd.core.workspace import Action, Change, Intent, Workspace
from craftd.store.database import Database, Table
from craftd.store.runs import Runs
from craftd.store.sidecars import Written


class Ledger(Database):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.runs = Runs(self)
        self.processes = Table(
            self, "processes", Started, lambda it: it.mark, lambda it: "" if it.pid else "daemon"
        )

        self.repos = Table(self, "repos", Repo, lambda it: it.path)
        self.versions = Table(self, "versions", Version, lambda it: (it.repo, it.path), lambda it: it.repo)
        self.approvals = Table(
            self, "approvals", Approval, lambda it: (it.repo, it.path, it.digest), lambda it: it.repo
        )

        self.cursors = Table(self, "cursors", Cursor, lambda it: it.task, lambda it: it.task.repo)
        self.receipts = Table(self, "receipts", Receipt, lambda it: (it.source, it.id), lambda it: it.source)
        self.bookmarks = Table(self, "bookmarks", Bookmark, lambda it: (it.repository, it.feed))
        self.exports = Table(self, "exports", Export, lambda it: it.task, lambda it: it.task.repo)
        self.pauses = Table(self, "pauses", Pause, lambda it: it.task)
        self.memos = Table(self, "memos", Memo, lambda it: it.task)
        self.notices = Table(self, "notices", Notice, lambda it: it.key)
        self.notifications = Table(
            self, "notifications", Notification, lambda it: (it.channel, it.key), lambda it: it.channel
        )
        self.streaks = Table(self, "streaks", Streak, lambda it: it.task)
        self.members = Table(self, "members", Member, lambda it: it.channel, lambda it: it.service)
        self.posts = Table(self, "posts", Post, lambda it: (it.channel, it.id), lambda it: it.channel)
        self.marks = Table(self, "marks", Mark, lambda it: (it.shelf, it.id), lambda it: it.shelf)

        self.workspaces = Table(
            self, "workspaces", Workspace, lambda it: it.id, lambda it: "leased" if it.owner else "pooled"
        )
        self.threads = Table(self, "threads", Thread, lambda it: it.id, lambda it: "named" if it.name else "")
        self.messages = Table(self, "messages", Message, lambda it: it.id, lambda it: it.thread)
        self.goals = Table(
            self, "goals", Goal, lambda it: it.thread, lambda it: "finished" if it.finished else "open"
        )
        self.sidecars = Table(
            self, "sidecars", Written, lambda it: (it.goal, it.content.revision), lambda it: it.goal
        )
        self.campaigns = Table(
            self, "campaigns", Campaign, lambda it: it.id, lambda it: "closed" if it.closed else "open"
        )
        self.holds = Table(self, "holds", Hold, lambda it: it.agent)
        self.changes = Table(self, "changes", Change, lambda it: it.id, lambda it: it.state)
        self.pulls = Table(self, "pulls", Pull, lambda it: it.key, lambda it: "" if it.settled else "live")
        self.actions = Table(self, "actions", Action, lambda it: it.id)
        self.intents = Table(self, "intents", Intent, lambda it: it.action.id)
