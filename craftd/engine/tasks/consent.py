"""Did the user write these bytes, or did they arrive?"""

import hashlib
from collections.abc import AsyncIterator, Callable, Mapping

from craftd.core.repo import Repo
from craftd.core.state import Approval, Version
from craftd.core.text import printable
from craftd.engine.worktrees.pool import PREFIXES
from craftd.system.git import Git, GitError, operation

ELSEWHERE = "it comes from a commit that was not made in this clone"
BY_AGENT = "an agent wrote it"
# What a commit's reflog entry starts with when the user wrote it, and when git made it from other commits.
AUTHORED = ("commit:", "commit (amend)", "commit (initial)")
DERIVED = ("commit (", "cherry-pick", "revert", "rebase (", "am:")
RUN_REFS = ("worktrees/", *(f"refs/heads/{prefix}/" for prefix in PREFIXES))


def digest(content: bytes | None) -> str:
    """Line ends do not count, since a checkout may change them."""
    return "none" if content is None else hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def beneath(blob: str) -> str:
    """Stands for a committed version that approved bytes were built on. It may be edited, but not run."""
    return f"beneath {blob}"


class Origins:
    """Answers for one look at one repo. `ruled` gives the earlier ruling on a path and a digest."""

    def __init__(
        self, repo: Repo, before: Mapping[str, Version], ruled: Callable[[str, str], Approval | None]
    ) -> None:
        self._repo = repo
        self._git = Git(repo.craft.parent)
        self._before = before
        self._ruled = ruled
        self._twins = {it.content: it for it in sorted(before.values(), key=lambda it: it.held) if it.content}
        self._made_here: dict[str, bool] | None = None
        self._committed: dict[str, str] | None = None

    def twin(self, content: bytes | None) -> Version | None:
        """The file that these bytes were renamed or copied from."""
        return self._twins.get(content) if content else None

    async def objection(self, path: str, content: bytes | None) -> str:
        """Why new bytes must be held, or nothing when they are the user's own."""
        if (previous := self._before.get(path)) and previous.held:
            return previous.held
        if (twin := self.twin(content)) and twin.held:
            return twin.held
        if not self._repo.git_dir:
            return ""
        if (doing := operation(self._repo.git_dir)) not in (None, "a git command", "a bisect"):
            return f"it changed during {doing}"
        squashing = (self._repo.git_dir / "SQUASH_MSG").exists()
        if squashing and await self._git.ask("diff-index", "--cached", "--quiet", "HEAD") is None:
            return "it changed during a squash"
        try:
            return await (self._removal(path) if content is None else self._arrival(path, content))
        except GitError as error:
            return f"git could not tell where it came from ({error.message})"

    async def _arrival(self, path: str, content: bytes) -> str:
        committed = (await self._in_head()).get(path)
        if committed and await self._rests_on_foreign_bytes(path, committed):
            return ELSEWHERE
        hashed = await self._git.raw("hash-object", "--stdin", f"--path=.craft/{path}", stdin=content)
        blob = hashed.decode().strip()
        if not content.strip() or await self._git.ask("cat-file", "-e", blob) is None:
            return ""
        # A merge writes its files, and runs a hook, before there is any sign of it but AUTO_MERGE.
        by_git = blob in (committed, await self._blob("AUTO_MERGE", path))
        return ELSEWHERE if await self._is_foreign(path, content, blob, by_git=by_git) else ""

    async def _rests_on_foreign_bytes(self, path: str, committed: str) -> bool:
        """Look back to the last approved version: bytes may have arrived while craftd was not looking."""
        async for blob in self._history(path, committed):
            content = await self._git.raw("cat-file", "blob", blob)
            if self._is_accepted(path, content, blob):
                break
            if self._ruled(path, digest(content)) or await self._is_foreign(path, content, blob, by_git=True):
                return True
        return False

    async def _is_foreign(self, path: str, content: bytes, blob: str, *, by_git: bool) -> bool:
        """What git blends is foreign only if there is something foreign that it could have used."""
        made = await self._makers(path, content, blob)
        blended = not any(made) and (by_git or bool(made))
        return None in made or (blended and await self._has_unapproved_versions(path))

    async def _has_unapproved_versions(self, path: str) -> bool:
        since = [f"^{self._repo.added_at}"] if await self._git.commit_of(self._repo.added_at) else []
        options = ("--all", "--reflog", *since, "--full-history", "--no-merges", "--format=%H")
        local = await self._local_commits()
        for commit in (await self._git("log", *options, "--", f".craft/{path}")).split():
            blob = None if commit in local else await self._blob(commit, path)
            if blob and not self._is_accepted(path, await self._git.raw("cat-file", "blob", blob), blob):
                return True
        return False

    def _is_accepted(self, path: str, content: bytes, blob: str) -> bool:
        rulings = (self._ruled(path, digest(content)), self._ruled(path, beneath(blob)))
        return any(ruling and not ruling.held for ruling in rulings)

    async def _history(self, path: str, committed: str) -> AsyncIterator[str]:
        yield committed
        for commit in (await self._git("log", "--skip=1", "--format=%H", "--", f".craft/{path}")).split():
            if not (blob := await self._blob(commit, path)):
                return
            yield blob

    async def _blob(self, commit: str, path: str) -> str | None:
        return await self._git.ask("rev-parse", "--verify", "--quiet", f"{commit}:./.craft/{path}")

    async def _removal(self, path: str) -> str:
        if path in await self._in_head():
            return ""
        last = await self._git.ask("log", "-1", "--format=%H", "--", f".craft/{path}")
        if last and (await self._local_commits()).get(last):
            return ""
        # A run's branch can hold a snapshot of a file that the user never committed.
        branches = (*(f"--exclude={prefix}/*" for prefix in PREFIXES), "--branches", "--remotes")
        ever = await self._git("log", "-1", *branches, "--format=%H", "--", f".craft/{path}")
        return "git removed it" if ever else ""

    async def _makers(self, path: str, content: bytes, blob: str) -> set[bool | None]:
        """For each commit that brought these bytes: True if the user wrote it, False if git derived it
        here from other commits, and None if it came from elsewhere."""
        # Where approved bytes were before a rename or a copy no longer matters; who moved them does.
        twin = self.twin(content)
        where = f".craft/{path}" if twin and not twin.held else ".craft"
        options = ("--all", "--reflog", "--raw", "--no-abbrev", "--no-renames", "--full-history", "--root")
        log = await self._git("log", *options, "--format=%H", f"--find-object={blob}", "--", where)
        local, found, commit = await self._local_commits(), set(), ""
        for line in filter(None, log.splitlines()):
            if not line.startswith(":"):
                commit = line
            elif line.split()[3] == blob:
                found.add(local.get(commit))
        return found

    async def _local_commits(self) -> dict[str, bool]:
        if self._made_here is None:
            self._made_here, fetched = {}, set()
            log = await self._git("log", "--walk-reflogs", "--all", "--format=%H %P%x00%gD%x00%gs")
            for commits, ref, action in (line.split("\0") for line in log.split("\n") if line):
                commit, *parents = commits.split()
                if ref.startswith("refs/stash"):
                    self._made_here |= dict.fromkeys(parents[1:], True)  # its index and untracked files
                elif action.startswith(AUTHORED) and not ref.startswith(RUN_REFS):
                    self._made_here[commit] = True
                elif _is_derived(action):
                    self._made_here.setdefault(commit, False)
                elif ref.startswith("refs/remotes/") and action.startswith(("fetch", "pull")):
                    fetched.add(commit)
            # A cherry-pick can come out as the very commit that was fetched.
            self._made_here = {it: own for it, own in self._made_here.items() if own or it not in fetched}
        return self._made_here

    async def _in_head(self) -> dict[str, str]:
        if self._committed is None:
            self._committed = await committed_blobs(self._repo)
        return self._committed


async def committed_blobs(repo: Repo) -> dict[str, str]:
    """What HEAD has under `.craft`, by path."""
    listing = repo.git_dir and await Git(repo.path).ask("ls-tree", "-r", "-z", "HEAD", "--", ".craft")
    entries = (entry.partition("\t") for entry in (listing or "").split("\0") if entry.startswith("100"))
    return {printable(path).removeprefix(".craft/"): state.split()[2] for state, _, path in entries}


def _is_derived(action: str) -> bool:
    """A rebase's start and finish, like a fast-forward, only visit commits that were there already."""
    verb = action.partition(":")[0]
    if "fast-forward" in action.lower() or verb.endswith(("(start)", "(finish)", "(abort)", "(reset)")):
        return False
    return action.startswith(DERIVED) or verb.endswith(
        ("(pick)", "(continue)", "(squash)", "(fixup)", "(reword)")
    )
