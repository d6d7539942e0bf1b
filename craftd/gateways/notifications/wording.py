"""Notifications as messages: which go together, and what they say."""

from collections import Counter
from collections.abc import Callable

from msgspec import structs

from craftd.core.notification import Kind, Notification
from craftd.core.run import Run
from craftd.core.text import first_line, plain
from craftd.engine.job import Engine
from craftd.gateways.api.views import repo_name
from craftd.gateways.notifications.buttons import INBOX, buttons_of
from craftd.gateways.notifications.channel import Message

BURST = 3  # so many at once become a digest
LINES = 6
# In characters:
TITLE = 100
LINE = 240
DIGEST_LINE = 100
LABEL = 40

# What follows the task's name in a title, and how a digest counts it. The most pressing come first.
WORDS: dict[Kind, tuple[str, str]] = {
    "question": ("asks", "to answer"),
    "failed": ("failed", "failed"),
    "failure": ("failed", "failed"),
    "interrupted": ("was interrupted", "interrupted"),
    "alert": ("needs you", "to look at"),
    "held": ("waits for approval", "to approve"),
    "recovered": ("works again", "recovered"),
    "succeeded": ("succeeded", "succeeded"),
    "result": ("has a result", "to read"),
}
VERDICTS = {
    "passed": "A verified change waits for review.",
    "testsChanged": "A change waits for review. It passes only with the tests that it edited.",
    "failed": "Its change is kept, and does not pass verification.",
    None: "A change waits for review. It is not verified.",
}


Batching = Callable[[list[Notification]], list[list[Notification]]]


def batches(due: list[Notification]) -> list[list[Notification]]:
    """One message each. A question stays out of a digest, to keep its buttons, unless there are many."""
    questions = [it for it in due if it.kind == "question"]
    if len(questions) > BURST:
        return [due]
    rest = [it for it in due if it.kind != "question"]
    is_burst = len(rest) >= BURST or sum(it.catch_up for it in rest) > 1
    return [rest, *([it] for it in questions)] if is_burst else [[it] for it in due]


def one_by_one(due: list[Notification]) -> list[list[Notification]]:
    """Where each can be replied to. Nothing can be done there about held files, so those are gathered."""
    return [*([it] for it in due if it.kind != "held"), *batches([it for it in due if it.kind == "held"])]


class Wording:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def message(self, batch: list[Notification]) -> Message:
        return self._digest(batch) if batch[1:] else self._single(batch[0])

    def line(self, text: str, limit: int = LINE) -> str:
        return _cut(" ".join(self.tamed(text).split()), limit)

    def _single(self, it: Notification) -> Message:
        run = self._engine.ledger.runs.get(it.run) if it.run else None
        question = run.question if run and it.kind == "question" else None
        text, remarks = self.tamed(it.text).strip("\n"), [*self._verdict(run), *_remarks(it)]
        return Message(
            it.id,
            it.key,
            self._title(it),
            "\n".join([*_excerpt(text), *remarks]),
            tuple(structs.replace(one, label=self.line(one.label, LABEL)) for one in buttons_of(it, run)),
            asks=it.kind == "question",
            text="\n".join([text, *remarks]).strip("\n"),
            run=it.run,
            thread=it.thread or (run.thread if run else None),
            deadline=question.deadline if question else None,
        )

    def _verdict(self, run: Run | None) -> list[str]:
        change = self._engine.ledger.changes.get(run.change) if run and not run.open else None
        return [VERDICTS[change.verification]] if change and change.state == "waiting" else []

    def _digest(self, batch: list[Notification]) -> Message:
        ranked = sorted(batch, key=lambda it: list(WORDS).index(it.kind))
        counts = Counter(WORDS[it.kind][1] for it in ranked)
        title = "craftd: " + ", ".join(f"{count} {words}" for words, count in counts.items())
        lines = [self._entry(it) for it in ranked[:LINES]]
        more = [f"and {len(ranked) - LINES} more"] if ranked[LINES:] else []
        body = "\n".join(lines + more)
        return Message(batch[0].id, "", _cut(title, TITLE), body, (INBOX,), text=body)

    def _entry(self, it: Notification) -> str:
        gist = first_line(self.tamed(it.text))
        return self.line(f"{self._title(it)}: {gist}" if gist else self._title(it), DIGEST_LINE)

    def _title(self, it: Notification) -> str:
        name = "/".join(filter(None, (it.repo and repo_name(self._engine, it.repo), it.task))) or "craftd"
        return f"{self.line(name, TITLE - 20)} {WORDS[it.kind][0]}"

    def tamed(self, text: str) -> str:
        return self._engine.profile.redactor().text(plain(text))


def _remarks(it: Notification) -> list[str]:
    if it.kind == "held":
        return ["Read it with `craftd approve`."]
    return [f"The latest of {it.count:,} runs."] if it.kind == "succeeded" and it.count > 1 else []


def _excerpt(text: str) -> list[str]:
    """Both ends: a summary leads with its point, and a command's output ends with it."""
    lines = [line.rstrip() for line in text.splitlines() if line.strip()]
    if len(lines) > LINES:
        lines = [*lines[:2], "…", *lines[3 - LINES :]]
    return [_cut(line, LINE) for line in lines]


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
