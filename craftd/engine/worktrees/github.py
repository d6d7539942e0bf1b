"""Bring in the code that an event from GitHub is about."""

import re
from typing import Any

from craftd.core.run import Over
from craftd.system.git import Git, GitError

FETCH_LIMIT = 60.0
FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=")


async def fetch_subject(git: Git, event: dict[str, Any]) -> str:
    """Fetch a pull request's `range`. Returns the branch of origin that the event is about, if any.

    A fork's code is only ever there to be read: checked out, it would be run by `setup` and the gates.
    """
    pull, branch = event.get("pull"), event.get("branch")
    try:
        if pull:
            target = f"refs/heads/{event['base']}" if "base" in event else "HEAD"
            start, end = event["range"].split("...")
            refspecs = f"+{target}:{start}", f"+refs/pull/{pull}/head:{end}"
            await git(*FETCH, "origin", *refspecs, timeout=FETCH_LIMIT)
        if event.get("fork") or event.get("state") == "closed" or not (pull or branch):
            return ""
        listed = await git("ls-remote", "--heads", "origin", timeout=FETCH_LIMIT)
    except GitError as error:
        what = f"pull request {pull}" if pull else f"the branch {branch}"
        raise Over("failed", f"Could not fetch {what}. {error}", passing=True) from error
    tips = {name: commit for commit, name in re.findall(r"(\w+)\trefs/heads/(.+)", listed)}
    if branch:
        return branch if branch in tips else ""
    tip = await git.commit_of(event["ref"])  # a comment does not say where its pull request comes from
    return next((name for name, commit in tips.items() if commit == tip), "")
