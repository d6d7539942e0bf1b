"""Turn a pull request's comments and failed checks into a message for its agent."""

import contextlib
import re
from typing import NamedTuple

from craftd.core import prompt
from craftd.core.errors import CraftError
from craftd.core.pull import Check, Pull
from craftd.core.text import plain, tail
from craftd.gateways.github.client import GitHubError
from craftd.gateways.github.pulls.reading import read, resolved_threads
from craftd.gateways.github.pulls.session import Session

MOST_REMARKS = 20  # in one message; the rest wait for the next
MOST_CHECKS = 5
LOG_TAIL = 3_500  # characters
OPENING = (
    "Your work is in a pull request. Below are its reviewers' comments and its failed checks. Change the "
    "code where they show something wrong or missing in your task, and say what you left and why."
)
_STAMP = re.compile(r"^\W?\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)


class Feedback(NamedTuple):
    text: str
    comments: int
    checks: int
    keys: tuple[str, ...]  # for `Pull.sent`, once the message is stored


async def gather(session: Session, pull: Pull) -> Feedback:
    await read(session.client, pull)
    if pull.state != "open":
        raise CraftError(f"Pull request #{pull.number} is {pull.state}.")
    resolved, (remarks, checks) = await resolved_threads(session.client, pull), pull.unsent()
    pull.sent += tuple(it.key for it in remarks if it.thread in resolved)
    session.engine.pulls.save(pull)
    remarks, checks = [it for it in remarks if it.thread not in resolved][:MOST_REMARKS], checks[:MOST_CHECKS]
    if not remarks and not checks:
        raise CraftError(
            f"Pull request #{pull.number} has no new comments or failed checks.",
            "Only comments from people who may write to the repository count, and none that is resolved.",
        )
    parts = [
        *(prompt.data("comment", f"{it.author} {it.place}".strip() + f":\n{it.text}") for it in remarks),
        *[prompt.data("failed check", await _report(session, pull, it)) for it in checks],
    ]
    keys = (*(it.key for it in remarks), *(it.key for it in checks))
    return Feedback("\n\n".join([OPENING, *parts]), len(remarks), len(checks), keys)


async def _report(session: Session, pull: Pull, check: Check) -> str:
    log = ""
    if check.job:
        with contextlib.suppress(GitHubError):  # logs expire, and need a permission of their own
            log = await session.client.download(f"/repos/{pull.repository}/actions/jobs/{check.job}/logs")
    # What follows the last error is the runner cleaning up.
    log = plain(_STAMP.sub("", log))
    if (error := log.rfind("##[error]")) >= 0:
        log = log[:error] + log[error:].partition("\n")[0]
    return "\n".join(filter(None, [check.name, check.text, tail(log, LOG_TAIL)]))
