"""Run git with none of the user's hooks, prompts or signing, and always with a time limit."""

import asyncio
import os
import signal
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from craftd.core.errors import CraftError
from craftd.system.marks import FAMILY, MARK

SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "core.splitIndex=false",
    "core.safecrlf=false",
    "commit.gpgSign=false",
    "log.showSignature=false",
    "submodule.recurse=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "color.ui=never",
)
ENVIRONMENT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "true",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "LC_ALL": "C",
    MARK: FAMILY,  # a git that outlived its daemon could move a branch behind the next one's back
}
# What git exports to its hooks. Inherited, they would aim every call at the wrong repository.
INHERITED = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_CONFIG_PARAMETERS",
    "GIT_AUTHOR_DATE",
    "GIT_REFLOG_ACTION",
)
OPERATIONS = {
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "MERGE_HEAD": "a merge",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
    "sequencer": "a cherry-pick",
    "BISECT_LOG": "a bisect",
    "index.lock": "a git command",
}


class GitError(CraftError):
    def __init__(self, message: str, output: str = "") -> None:
        super().__init__(message)
        self.output = output


@dataclass(frozen=True)
class Git:
    """Git in one folder. Name `git_dir` wherever an agent could have replaced `.git`."""

    folder: Path
    git_dir: Path | None = None
    env: Mapping[str, str] = field(default_factory=dict)

    async def __call__(self, *args: str, stdin: str = "", timeout: float = 600) -> str:
        """The output as text, less its last newline."""
        output = await self.raw(*args, stdin=os.fsencode(stdin), timeout=timeout)
        return os.fsdecode(output).removesuffix("\n")

    async def raw(self, *args: str, stdin: bytes = b"", timeout: float = 600) -> bytes:
        return await asyncio.to_thread(self._execute, args, stdin, timeout)

    async def fields(self, *args: str, stdin: str = "") -> list[str]:
        """The output of a command that was given `-z`."""
        return (await self(*args, stdin=stdin)).split("\0")[:-1]

    async def ask(self, *args: str) -> str | None:
        """The output, or None from a command whose failure just means no."""
        try:
            return await self(*args)
        except GitError:
            return None

    async def commit_of(self, name: str) -> str | None:
        return await self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")

    async def tree_of(self, commit: str) -> str:
        return await self("rev-parse", f"{commit}^{{tree}}")

    def using(self, **env: str) -> "Git":
        return replace(self, env={**self.env, **env})

    def _execute(self, args: tuple[str, ...], stdin: bytes, timeout: float) -> bytes:
        os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
        import git

        command = ["git", "-C", str(self.folder), *(part for pair in SETTINGS for part in ("-c", pair))]
        if self.git_dir:
            command += [f"--git-dir={self.git_dir}", f"--work-tree={self.folder}"]
        try:
            handle = git.Git("/").execute(
                [*command, *args],
                as_process=True,
                istream=subprocess.PIPE,
                env={**ENVIRONMENT, **self.env},
                start_new_session=True,
            )
        except git.GitCommandNotFound as error:
            raise GitError("git is not installed, or is not on the daemon's PATH.") from error
        process = handle.proc
        assert process
        try:
            out, err = process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGTERM)
            raise GitError(f"git {args[0]} took more than {timeout:g} seconds in {self.folder}.") from None
        if process.returncode:
            said = err.decode(errors="replace").strip()
            raise GitError(f"git {args[0]} failed in {self.folder}: {said}", os.fsdecode(out))
        return bytes(out)


def including(settings: Path) -> dict[str, str]:
    """The variables that have git read one more config file."""
    return {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "include.path", "GIT_CONFIG_VALUE_0": str(settings)}


def always_include(settings: Path) -> None:
    """For craftd's own calls of git, and no other program's."""
    ENVIRONMENT.update(including(settings))


def forget_inherited_repository() -> None:
    for name in INHERITED:
        os.environ.pop(name, None)


def operation(git_dir: Path) -> str | None:
    """What git is in the middle of in this checkout, in words."""
    return next((words for name, words in OPERATIONS.items() if (git_dir / name).exists()), None)
