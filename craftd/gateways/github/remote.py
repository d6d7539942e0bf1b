"""Which repository on GitHub a checkout belongs to."""

import asyncio
import re
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

from craftd.config.connections.github import GitHub
from craftd.core.errors import CraftError
from craftd.core.repo import Repo
from craftd.system.git import Git

# A URL, or ssh's short form [USER@]HOST:PATH.
_REMOTE = re.compile(
    r"(?:[a-z+]+://(?:[^/]*@)?(?P<host>[^/:@]+)(?::\d*)?/|(?:[^/@]*@)?(?P<short>[^/:@]+):/?)"
    r"(?P<name>\w[\w.-]*/(?!\.\.?/*$)[\w.-]+?)(?:\.git)?/*",
    re.ASCII,
)


def full_name(url: str, settings: GitHub) -> str | None:
    """OWNER/NAME, if the remote is on this GitHub."""
    found, host = _REMOTE.fullmatch(url.strip()), urlsplit(settings.web_url).hostname
    ours = found and (found["host"] or found["short"]).lower() in (host, f"ssh.{host}", f"www.{host}")
    return found["name"] if found and ours else None


async def repository_of(repo: Repo, settings: GitHub) -> str:
    """The OWNER/NAME of its `origin`, as that is written or as `insteadOf` or an ssh alias has it."""
    for question in (("config", "remote.origin.url"), ("remote", "get-url", "origin")):
        url = await Git(repo.top).ask(*question) if repo.place == "git" else None
        if url and (name := full_name(url, settings) or full_name(await _unaliased(url), settings)):
            return name
    # The URL is not quoted, since it may hold a password.
    raise CraftError(
        f"{repo.name} has no remote `origin` on {settings.web_url}.",
        "Add one with `git remote add origin URL`, or set `api_url` under [github] for GitHub Enterprise.",
    )


async def _unaliased(url: str) -> str:
    """With the host that the user's ssh config names. `ssh -G` only prints its settings."""
    found, config = _REMOTE.fullmatch(url.strip()), Path.home() / ".ssh" / "config"
    if not (found and (found["short"] or url.startswith("ssh:")) and config.is_file()):
        return url
    argv = ["ssh", "-G", "-F", str(config), "--", found["host"] or found["short"]]
    try:
        done = await asyncio.to_thread(subprocess.run, argv, input=b"", capture_output=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return url
    host = re.search(r"^hostname (\S+)$", done.stdout.decode(errors="replace"), re.MULTILINE)
    return f"{host[1]}:{found['name']}" if host else url
