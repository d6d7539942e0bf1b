"""Lease worktrees, and keep one of each kind for a task's next run with its dependencies installed."""

import asyncio
import hashlib
import os
import time
from collections import defaultdict
from pathlib import Path

from craftd.core.checks import DEPENDENCIES
from craftd.core.errors import CraftError
from craftd.core.repo import Repo
from craftd.core.text import slug
from craftd.core.workspace import Role, Workspace
from craftd.engine.inbox import Inbox
from craftd.engine.worktrees.base import Base, Bases
from craftd.engine.worktrees.fill import copy_included, fill_submodules, included_paths
from craftd.engine.worktrees.trees import NOT_SPARSE, checkout_git, worktree_git
from craftd.engine.worktrees.work import commit_work, forget_leftovers, uncommitted
from craftd.store.ledger import Ledger
from craftd.system.files import remove_tree
from craftd.system.git import GitError

# A branch named `craft` leaves no room for `craft/...`.
PREFIXES = ("craft", "craftd", "craftd-runs")


def repo_folder(repo: Repo) -> str:
    """A name of its own for each repo's worktrees and caches."""
    return f"{slug(repo.path.name)}-{hashlib.sha256(os.fsencode(repo.path)).hexdigest()[:6]}"


class Pool:
    def __init__(self, state: Path, ledger: Ledger, inbox: Inbox) -> None:
        self._root = state / "worktrees"
        self._table = ledger.workspaces
        self._inbox = inbox
        # Adding, removing and fetching each read every worktree's entry, and trip over a half-made one.
        self._locks: defaultdict[Path | None, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.bases = Bases(self._locks)

    async def lease(self, repo: Repo, task: str, role: Role, owner: str, *, sandboxed: bool) -> Workspace:
        """Reserve a pooled worktree or a place for a new one. `check_out` comes next."""
        while workspace := self._pooled(repo, task, role, sandboxed):
            workspace.owner = owner
            self._table.put(workspace)
            if await self._is_untouched(workspace):
                return workspace
            await self.retire(workspace)
        name = os.urandom(4).hex()
        path = self.usual_path(repo, task, role, sandboxed=sandboxed)
        if path.exists() or any(other.path == path for other in self._table.list("leased")):
            path = path.with_name(f"{path.name}-{name}")
        workspace = Workspace(
            id=name,
            repo=repo,
            task=task,
            kind="worktree",
            path=path,
            sandboxed=sandboxed,
            role=role,
            owner=owner,
        )
        self._table.put(workspace)
        return workspace

    def usual_path(self, repo: Repo, task: str, role: Role, *, sandboxed: bool) -> Path:
        """The same each time, because agents file their conversations by folder."""
        marks = (slug(task), "verify" if role == "verify" else "", "" if sandboxed else "open")
        return self._root / repo_folder(repo) / ".".join(filter(None, marks))

    async def check_out(
        self, workspace: Workspace, base: Base, commit: str, branch: str | None = None
    ) -> None:
        """Make the worktree hold `commit` and nothing else, but for ignored files."""
        workspace.base, workspace.snapshot, workspace.branch = base.commit, base.snapshot, branch
        workspace.set_up = ""
        if not workspace.git_dir:
            await self._add(workspace, commit)
        self._table.put(workspace)
        git = worktree_git(workspace)
        included, _ = await asyncio.gather(
            included_paths(workspace.repo), git("checkout", "--quiet", "--force", "--detach", commit)
        )
        # What an earlier verify built could stand in for a file that this commit has lost.
        all_but = ("-x", *(f"--exclude={name}/" for name in DEPENDENCIES))
        await asyncio.gather(
            git("clean", "-ffdq", *(all_but if workspace.role == "verify" else ())),
            *([git("symbolic-ref", "HEAD", f"refs/heads/{branch}")] if branch else ()),
        )
        await fill_submodules(workspace)
        await asyncio.to_thread(copy_included, workspace, included)
        forget_leftovers(workspace, included)
        workspace.used = time.time()
        self._table.put(workspace)

    async def new_branch(self, repo: Repo, task: str, name: str, commit: str) -> str:
        for prefix in PREFIXES:
            branch = f"{prefix}/{slug(task)}/{name}"
            try:
                await checkout_git(repo)("update-ref", "-m", "craftd: start", f"refs/heads/{branch}", commit)
                return branch
            except GitError as error:
                refusal = error
        raise refusal

    async def delete_branch(self, repo: Repo, branch: str) -> None:
        """Git refuses, rightly, where the user has it checked out."""
        async with self._locks[repo.common_dir]:
            await checkout_git(repo).ask("branch", "-D", branch)

    async def release(self, workspace: Workspace) -> None:
        """Take back a worktree whose work, if it had any, is on a ref."""
        git = worktree_git(workspace)
        head = await git.commit_of("HEAD") if workspace.exists else None
        if not head:
            return await self.remove(workspace)
        await git("update-ref", "--no-deref", "-m", "craftd: detach", "HEAD", head)
        if self._pooled(workspace.repo, workspace.task, workspace.role, workspace.sandboxed):
            return await self.remove(workspace)
        workspace.owner, workspace.branch, workspace.pinned, workspace.base = None, None, "", head
        return self._table.put(workspace)

    async def retire(self, workspace: Workspace) -> str:
        """Remove a pooled worktree, first saving whatever somebody has put in it since. Say what was done."""
        workspace.owner = workspace.id  # so that no run takes it meanwhile
        self._table.put(workspace)
        if not workspace.exists or await self._is_untouched(workspace):
            await self.remove(workspace)
            return f"Removed {workspace.path}"
        try:
            name = f"saved-{workspace.id}"
            workspace.branch = await self.new_branch(workspace.repo, workspace.task, name, workspace.base)
            await commit_work(workspace, "Save work found in an idle worktree")
        except CraftError as error:
            self.pin(workspace, error.message)
            said = f"Kept {workspace.path}: {error.message}"
        else:
            await self.remove(workspace)
            said = f"Saved the work in {workspace.path} to the branch {workspace.branch}"
        self._inbox.alert(f"worktree {workspace.id}", said, str(workspace.repo.path), workspace.task)
        return said

    def pin(self, workspace: Workspace, why: str) -> None:
        workspace.pinned = why
        self._table.put(workspace)

    async def remove(self, workspace: Workspace) -> None:
        # Not `git worktree prune`, which would also forget the user's own unmounted worktrees.
        await asyncio.to_thread(remove_tree, workspace.path)
        if workspace.git_dir:
            async with self._locks[workspace.repo.common_dir]:
                await asyncio.to_thread(remove_tree, workspace.git_dir)
        self._table.delete(workspace.id)

    def _pooled(self, repo: Repo, task: str, role: Role, sandboxed: bool) -> Workspace | None:
        wanted = (repo.path, task, role, sandboxed)
        idle = self._table.list("pooled")
        return next((it for it in idle if (it.repo.path, it.task, it.role, it.sandboxed) == wanted), None)

    async def _is_untouched(self, workspace: Workspace) -> bool:
        if not workspace.exists:
            return False
        if workspace.role == "verify":
            return True
        try:
            head, work = await asyncio.gather(
                worktree_git(workspace).commit_of("HEAD"), uncommitted(workspace)
            )
        except GitError:
            return False
        return head == workspace.base and not work

    async def _add(self, workspace: Workspace, commit: str) -> None:
        async with self._locks[workspace.repo.common_dir]:
            options = ("--quiet", "--detach", "--no-checkout")
            whole = checkout_git(workspace.repo).using(**NOT_SPARSE)
            await whole("worktree", "add", "--force", *options, str(workspace.path), commit)
        link = (workspace.path / ".git").read_text().removeprefix("gitdir: ").removesuffix("\n")
        workspace.git_dir = (workspace.path / link).resolve()
