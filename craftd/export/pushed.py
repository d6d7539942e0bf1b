"""The workflows that craftd wrote for a repo: in its checkout, and on origin's default branch."""

import fnmatch
import unicodedata
from pathlib import PurePosixPath

from craftd.core.repo import Repo
from craftd.export.stamp import FOLDER, PATTERN, Stamp, read
from craftd.system.git import Git

Found = dict[str, tuple[str, Stamp]]  # by task: the file and its stamp


def in_checkout(repo: Repo) -> Found:
    paths = (it for it in (repo.top / FOLDER).glob(PATTERN) if it.is_file())
    return _ours(repo, {f"{FOLDER}/{path.name}": path.read_bytes() for path in paths})


async def in_commit(repo: Repo, commit: str) -> Found:
    git = Git(repo.top)
    names = await git.fields("ls-tree", "-r", "-z", "--name-only", commit, "--", FOLDER)
    files = fnmatch.filter(names, f"{FOLDER}/{PATTERN}")
    return _ours(repo, {file: await git.raw("cat-file", "blob", f"{commit}:{file}") for file in files})


async def task_files(repo: Repo, commit: str, task: str) -> dict[str, bytes]:
    """Those of its own name, by their paths under `.craft`."""
    git, found = Git(repo.path), {}
    folders = (".craft/tasks/", ".craft/automations/")
    for name in await git.fields("ls-tree", "-z", "--name-only", commit, "--", *folders):
        if (path := PurePosixPath(name)).suffix and unicodedata.normalize("NFC", path.stem) == task:
            found[name.removeprefix(".craft/")] = await git.raw("cat-file", "blob", f"{commit}:./{name}")
    return found


def _ours(repo: Repo, files: dict[str, bytes]) -> Found:
    stamps = ((file, read(content)[0]) for file, content in files.items())
    return {it.task: (file, it) for file, it in stamps if it and it.folder == repo.prefix.as_posix()}
