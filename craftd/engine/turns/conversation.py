"""One turn of a thread: the engine's side of a driver."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path

from craftd.agents.driver import Json, Turn
from craftd.agents.events import Called, Event, Finished, Prompted, Returned, Said, Spent, Started, checked
from craftd.agents.lines import Flood
from craftd.agents.registry import Found
from craftd.core import prompt
from craftd.core.run import Over, Run, Usage
from craftd.core.text import Tail, first_line, head, paragraphs, tail
from craftd.core.thread import Message, Thread
from craftd.core.units import format_duration
from craftd.engine.job import Job
from craftd.engine.steps.budget import charge, check_budgets
from craftd.engine.steps.commands import SUMMARY, Programs, capture, timed_out
from craftd.engine.steps.surroundings import Extras, confined, variables
from craftd.engine.turns.hooks import Hooks, hooks_of
from craftd.engine.turns.tools import ToolSocket
from craftd.store.transcripts import Transcript
from craftd.system.process import Process, Sink

LONGEST_OUTPUT = 2_000_000  # bytes of a command that a driver runs itself
MOST_EVENTS = 50_000
LONGEST_TRANSCRIPT = 100_000_000  # bytes that one turn may add


class Conversation:
    """With `question` it is an aside: read-only, with no hooks, tools or messages, and not kept."""

    def __init__(self, job: Job, thread: Thread, found: Found, question: str | None) -> None:
        assert job.workspace
        self._job = job
        self._workspace = job.workspace
        self._thread = thread
        self._found = found
        self._question = question
        self._transcript = Transcript(job.engine.paths.state, thread.id)
        self._programs = Programs(job)
        self._tools = ToolSocket(job, verbs=question is None)
        self._verdict: asyncio.Future[Finished] = asyncio.get_running_loop().create_future()
        self._carried = [] if question else job.engine.threads.pending(thread.id)
        self._steered: list[Message] = []
        self._only_looks = bool(question or (job.task.duty and job.task.duty.chore))
        self._begun = False
        self._events = self._written = 0
        self._unchecked = 0  # requests since the budgets were last checked
        self._open_calls: set[str] = set()
        self._last_sign = time.monotonic()

    async def turn(self) -> Finished:
        job = self._job
        check_budgets(job)
        self._hooks = Hooks(job, [], {}) if self._question else await hooks_of(job)
        turn = self._turn()
        async with self._tools, self._programs:
            driving = asyncio.create_task(self._drive(turn))
            try:
                await self._supervise()
            finally:
                job.engine.threads.listening.pop(self._thread.id, None)
                self._verdict.cancel()
                driving.cancel()
                await asyncio.wait([driving])
        self._record(finished := self._verdict.result())
        if not finished.fault:
            self._mark_delivered(self._steered)
        return finished

    def emit(self, event: Event) -> None:
        self.alive()
        self._events += 1
        try:
            if not isinstance(event, Spent):  # what was spent on the way out is still charged
                self._refuse_a_flood()
            self._record(checked(event))
        except Exception as error:  # a limit, or spend that cannot be recorded: either way it must not go on
            self._settle(error)

    def alive(self) -> None:
        self._last_sign = time.monotonic()

    async def start(self, argv: Sequence[str], variables: Mapping[str, str], stdout: Sink) -> Process:
        found, cwd = self._found, self._workspace.cwd
        env = {**found.env, **self._variables(), **variables, **found.agent.env}
        self._job.engine.profile.require_fit_for_agents(env)
        env["PATH"] = f"{self._tools.bin}{os.pathsep}{env.get('PATH', os.defpath)}"
        extras = self._extras(Path(argv[0]))
        if self._workspace.sandboxed:
            extras = extras._replace(footprint=found.driver.footprint(cwd / argv[0], cwd, env))

        def heard(data: bytes) -> None:
            self.alive()
            stdout(data)

        return await self._programs.start(
            confined(self._job, self._workspace, argv, env, extras), cwd, env, heard
        )

    def errors(self) -> str:
        return tail(self._programs.output(), SUMMARY)

    async def shell(self, command: str, stdin: bytes, timeout: float) -> tuple[int | None, str]:
        env, output = self._variables(), Tail(LONGEST_OUTPUT)
        env["PATH"] = f"{self._tools.bin}{os.pathsep}{env.get('PATH', os.defpath)}"
        job, merged = self._job, f"exec 2>&1\n{command}"
        code, errors = await capture(
            job, self._workspace, merged, env, self._extras(), stdin, output.write, timeout
        )
        return code, job.redactor.text(str(output) + errors)  # a driver may keep it in its history

    def relay(self, handler: Callable[[Json], Awaitable[Json]]) -> str:
        return self._tools.relay(handler)

    def accept_messages(self, deliver: Callable[[str], Awaitable[bool]]) -> None:
        async def steer(message: Message) -> Run | None:
            if self._job.run.question or not await deliver(message.text):
                return None
            self._steered.append(message)
            self._job.run.facts.claim = None  # it was made without this message
            self.emit(Prompted(message.text))
            return self._job.run

        if not self._question:
            self._job.engine.threads.listening[self._thread.id] = steer

    def _turn(self) -> Turn:
        job, task, (agent, driver, command) = self._job, self._job.task, self._found
        pending = paragraphs(job.run.next_prompt, *(message.text for message in self._carried))
        text = message = self._question or pending or prompt.RESUME
        if not self._thread.session:
            text = prompt.recap(self._transcript.gist(job.run.id), job.run.id, message)
        self._record(Prompted(message))
        given = variables(job, self._workspace)
        secrets = {**job.engine.profile.secrets, **given, **agent.env}
        # A model's name means nothing to the agents further down a list.
        is_first = agent.name == (task.agent or job.engine.profile.settings.agent or (agent.name,))[0]
        return Turn(
            agent=agent,
            command=command,
            repo=job.repo.path,
            cwd=self._workspace.cwd,
            temp=job.scratch.folder("work"),
            memory=job.scratch.folder("aside") / self._thread.id
            if self._question
            else self._transcript.memory(agent.name),
            env=self._found.env,
            secrets={name: secrets[name] for name in driver.credentials if name in secrets},
            prompt=text,
            instructions=prompt.ASIDE if self._question else prompt.INSTRUCTIONS,
            session=self._thread.session,
            model=(task.model if is_first else "") or agent.model,
            effort=task.effort,
            mcp=() if self._question else task.mcp,
            hooks=self._hooks,
            host=self,
        )

    def _variables(self) -> dict[str, str]:
        return variables(self._job, self._workspace) | {"CRAFT_SOCKET": str(self._tools.path)}

    def _extras(self, *programs: Path) -> Extras:
        readable = (self._tools.path, self._tools.bin, *(it for it in programs if it.is_absolute()))
        return Extras(readable=readable, overlays=self._hooks.scripts, read_only=self._only_looks)

    async def _supervise(self) -> None:
        job, patience = self._job, self._job.engine.profile.settings.stall_timeout
        deadline = time.monotonic() + job.task.timeout
        while not await job.wait(self._verdict, min(deadline, self._last_sign + patience) - time.monotonic()):
            if time.monotonic() >= deadline:
                raise timed_out(job, "The agent's turn")
            if self._open_calls or self._found.driver.quiet:  # a long test run is silent too
                self.alive()
            elif time.monotonic() >= self._last_sign + patience:
                raise Over("failed", f"The agent was silent for {format_duration(patience)}.", passing=True)

    async def _drive(self, turn: Turn) -> None:
        try:
            self._settle(checked(await self._found.driver.take_turn(turn)))
        except Exception as error:
            self._settle(error)

    def _settle(self, ending: Finished | Exception) -> None:
        if self._verdict.done():
            return
        if isinstance(ending, Exception):
            self._verdict.set_exception(ending)
        else:
            self._verdict.set_result(ending)

    def _refuse_a_flood(self) -> None:
        if self._events > MOST_EVENTS:
            raise Flood(f"more than {MOST_EVENTS:,} messages and tool calls")
        if self._written > LONGEST_TRANSCRIPT:
            raise Flood(f"more than {LONGEST_TRANSCRIPT // 10**6} MB of messages and tool output")

    def _record(self, event: Event) -> None:
        job = self._job
        match event:
            case Started():
                self._thread.session, job.run.billing = event.session, event.billing
                if not self._question:
                    job.engine.ledger.threads.put(self._thread)
                job.save()
            case Spent(usage) if usage == Usage():
                return
            case Spent(usage, estimate):
                job.run.estimate |= estimate
                charge(job, usage)
                self._unchecked += bool(usage.input or usage.cache_read)
            case Said(text):
                job.log.line(job.redactor.text(text))
            case Called(name, tool, given):
                self._open_calls.add(name)
                detail = next((value for value in given.values() if isinstance(value, str)), "")
                job.log.line(f"[{tool}] {head(first_line(job.redactor.text(detail)), 200)}")
            case Returned(name):
                self._open_calls.discard(name)
        if not self._question:
            self._written += self._transcript.append(job.run.id, event, job.redactor)
            answered = isinstance(event, Finished) and not event.fault
            if answered or (self._thread.session and isinstance(event, Said | Called)):
                self._mark_begun()
        # The model is asked again only once a tool has returned, so this is where a limit saves a request.
        # A last reply may go over it, but not a run of requests with no tool call between them.
        if isinstance(event, Called | Returned) or self._unchecked > 1:
            self._unchecked = 0
            check_budgets(job)

    def _mark_begun(self) -> None:
        """The model has had the prompt, so a retry or a restart need only tell it to go on."""
        if not self._begun:
            self._begun, self._job.run.next_prompt = True, ""
            with self._job.engine.ledger.transaction():
                self._mark_delivered(self._carried)
                self._job.save()

    def _mark_delivered(self, messages: list[Message]) -> None:
        for message in messages:
            self._job.engine.ledger.messages.delete(message.id)
