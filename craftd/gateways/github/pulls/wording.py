"""What craftd writes on GitHub. An agent's words go there as text that sets nothing off."""

import re
import textwrap
from collections.abc import Sequence

from craftd.core.text import first_line, head, paragraphs, plain, tail
from craftd.core.workspace import Change

START, END = "<!-- craftd -->", "<!-- /craftd -->"
LONGEST_TITLE = 200  # GitHub takes 256 characters
LONGEST_BODY = 40_000  # and 65,536 here, which leaves room for what people add
LONGEST_SUMMARY = 10_000
LONGEST_OUTPUT = 3_000
WIDTH = 100

VERDICTS = {
    "passed": "**Verified.** craftd ran the check on a clean copy, and it passed.",
    "failed": "**Failed its verification.**",
    "testsChanged": "**Not verified.** It passes only with its own changes to the tests.",
    None: "**Not verified.** No check was run on this work.",
}
INEXACT = (
    "**Not verified as it stands here.** The check passed, but with local work that is left out of this "
    "branch, or without commits that others have pushed to it."
)

# Mentions, references (so that no keyword can close one), orders to skip CI, and craftd's own marks.
# A fence is not enough, since a squash merge can make a description into a commit message.
_LIVE = re.compile(
    r"@(?=\w)|#(?=\d)|\bGH-(?=\d)|/(?:issues|pull)/(?=\d)|\[(?=skip |ci skip|no ci|actions skip)"
    r"|skip-(?=checks)|<!(?=--)",
    re.IGNORECASE,
)


def inert(text: str) -> str:
    return _LIVE.sub("\\g<0>\N{ZERO WIDTH SPACE}", plain(text))


def title_of(change: Change) -> str:
    return inert(first_line(change.title))[:LONGEST_TITLE] or change.branch


def message_of(change: Change) -> str:
    summary = inert(head(change.summary, LONGEST_SUMMARY)).strip()
    return paragraphs(title_of(change), summary, f"Craftd-Run: {change.run}")


def description(
    change: Change, check: str, output: str, evidence: Sequence[tuple[str, str]], *, exact: bool, ending: str
) -> str:
    """`evidence` has each file's name, and its text if it is text. `ending` is its run's status."""
    lines = head(change.summary, LONGEST_SUMMARY).splitlines()
    summary = "\n".join(textwrap.fill(line, WIDTH, break_long_words=False) for line in lines)
    verdict = INEXACT if change.verification == "passed" and not exact else VERDICTS[change.verification]
    parts = ["### Summary", _block(summary or "There is none."), "### Verification", verdict]
    if ending != "succeeded":
        parts.insert(0, f"**This work may be unfinished.** Its run's outcome is `{ending}`.")
    if check and change.verification:
        parts.append(_block(f"$ {head(check.strip(), LONGEST_OUTPUT)}\n{tail(output, LONGEST_OUTPUT)}"))
    parts += ["### Evidence"] if evidence else []
    for shown, (name, text) in enumerate(evidence):
        part = _block(f"{name}\n\n{head(text, LONGEST_OUTPUT)}" if text else f"{name} (not text, not sent)")
        if sum(map(len, parts)) + len(part) > LONGEST_BODY:
            parts.append(f"{len(evidence) - shown} more did not fit.")
            break
        parts.append(part)
    return "\n\n".join([START, *parts, f"Made by craftd in the run `{change.run}`.", END])


def revised(body: str, ours: str) -> str:
    """What people have written around craftd's part stays."""
    before, started, rest = body.partition(START)
    _, ended, after = rest.partition(END)
    return before + ours + after if started and ended else f"{body}\n\n{ours}".strip()


def _block(text: str) -> str:
    """No run of backticks is left that could end the fence."""
    return "```text\n" + re.sub("`(?=``)", "`\N{ZERO WIDTH SPACE}", inert(text)).strip("\n") + "\n```"
