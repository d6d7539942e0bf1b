"""Choose, of a repo's waiting changes, a set that passes together and to which no other can be added."""

from collections.abc import Awaitable, Callable, Collection
from typing import NamedTuple

from craftd.core.errors import CraftError
from craftd.core.repo import Repo
from craftd.core.task import NOTHING, Task
from craftd.core.text import listed
from craftd.core.workspace import Change
from craftd.engine.dispatcher import Dispatcher
from craftd.engine.job import Engine
from craftd.engine.review.landing import commit_for
from craftd.engine.review.offered import offered
from craftd.engine.review.trial import Failure, failure_of
from craftd.engine.steps.verify import protected_among
from craftd.engine.worktrees.merge import merged_tree
from craftd.engine.worktrees.trees import checkout_git, edits_between

NAME = "apply:all"


class LeftOut(NamedTuple):
    change: Change
    reason: str
    clashes_with: tuple[str, ...] = ()


class Stack(NamedTuple):
    """One commit for each change, on top of HEAD, unless some files conflict."""

    commit: str
    tree: str
    conflicts: list[str]


class Batch:
    def __init__(self, engine: Engine, dispatcher: Dispatcher, repo: Repo) -> None:
        self._engine = engine
        self._dispatcher = dispatcher
        self._repo = repo
        self._alone: dict[str, str] = {}  # each change as one commit on HEAD
        self._specs: dict[str, Task] = {}
        self._stacks: dict[tuple[str, ...], Stack] = {}
        self._failures: dict[tuple[str, str, Task], Failure | None] = {}

    async def choose(self, only: Collection[str] = ()) -> tuple[list[Change], list[LeftOut]]:
        candidates, left_out = await self._candidates(only)
        chosen = await _grown(candidates, self._conflict)
        if await self._problem(chosen):  # on most mornings they all pass, and one check is enough
            # One with no check of its own must meet the others' checks, and not go ahead of them.
            checked_first = sorted(candidates, key=lambda it: not self._specs[it.id].verify)
            chosen = await _grown(checked_first, self._problem)
        return chosen, left_out + [await self._blame(it, chosen) for it in candidates if it not in chosen]

    async def land(self, chosen: list[Change]) -> str:
        commit = (await self._stack(chosen)).commit
        await self._engine.desk.apply_together(chosen, self._stacks[()].commit, commit)
        return commit

    def commands(self, changes: list[Change]) -> list[str]:
        return list(dict.fromkeys(check.verify.strip() for check in self._checks(changes)))

    async def _candidates(self, only: Collection[str]) -> tuple[list[Change], list[LeftOut]]:
        """Oldest first, so that of two that clash the older lands."""
        candidates, left_out = [], []
        for change in sorted(offered(self._engine), key=lambda it: it.created):
            if change.repo.path == self._repo.path and (not only or change.id in only):
                try:
                    candidates.append(await self._admit(change))
                except CraftError as error:
                    left_out.append(LeftOut(change, error.message.removeprefix("Nothing was changed: ")))
        return candidates, left_out

    async def _admit(self, change: Change) -> Change:
        change, landing = await self._engine.desk.trial(change.id)
        run, goal = self._engine.ledger.runs.get(change.run), self._engine.ledger.goals.get(change.thread)
        if (pull := self._engine.pulls.of(change.repo.path, change.branch)) and pull.state == "open":
            raise CraftError(f"it waits in pull request #{pull.number}")
        if change.verification == "testsChanged":
            raise CraftError("it passes only with its own edits to the tests")
        if change.verification == "failed":
            raise CraftError("it failed its verification")
        if not run or not run.spec or run.status != "succeeded":
            raise CraftError("its run did not finish well")
        if goal and not goal.loop and goal.status != "complete":
            raise CraftError("its goal is not complete")
        if landing.edits and not landing.commits:
            raise CraftError("it builds on edits that you have not committed")
        campaign = self._engine.office.offering(change)
        spec = self._engine.office.check(campaign) if campaign else run.spec
        # An edit in its worktree voids its verdict, and the checks here are only commands.
        edits = await edits_between(checkout_git(self._repo), landing.head_before, landing.head_after)
        if protected := protected_among(edits, spec, self._repo):
            raise CraftError(f"it changes the protected {listed(protected)}")
        self._stacks.setdefault((), Stack(landing.head_before, "", []))
        self._alone[change.id], self._specs[change.id] = landing.head_after, spec
        return change

    async def _blame(self, change: Change, chosen: list[Change]) -> LeftOut:
        """Narrow the others down, by halves, to a few that are enough to clash with it."""
        test = self._conflict if await self._conflict([*chosen, change]) else self._problem
        culprits: list[Change] = []
        while not (problem := await test([*culprits, change])):
            passes, fails = 0, len(chosen)
            while fails - passes > 1:
                half = (passes + fails) // 2
                clashes = await test([*chosen[:half], *culprits, change])
                passes, fails = (passes, half) if clashes else (half, fails)
            chosen, culprits = chosen[:passes], [chosen[passes], *culprits]
        others = listed([f"{it.id} ({it.title})" for it in culprits])
        where = f"with {others}" if culprits else "on your HEAD"
        return LeftOut(change, f"{where}, {problem}", tuple(it.id for it in culprits))

    async def _conflict(self, changes: list[Change]) -> str:
        conflicts = (await self._stack(changes)).conflicts
        return f"it conflicts in {listed(conflicts)}" if conflicts else ""

    async def _problem(self, changes: list[Change]) -> str:
        if not changes:
            return ""
        if conflict := await self._conflict(changes):
            return conflict
        stack = await self._stack(changes)
        # The tests that count are HEAD's, as edited by those changes that were allowed to.
        honest = await self._stack([it for it in changes if _may_edit_tests(self._specs[it.id])])
        for check in self._checks(changes):
            if (key := (stack.tree, honest.tree, check)) not in self._failures:
                self._failures[key] = await failure_of(
                    self._engine,
                    self._dispatcher,
                    str(self._repo.path),
                    check,
                    stack.commit,
                    since=honest.commit,
                )
            if failure := self._failures[key]:
                return failure.words
        return ""

    async def _stack(self, changes: list[Change]) -> Stack:
        key = tuple(change.id for change in changes)
        if key not in self._stacks:
            stack = await self._stack(changes[:-1])
            if not stack.conflicts:
                tree, conflicts = await merged_tree(
                    checkout_git(self._repo), stack.commit, self._alone[key[-1]]
                )
                stack = Stack(await commit_for(changes[-1], tree, stack.commit), tree, conflicts)
            self._stacks[key] = stack
        return self._stacks[key]

    def _checks(self, changes: list[Change]) -> list[Task]:
        # A shell task's check would otherwise run an agent's code outside the sandbox.
        confined = any(spec.is_confined for spec in self._specs.values())
        specs = (self._specs[change.id] for change in changes)
        return list(dict.fromkeys(_check_of(spec, confined=confined) for spec in specs if spec.verify))


async def _grown(candidates: list[Change], problem: Callable[[list[Change]], Awaitable[str]]) -> list[Change]:
    """Round again after each gain, since one change may pass only once another is in."""
    chosen: list[Change] = []
    for _ in candidates:
        before = len(chosen)
        for change in candidates:
            if change not in chosen and not await problem([*chosen, change]):
                chosen.append(change)
        if len(chosen) == before:
            break
    return chosen


def _may_edit_tests(spec: Task) -> bool:
    return spec.tests == "editable" or not spec.is_confined


def _check_of(spec: Task, *, confined: bool) -> Task:
    return Task(
        name=NAME,
        title="Verify changes together",
        run=NOTHING,
        workspace="worktree",
        debounce=0,
        retries=0,
        confined=confined,
        setup=spec.setup,
        teardown=spec.teardown,
        verify=spec.verify,
        timeout=spec.timeout,
        env=spec.env,
        allow=spec.allow,
    )
