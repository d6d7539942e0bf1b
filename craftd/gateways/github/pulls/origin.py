"""Git's side of a repository on GitHub, reached with the token."""

import base64
import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from craftd.core.errors import CraftError
from craftd.core.faults import is_network_fault
from craftd.core.text import head
from craftd.gateways.github.errors import GitHubError
from craftd.system.git import Git, GitError, including

QUIETLY = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
# The network, the server, or somebody's push that came between craftd's fetch and its own.
_PASSING = re.compile(
    r"failed to connect|empty reply|timed out|took more than|early EOF|error: (5\d\d|429)|HTTP 5\d\d"
    r"|fetch first|non-fast-forward",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Origin:
    git: Git
    url: str
    private: Path  # a folder that no sandbox can see
    token: str = field(repr=False)

    async def branches(self, *names: str) -> set[str]:
        """Those of them that exist."""
        listing = await self._run("ls-remote", self.url, *(f"refs/heads/{name}" for name in names))
        return {line.partition("\trefs/heads/")[2] for line in listing.splitlines()} & {*names}

    async def fetch(self, branch: str) -> str:
        """Into a ref of craftd's own: moving the user's would disarm their next --force-with-lease."""
        ref = f"refs/craftd/origin/{branch}"
        await self._run("fetch", *QUIETLY, self.url, f"+refs/heads/{branch}:{ref}")
        return await self.git("rev-parse", ref)

    async def push(self, commit: str, branch: str, *, since: str) -> None:
        """Never forced, so it can only add to what is there."""
        # Git LFS uploads from a hook, and hooks are off.
        if await self.git.ask("config", "filter.lfs.clean"):
            lines = (await self.git("lfs", "ls-files", "--long", since, commit)).splitlines()
            if objects := [line.split()[0] for line in lines]:
                await self._run("lfs", "push", "--object-id", self.url, *objects)
        options = ("--no-follow-tags", "--no-signed", "--recurse-submodules=no")
        await self._run("push", *options, self.url, f"{commit}:refs/heads/{branch}")

    async def _run(self, *args: str) -> str:
        """The token is in a file for the length of the call. Others can read arguments and variables."""
        with tempfile.NamedTemporaryFile("w", dir=self.private, prefix="git-login-") as file:
            file.write(login_settings(self.url, self.token))
            file.flush()
            try:
                return await self.git.using(**including(Path(file.name)))(*args)
            except GitError as error:
                raise _explained(args[0], error) from error


def login_settings(url: str, token: str) -> str:
    """Git config that sends the token to this repository, and nowhere else."""
    login = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    return (
        f'[credential]\nhelper =\n[http "{url}"]\nfollowRedirects = false\n'
        f"extraHeader =\nextraHeader = Authorization: Basic {login}\n"
    )


def _explained(verb: str, error: GitError) -> CraftError:
    lines = (line for line in error.message.split(": ", 1)[-1].splitlines() if not line.startswith("hint:"))
    message = f"git {verb} failed: " + head("\n".join(lines), 1000)
    if is_network_fault(error.message) or _PASSING.search(error.message):
        return GitHubError(message)
    return CraftError(message, "Check that the token may write the repository's contents, and its rules.")
