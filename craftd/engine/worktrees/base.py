"""Choose the commit that a worktree starts from."""

import asyncio
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from craftd.core.errors import CraftError
from craftd.core.repo import Repo
from craftd.core.run import Trigger
from craftd.engine.worktrees.fill import included_paths
from craftd.engine.worktrees.github import FETCH, fetch_subject
from craftd.engine.worktrees.trees import (
    checkout_git,
    dirty_paths,
    is_ancestor,
    make_commit,
    outside_virtualenvs,
    tree_of_files,
)
from craftd.system.git import Git, GitError

FETCH_EVERY = 60.0
FETCH_LIMIT = 20.0


class Base(NamedTuple):
    commit: str
    label: str
    snapshot: bool = False
    note: str = ""


class Bases:
    def __init__(self, locks: defaultdict[Path | None, asyncio.Lock]) -> None:
        self._locks = locks
        self._fetched: dict[tuple[Path | None, str], tuple[float, bool]] = {}

    async def choose(self, repo: Repo, wanted: str, trigger: Trigger) -> Base:
        git = checkout_git(repo)
        if trigger.kind.startswith("github:"):
            async with self._locks[repo.common_dir]:
                branch = await fetch_subject(git, trigger.events[-1])
            if branch and not wanted:
                self._fetched.pop((repo.common_dir, branch), None)  # it has only just moved
                wanted = f"origin/{branch}"
        if not wanted and (trigger.manual or trigger.changed):
            wanted = "snapshot"
        wanted = wanted or ("HEAD" if trigger.kind == "commit" else "")
        if wanted == "snapshot":
            return await snapshot(repo)
        if wanted and not wanted.startswith("origin/"):
            return Base(await _commit(git, wanted), wanted)
        branch = wanted.removeprefix("origin/") or await default_branch(git)
        if not branch:
            return Base(await _commit(git, "HEAD"), "HEAD")
        return await self._newest(repo, branch, or_local=not wanted)

    async def _newest(self, repo: Repo, branch: str, *, or_local: bool) -> Base:
        """Origin's copy of a branch, or the user's own where that only adds to it."""
        git, remote = checkout_git(repo), f"origin/{branch}"
        has_origin = await git.ask("config", "remote.origin.url") is not None
        offline = has_origin and not await self._fetch(repo, branch)
        refs = {_fetched_ref(branch): remote} if has_origin else {}
        if offline:
            refs[f"refs/remotes/{remote}"] = remote
        if or_local:
            refs[f"refs/heads/{branch}"] = branch
        best: Base | None = None
        for ref, label in refs.items():
            commit = await git.commit_of(ref)
            if commit and (
                not best or (commit != best.commit and await is_ancestor(git, best.commit, commit))
            ):
                best = Base(commit, label)
        best = best or Base(await _commit(git, remote), remote)
        note = f"Could not fetch {remote}, so the run started from the last known commit."
        return best._replace(note=note) if offline else best

    async def _fetch(self, repo: Repo, branch: str) -> bool:
        async with self._locks[repo.common_dir]:
            at, worked = self._fetched.get((repo.common_dir, branch), (0.0, False))
            if abs(time.time() - at) > FETCH_EVERY:
                # Into a ref of our own: moving the user's would disarm their next --force-with-lease.
                refspec = f"+refs/heads/{branch}:{_fetched_ref(branch)}"
                try:
                    await checkout_git(repo)(*FETCH, "origin", refspec, timeout=FETCH_LIMIT)
                    worked = True
                except GitError:
                    worked = False
                self._fetched[repo.common_dir, branch] = time.time(), worked
            return worked


async def snapshot(repo: Repo) -> Base:
    """HEAD with the user's uncommitted and untracked files, as a commit that is on none of their branches."""
    git = checkout_git(repo)
    head, dirty, included = await asyncio.gather(_commit(git, "HEAD"), dirty_paths(git), included_paths(repo))
    private = set(included)
    paths = outside_virtualenvs(
        repo.top, (path for path in dirty if not path.endswith("/") and path not in private)
    )
    if not paths:
        return Base(head, "HEAD")
    commit = await make_commit(git, await tree_of_files(git, paths), [head], "Snapshot of uncommitted work")
    return Base(commit, "snapshot", snapshot=True)


async def default_branch(git: Git) -> str:
    if named := await git.ask("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"):
        return named.removeprefix("refs/remotes/origin/")
    usual = [
        f"{place}/{name}"
        for place in ("refs/remotes/origin", "refs/heads")
        for name in ("main", "master", "trunk")
    ]
    existing = (await git("for-each-ref", "--format=%(refname)", *usual)).split()
    return next((ref.rpartition("/")[2] for ref in usual if ref in existing), "")


async def _commit(git: Git, name: str) -> str:
    if commit := await git.commit_of(name):
        return commit
    remedy = (
        "Make a first commit." if name == "HEAD" else "Set `base` to a branch, a tag, a commit or snapshot."
    )
    raise CraftError(f"There is no commit {name} in {git.folder} to start from.", remedy)


def _fetched_ref(branch: str) -> str:
    return f"refs/craftd/origin/{branch}"
