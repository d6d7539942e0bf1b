"""What kind of place a registered folder is."""

from pathlib import Path

from craftd.core.errors import CraftError
from craftd.core.repo import Repo
from craftd.system.git import Git, GitError


async def locate(path: Path, name: str) -> Repo:
    """Find the git repository, if any, that a folder belongs to."""
    if not any((folder / ".git").exists() for folder in (path, *path.parents)):
        return Repo(name=name, path=path, place="folder", top=path)
    try:
        found = await Git(path)(
            "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"
        )
    except GitError as error:
        # Treating it as a plain folder would let agents edit the checkout directly.
        raise CraftError(f"git cannot read the repository at {path}.", error.message) from error
    top, git_dir, common_dir = (Path(line).resolve() for line in found.split("\n"))
    if top != path and await Git(path).ask("check-ignore", "--quiet", ".") is not None:
        return Repo(name=name, path=path, place="folder", top=path)
    head = await Git(path).commit_of("HEAD") or ""
    return Repo(
        name=name, path=path, place="git", top=top, git_dir=git_dir, common_dir=common_dir, added_at=head
    )
