"""What a member can ask for. Nothing here approves a file, applies a change or names a command to run."""

import re
import shlex
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from craftd.core.chat import Post
from craftd.core.errors import CraftError
from craftd.core.notification import Button
from craftd.core.text import listed
from craftd.core.units import parse_tokens
from craftd.gateways.api.views import Json, run_view
from craftd.gateways.chat import reports
from craftd.gateways.connections import Link

LOOKING = ("status", "tasks", "goals", "help")
HARMLESS = (*LOOKING, "pause", "start", "pair")
_COMMAND = re.compile(r"/(\w+)(?:\s+(.*))?", re.DOTALL)
# A phone's keyboard turns two hyphens into a dash, and curls quotes.
_OPTION = re.compile(r"(?<!\S)(?:--|[\u2013\u2014])(budget|max-turns)[ =]+(\S+)")
_QUOTES = str.maketrans("\u201c\u201d\u2018\u2019", "\"\"''")


class Answer(NamedTuple):
    text: str
    post: Post = Post()  # what a reply to it means


def parse(text: str) -> tuple[str, str]:
    """A command's name and the rest, or no name."""
    found = _COMMAND.fullmatch(text.strip())
    return (found[1].lower(), found[2] or "") if found else ("", text)


def can_be_late(text: str, post: Post | None) -> bool:
    """A reply to a question can: it reaches that question or none."""
    name, _ = parse(text)
    if name and not (name == "answer" and post and post.deadline):
        return name in HARMLESS
    return not text or not post or bool(post.deadline)


class Commands:
    def __init__(self, link: Link) -> None:
        self._site = link.site
        self._methods = link.methods

    async def obey(self, text: str, post: Post | None) -> Answer:
        """`post` is the message that it replies to."""
        name, rest = parse(text)
        if not name or (name == "answer" and post and post.deadline):
            return await self._reply(rest, post or Post())
        commands: dict[str, Callable[[str], Awaitable[Answer]]] = {
            "status": self._status,
            "tasks": self._tasks,
            "run": self._run,
            "cancel": self._cancel,
            "answer": self._answer,
            "goals": self._goals,
            "goal": self._goal,
            "pause": self._pause,
            "resume": self._resume,
        }
        if name in commands:
            return await commands[name](rest)
        return Answer(reports.HELP if name in HARMLESS else f"There is no /{name}.\n\n{reports.HELP}")

    async def press(self, button: Button) -> Answer:
        run = run_view(self._site.engine, await self._site.notifications.buttons.press(button))
        return _about(run, reports.answered(run) if button.act == "answer" else reports.started(run))

    async def _reply(self, text: str, post: Post) -> Answer:
        if not text:
            raise CraftError("craftd reads only text that you write yourself.")
        if post.deadline:
            return await self.press(Button("", "answer", post.run, text, post.deadline))
        if not (post.run or post.thread):
            raise CraftError("Reply to a result or a question, or send /help for the commands.")
        if not (thread := post.thread or (await self._call("run.show", run=post.run))["thread"]):
            raise CraftError("That run has no agent to talk to.")
        run = await self._call("thread.send", thread=thread, text=text)
        return _about(run, f"Sent to {reports.title(run)}.")

    async def _status(self, _: str) -> Answer:
        return Answer(reports.status(await self._call("overview.show"), await self._call("daemon.status")))

    async def _tasks(self, _: str) -> Answer:
        return Answer(reports.tasks((await self._call("overview.show"))["tasks"]))

    async def _run(self, rest: str) -> Answer:
        rest, limits = _limits(rest)
        try:
            task, *inputs = shlex.split(rest.translate(_QUOTES))
            given = dict(it.split("=", 1) for it in inputs)
        except ValueError:
            raise CraftError('Write it like /run TASK, or /run TASK NAME="some value".') from None
        if "max_turns" in limits:
            raise CraftError("--max-turns is for goals.")
        run = await self._call("run.start", task=task, inputs=given, **limits)
        return _about(run, reports.started(run))

    async def _cancel(self, rest: str) -> Answer:
        if not rest:
            raise CraftError("Name a task or a run. /status lists them.")
        run = await self._call("run.cancel", run=rest)
        return _about(run, f"{reports.title(run)} is {run['status']}.")

    async def _answer(self, rest: str) -> Answer:
        if not rest:
            raise CraftError("Write it like /answer yes.")
        run = await self._call("run.answer", answer=rest)
        return _about(run, reports.answered(run))

    async def _goals(self, _: str) -> Answer:
        goals = await self._call("goal.list", limit=3)
        return Answer("\n\n".join(map(reports.goal, goals)) or "There are no goals.")

    async def _goal(self, rest: str) -> Answer:
        rest, limits = _limits(rest)
        if not rest:
            raise CraftError("Write it like /goal Make the tests pass. /goals lists those that are set.")
        repos = {it["name"]: str(it["path"]) for it in await self._call("repo.list")}
        name, colon, objective = rest.partition(":")
        if not (colon and name in repos):
            if len(repos) != 1:
                raise CraftError(f"Write it like /goal REPO: OBJECTIVE. Repos: {listed([*repos]) or 'none'}.")
            [name], objective = repos, rest
        return _on_goal(await self._call("goal.set", objective=objective, cwd=repos[name], **limits))

    async def _pause(self, rest: str) -> Answer:
        return _on_goal(await self._call("goal.pause", thread=rest or await self._only_goal()))

    async def _resume(self, rest: str) -> Answer:
        rest, limits = _limits(rest)
        return _on_goal(await self._call("goal.resume", thread=rest or await self._only_goal(), **limits))

    async def _only_goal(self) -> str:
        threads = [it["thread"] for it in await self._call("goal.list", limit=0)]
        if len(threads) != 1:
            raise CraftError(f"Name one of {listed(threads)}; see /goals." if threads else "No goal is open.")
        return str(threads[0])

    async def _call(self, method: str, **params: Any) -> Any:
        return await self._methods[method](**params)


def _limits(text: str) -> tuple[str, dict[str, int]]:
    """The text without its --budget and --max-turns, and those."""
    limits = {}
    for name, value in _OPTION.findall(text):
        number = parse_tokens(value) if name == "budget" else int(value) if value.isdecimal() else 0
        if not 0 < number < 10**12:
            raise CraftError(f"--{name} takes a number above 0.")
        limits[name.replace("-", "_")] = number
    return _OPTION.sub("", text).strip(), limits


def _about(run: Json, text: str) -> Answer:
    return Answer(text, Post(run=run["id"]))


def _on_goal(goal: Json) -> Answer:
    return Answer(reports.goal(goal), Post(thread=goal["thread"]))
