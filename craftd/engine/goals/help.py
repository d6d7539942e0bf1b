"""The verbs of `craftd tool` with which an agent gets others to work: helpers, requests and campaigns."""

import os
import time

from msgspec import structs

from craftd.core import prompt
from craftd.core.campaign import LONGEST_SPEC, Campaign
from craftd.core.errors import CraftError
from craftd.core.goal import Goal
from craftd.core.run import Trigger
from craftd.core.task import Duty
from craftd.core.text import first_line, head
from craftd.core.thread import Thread
from craftd.core.turn import LONGEST_WAIT, Wait
from craftd.engine.job import Engine, Job
from craftd.engine.steps.close import save_work
from craftd.engine.worktrees.merge import begin_merge, merged_tree
from craftd.engine.worktrees.trees import checkout_git, is_ancestor, worktree_git
from craftd.store.transcripts import Transcript

AT_ONCE = 4
IN_ALL = 20
UNAPPROVED = 3  # campaigns from one source, since planning spends tokens before anyone has agreed


def describe_helper(engine: Engine, thread_id: str) -> dict[str, object]:
    thread, runs = engine.ledger.threads.get(thread_id), engine.threads.open_runs(thread_id)
    change = engine.ledger.changes.get(thread.change) if thread else None
    return {
        "id": thread_id,
        "title": thread.spec.title if thread else "",
        "status": runs[0].status if runs else "idle",
        "unmerged": bool(change and change.state == "waiting"),
        "latest": head(first_line(_latest_step(Transcript(engine.paths.state, thread_id))), 200),
    }


def _latest_step(transcript: Transcript) -> str:
    for entry in reversed(transcript.latest(10)):
        if entry["type"] == "said":
            return str(entry.get("text", ""))
        if entry["type"] == "called":
            return f"[{entry['tool']}] {next(iter(entry['input'].values()), '')}"
    return ""


async def unmerged_helpers(job: Job, goal: Goal) -> list[str]:
    engine, found = job.engine, []
    ours = await save_work(job) if goal.helpers else None
    changes = {change.thread: change for change in engine.ledger.changes.list("waiting")}
    for helper in goal.helpers:
        change = changes.get(helper)
        behind = change and ours and not await is_ancestor(checkout_git(job.repo), change.tip, ours)
        found += [helper] if behind or engine.threads.open_runs(helper) else []
    return found


class HelpVerbs:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._engine = job.engine

    async def helper_start(self, text: str) -> str:
        job, engine, goal = self._job, self._engine, self._goal()
        busy = sum(bool(engine.threads.open_runs(helper)) for helper in goal.helpers)
        if busy >= AT_ONCE or len(goal.helpers) >= IN_ALL:
            raise CraftError(f"A goal has at most {AT_ONCE} helpers at once, and {IN_ALL} in all.")
        if not (tip := await save_work(job)):
            raise CraftError("Helpers need a git repo, for worktrees of their own.")
        duty = Duty(payer=goal.id, parent=goal.thread)
        spec = structs.replace(
            goal.spec,
            name=f"helper:{goal.thread}",
            title=head(first_line(text), 72),
            base=tip,
            verify="",
            duty=duty,
        )
        thread = engine.threads.create(goal.repo, structs.replace(spec, budget=goal.token_budget))
        goal.helpers.append(thread.id)
        await self._ask(goal, thread, text, "helper")
        return f"Started the helper {thread.id} from your files as they are now. Wait for it, then merge it."

    async def helper_list(self) -> str:
        helpers = (describe_helper(self._engine, helper) for helper in self._goal().helpers)
        lines = [
            f"{it['id']} {it['status']}{', unmerged' if it['unmerged'] else ''}: {it['latest']}"
            for it in helpers
        ]
        return "\n".join(lines) or "You have no helpers."

    async def helper_send(self, helper: str, text: str) -> str:
        await self._ask(self._goal(), self._helper(helper), text, "helper")
        return "Sent."

    async def helper_wait(self) -> str:
        self._goal()
        self._job.run.facts.wait = Wait(time.time(), time.time() + LONGEST_WAIT, help=True)
        self._job.save()
        return "End your turn now. You will be woken with the answers."

    async def helper_merge(self, helper: str) -> str:
        job, engine, thread = self._job, self._engine, self._helper(helper)
        change, place = engine.ledger.changes.get(thread.change), job.workspace
        if engine.threads.open_runs(thread.id) or not change or change.state != "waiting" or not place:
            raise CraftError("That helper is still at work, or has nothing to merge.")
        git, ours = worktree_git(place), await save_work(job)
        assert ours
        if await is_ancestor(git, change.tip, ours):
            return "It is merged already."
        tree, conflicts = await merged_tree(git, ours, change.tip)
        await begin_merge(place, ours, change.tip, tree, conflicts)
        if conflicts:
            return prompt.conflict(conflicts)
        await save_work(job)
        return "Merged into your files."

    async def request(self, thread: str, text: str) -> str:
        engine, goal = self._engine, self._goal()
        other = engine.threads.named(goal.repo, thread) or engine.ledger.threads.get(thread)
        if (
            not other
            or other.repo != goal.repo
            or other.id == goal.thread
            or not other.spec.is_agent
            or other.spec.duty
        ):
            raise CraftError(f"This repo has no other thread {thread} that can be asked.")
        if self._waits_on(other.id, goal.thread):
            self._job.run.facts.blocked = f"it and the thread {thread} are waiting on each other"
            self._job.save()
            return "That thread is waiting on you, so the user will be told. End your turn now."
        asked = f"Another agent asks this. Answer in your summary.\n{prompt.data('request', text)}"
        await self._ask(goal, other, asked, "request")
        return await self.helper_wait()

    async def campaign(self, spec: str) -> str:
        run, engine = self._job.run, self._engine
        if not engine.profile.settings.campaigns or run.duty or not spec.strip():
            raise CraftError("A campaign cannot be submitted from here, or with no spec.")
        if len(spec) > LONGEST_SPEC:
            raise CraftError(f"The spec is longer than {LONGEST_SPEC:,} characters.", "Shorten it.")
        source = source_of(self._job)
        earlier = [it for it in engine.office.submitted_by(source) if it.repo == run.repo]
        if same := next((it for it in earlier if it.spec.split() == spec.split()), None):
            return f"That spec is the campaign {same.id} already, which is {same.status}."
        if sum(not it.base and not it.closed for it in earlier) >= UNAPPROVED:
            raise CraftError(f"{UNAPPROVED} of your campaigns wait for approval already.")
        options = {"agent": list(self._job.task.agent)} if self._job.task.agent else {}
        campaign = Campaign(
            id=os.urandom(4).hex(), repo=run.repo, spec=spec, created=time.time(), source=source
        )
        campaign.options.update(options)
        engine.office.begin(campaign)
        return f"Submitted as the campaign {campaign.id}. It will be planned, and then waits for the user."

    async def _ask(self, goal: Goal, thread: Thread, text: str, kind: str) -> None:
        engine = self._engine
        # Whoever asks pays, unless the other thread has a goal of its own.
        if thread.id not in engine.board.open:
            spec = structs.replace(thread.spec, duty=Duty(payer=goal.id, parent=goal.thread))
            thread = structs.replace(thread, spec=spec)
        run = await engine.threads.send(thread, text, Trigger(kind))
        goal.awaited[run.id] = thread.id
        engine.board.save(goal)

    def _waits_on(self, waiter: str, thread: str) -> bool:
        seen, line = set(), [waiter]
        while line:
            seen.add(name := line.pop())
            goal = self._engine.board.open.get(name)
            line += set(goal.awaited.values()) - seen if goal else ()
        return thread in seen

    def _goal(self) -> Goal:
        if goal := self._engine.board.of_run(self._job.run):
            return goal
        raise CraftError("Only a goal's own agent can have help.")

    def _helper(self, name: str) -> Thread:
        if name in self._goal().helpers and (thread := self._engine.ledger.threads.get(name)):
            return thread
        raise CraftError(f"You have no helper {name}.", "`craftd tool helper list` lists them.")


def source_of(job: Job) -> str:
    run = job.run
    return f"task:{run.task}" if run.trigger.from_file and not run.goal else f"thread:{run.thread}"


def campaign_news(job: Job) -> str:
    """How the campaigns that this loop or task submitted stand."""
    campaigns = [it for it in job.engine.office.submitted_by(source_of(job)) if it.repo == job.run.repo][-10:]
    lines = [f"{it.id} {it.status}: {it.title}. {first_line(it.reason)}".strip() for it in campaigns]
    return prompt.data("your campaigns", "\n".join(lines)) if lines else ""
