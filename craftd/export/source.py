"""Where a runner gets craftd. It is on no package index, so its name there could be anyone's."""

import asyncio
import json
import re
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

from craftd.core.errors import CraftError
from craftd.system.git import Git

REMEDY = "Give --source git+https://HOST/OWNER/craftd@COMMIT, a wheel's URL, or ./PATH in this repository."
_SSH = re.compile(r"(?:ssh://)?git@([^:/]+)[:/](.+)")


def checked(source: str) -> str:
    if source.startswith("./") and ".." not in Path(source).parts:
        return source
    if not re.fullmatch(r"(git\+)?https://\S+", source):
        raise CraftError(
            "craftd is on no package index, so the source must be an https URL or a path.", REMEDY
        )
    if "@" in urlsplit(source).netloc:
        raise CraftError("The source holds a login, which the workflow would publish.", REMEDY)
    return source


def of_this_install() -> str:
    """The very commit or archive, if a runner can reach it."""
    origin = json.loads(metadata.distribution("craftd").read_text("direct_url.json") or "{}")
    url, commit = origin.get("url", ""), origin.get("vcs_info", {}).get("commit_id")
    if "dir_info" in origin:
        url, commit = asyncio.run(_published(Path(unquote(urlsplit(url).path))))
    parts = urlsplit(f"https://{ssh[1]}/{ssh[2]}" if (ssh := _SSH.fullmatch(url)) else url)
    if parts.scheme != "https":
        raise CraftError("This craftd was not installed from anywhere that a runner could reach.", REMEDY)
    url = f"https://{parts.netloc.rpartition('@')[2]}{parts.path}"
    sha = origin.get("archive_info", {}).get("hashes", {}).get("sha256")
    return f"git+{url}@{commit}" if commit else f"{url}#sha256={sha}" if sha else url


async def _published(folder: Path) -> tuple[str, str]:
    git = Git(folder)
    if not (folder / ".git").exists() or not await git.ask(
        "branch", "--remotes", "--list", "--contains", "HEAD", "origin/*"
    ):
        return "", ""
    return await git.ask("config", "remote.origin.url") or "", await git("rev-parse", "HEAD")
