"""goal.*: goals and loops."""

import os
import time

from msgspec import structs

from craftd.core.errors import CraftError
from craftd.core.goal import BUDGET, LOOP_LIFE, TURNS, Goal, Loop, Ratchet
from craftd.core.plan import Options
from craftd.core.task import Task
from craftd.core.text import first_line, head
from craftd.core.thread import Thread
from craftd.engine.new_threads import UNTITLED, adopt, new_thread
from craftd.engine.tasks.shelf import Shelf
from craftd.gateways.api import Group
from craftd.gateways.api.goal_views import goal_view
from craftd.gateways.api.names import find_shelf, find_thread
from craftd.gateways.api.views import Json

RULES = ("verify", "protect", "tests")  # of one goal, so the thread that is made for it does not get them


class GoalMethods(Group):
    async def set(
        self,
        objective: str,
        thread: str = "",
        adopt: bool = False,
        options: Options | None = None,
        budget: int = BUDGET,
        max_turns: int = TURNS,
        auto: bool = True,
        ratchet: Ratchet | None = None,
        cwd: str = "/",
    ) -> Json:
        if max_turns < 1:
            raise CraftError("--max-turns must be 1 or more.")
        goal = await self._draft(
            objective, thread, options or {}, cwd, budget, adopting=adopt, scored=bool(ratchet)
        )
        goal.max_turns, goal.auto, goal.ratchet = max_turns, auto, ratchet
        goal.spec = structs.replace(goal.spec, verify_inherited=False)
        return await self._begin(goal)

    async def loop(
        self,
        prompt: str,
        seconds: float | None = None,
        thread: str = "",
        options: Options | None = None,
        budget: int = BUDGET,
        cwd: str = "/",
    ) -> Json:
        if seconds is not None and not 1 <= seconds < LOOP_LIFE:
            raise CraftError("A loop's interval is 1 second or more, and under 7 days.")
        goal = await self._draft(prompt, thread, options or {}, cwd, budget)
        goal.loop = Loop(seconds, time.time() + LOOP_LIFE)
        return await self._begin(goal)

    async def show(self, thread: str, cwd: str = "/") -> Json:
        return goal_view(self.engine, await self._find(thread, cwd))

    async def pause(self, thread: str, cwd: str = "/") -> Json:
        goal = await self._find(thread, cwd)
        self.engine.board.pause(goal)
        return self._saved(goal)

    async def resume(
        self,
        thread: str,
        budget: int | None = None,
        max_turns: int | None = None,
        auto: bool | None = None,
        editable_tests: bool = False,
        cwd: str = "/",
    ) -> Json:
        goal, board = await self._find(thread, cwd), self.engine.board
        board.sidecars.of(goal.thread).read()
        board.resume(goal, budget, max_turns)
        goal.auto = goal.auto if auto is None else auto
        if editable_tests:
            goal.spec = structs.replace(goal.spec, tests="editable")
            goal.verification, goal.verified = None, ""
            goal.failing, goal.feedback = "", "The user allows your changes to the tests."
        return self._saved(goal)

    async def end(self, thread: str, cwd: str = "/") -> Json:
        goal = await self._find(thread, cwd)
        await self._end(goal)
        return goal_view(self.engine, self.engine.board.of(goal.thread) or goal)

    async def clear(self, thread: str, cwd: str = "/") -> Json:
        goal = await self._find(thread, cwd)
        view = goal_view(self.engine, goal)
        await self._end(goal)
        self.engine.board.clear(goal.thread)
        return view

    async def list(self, limit: int = 20) -> list[Json]:
        """The unfinished ones, then the latest finished."""
        engine = self.engine
        goals = (*engine.board.open.values(), *engine.ledger.goals.latest(max(limit, 0), "finished"))
        return [goal_view(engine, goal) for goal in goals]

    async def _draft(
        self,
        objective: str,
        name: str,
        options: Options,
        cwd: str,
        budget: int,
        *,
        adopting: bool = False,
        scored: bool = False,
    ) -> Goal:
        if not objective.strip():
            raise CraftError("There is nothing to do.")
        if budget < 1:
            raise CraftError("The budget must be above 0.")
        engine = self.engine
        await engine.catalog.settled()
        thread = None if adopting else self._thread(name, cwd)
        shelf = find_shelf(engine.catalog, thread.repo if thread else "", cwd)
        if _spec(shelf, thread, options).workspace != "worktree" and scored:
            raise CraftError("--score needs a worktree, to roll back.")
        if not thread:
            lasting = {key: value for key, value in options.items() if key not in RULES}
            if adopting:
                thread = await adopt(engine, shelf, "", name, lasting, cwd)
            else:
                thread = new_thread(engine, shelf, name, lasting)
        spec = structs.replace(_spec(shelf, thread, options), title=head(first_line(objective), 72))
        return Goal(
            id=os.urandom(4).hex(),
            thread=thread.id,
            repo=thread.repo,
            objective=objective.strip(),
            spec=spec,
            created=time.time(),
            token_budget=budget,
        )

    def _thread(self, name: str, cwd: str) -> Thread | None:
        """No loose match will do, since that thread's goal is about to be replaced."""
        if thread := self.engine.ledger.threads.get(name):
            return thread
        return self.engine.threads.named(str(find_shelf(self.engine.catalog, "", cwd).repo.path), name)

    async def _begin(self, goal: Goal) -> Json:
        old = self.engine.board.of(goal.thread)
        replaced = old.objective if old and not old.finished else None
        if old:
            await self._end(old)
        self.engine.board.set(goal)
        return goal_view(self.engine, goal) | {"replaced": replaced}

    async def _end(self, goal: Goal) -> None:
        """The goal stays on the board until its turn has closed, as a ratchet needs it to roll back."""
        if not goal.finished:
            goal.stop("ended", "ended by you")
            self.engine.board.save(goal)
            self.engine.inbox.withdraw(f"goal {goal.thread}")
        turns = [run.id for run in self.dispatcher.runs() if run.goal == goal.id]
        await self.dispatcher.cancel(turns, "its goal was ended or replaced")

    async def _find(self, thread: str, cwd: str) -> Goal:
        if goal := self.engine.board.of((await find_thread(self.engine, thread, cwd)).id):
            return goal
        raise CraftError(f"The thread {thread} has no goal.", "`craftd goal list` lists them.")

    def _saved(self, goal: Goal) -> Json:
        self.engine.board.save(goal)
        return goal_view(self.engine, goal)


def _spec(shelf: Shelf, thread: Thread | None, options: Options) -> Task:
    """The thread's own settings hold, but for those given now."""
    spec = shelf.spec((thread and thread.name) or UNTITLED, options)
    if not thread or not thread.spec.is_agent:
        return spec
    keys = [*options, *(["verify_inherited"] if "verify" in options else [])]
    return structs.replace(thread.spec, **{key: getattr(spec, key) for key in keys})
