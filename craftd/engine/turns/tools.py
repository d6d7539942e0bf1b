"""`craftd tool`: all that an agent can ask of craftd, over a socket that serves only its own turn."""

import shlex
import sys
import time
from collections.abc import Awaitable, Callable
from functools import cache
from pathlib import Path
from typing import Literal

from craftd.agents.driver import Json
from craftd.core.errors import CraftError
from craftd.core.run import Question
from craftd.core.state import notice_of
from craftd.core.turn import LONGEST_WAIT
from craftd.engine.goals.help import HelpVerbs
from craftd.engine.goals.verbs import GoalVerbs
from craftd.engine.job import Job
from craftd.rpc.server import Method, Server, methods_of
from craftd.system.files import write_atomically

NOTES = 50
MOST_PEERS = 64
UNANSWERED = 3  # each buys another call of the agent, which no other limit counts


class Verbs:
    """Each returns what the agent is told."""

    def __init__(self, job: Job) -> None:
        self._job = job

    async def finish(self, quiet: bool = False) -> str:
        run = self._job.run
        run.quiet, goal = quiet, self._job.engine.board.of_run(run)
        if goal and goal.loop and not quiet:
            run.facts.claim = ""
        return "Noted. End your turn now, with your summary."

    async def note(self, text: str, kind: Literal["note", "plan", "anchor"] = "note") -> str:
        run, text = self._job.run, self._job.tamed(text, 4_000 if kind == "plan" else 1_000)
        if self._job.engine.board.of_run(run):
            GoalVerbs(self._job).remember(text, kind)
        else:
            run.notes = [*run.notes, text][-NOTES:]
        self._job.save()
        return "Noted."

    async def ask(
        self, text: str, options: tuple[str, ...] = (), default: str = "", seconds: float = 7200
    ) -> str:
        job, run = self._job, self._job.run
        if run.question:
            raise CraftError("You have already asked a question.", "End your turn to get the answer.")
        if run.unanswered >= UNANSWERED:
            raise CraftError(f"Nobody answered {UNANSWERED} of your questions.", "Go on without asking.")
        if (
            not 0 < seconds <= LONGEST_WAIT
            or len(options) > 10
            or (default and options and default not in options)
        ):
            raise CraftError(
                "Give at most 10 options, a default that is one of them, and a deadline within 7 days."
            )
        now = time.time()
        run.question = Question(
            self._job.tamed(text),
            tuple(map(self._job.tamed, options)),
            self._job.tamed(default),
            now + seconds,
        )
        notice = notice_of(run, "question", f"question {run.id}", run.question.text, now)
        with job.engine.ledger.transaction():
            job.save()
            job.engine.inbox.post(notice)
        return "Asked. End your turn now: the answer will be your next message."


class ToolSocket:
    def __init__(self, job: Job, *, verbs: bool) -> None:
        self.path = job.scratch.folder("tool") / "socket"
        self.bin = _launcher(job.engine.paths.state / "bin")
        self._server = Server(self.path, MOST_PEERS)
        self._methods: dict[str, Method] = {}
        for owner in (Verbs, GoalVerbs, HelpVerbs) if verbs else ():
            self._methods |= methods_of(owner(job))

    def relay(self, handler: Callable[[Json], Awaitable[Json]]) -> str:
        async def relay(message: Json) -> Json:
            return await handler(message)

        self._methods["relay"] = relay
        socket, craftd = (shlex.quote(str(path)) for path in (self.path, self.bin / "craftd"))
        return f"CRAFT_SOCKET={socket} {craftd} tool relay || exit 2"

    async def __aenter__(self) -> None:
        await self._server.listen(self._methods)

    async def __aexit__(self, *_: object) -> None:
        await self._server.close(patience=0)


@cache
def _launcher(folder: Path) -> Path:
    """A folder for PATH with `craftd` in it, however it was installed. -I keeps the repo's modules out."""
    folder.mkdir(exist_ok=True)
    code = f"import sys; sys.path += {sys.path!r}; from craftd.cli import main; main()"
    write_atomically(
        folder / "craftd", f'#!/bin/sh\nexec {shlex.join([sys.executable, "-I", "-c", code])} "$@"\n'.encode()
    )
    (folder / "craftd").chmod(0o700)
    return folder
