"""The steps that a run takes in addition when it is a goal's turn."""

import contextlib
import hashlib
import os
import time

from msgspec import structs

from craftd.core import goal_prompt, prompt
from craftd.core.errors import CraftError
from craftd.core.faults import could_not_run
from craftd.core.goal import Goal, spent_out
from craftd.core.goal_progress import CALLED_OFF, changed, claim_stands, rolled_back, stalls
from craftd.core.run import Over
from craftd.core.text import paragraphs, tail
from craftd.core.workspace import Workspace
from craftd.engine.goals.scoring import measure_afresh, score
from craftd.engine.job import Job
from craftd.engine.steps.close import save_work
from craftd.engine.steps.contents import digests
from craftd.engine.steps.verify import check, take_verdict
from craftd.engine.threads import follow_up
from craftd.engine.turns.choice import consult
from craftd.engine.worktrees.trees import checkout_git, is_ancestor, worktree_git

BRIEF_WAIT = 10.0  # seconds; a turn that only asked for a shorter one was idle
LOOP_MEMORY = 10  # turns, after which a loop's conversation starts again from a digest


def join_goal(job: Job) -> None:
    """Any run in a thread with an unfinished goal is one of its turns."""
    run, board = job.run, job.engine.board
    goal = board.open.get(run.thread or "")
    own_turn = run.trigger.from_goal
    if own_turn and not (goal and goal.id == run.goal and goal.going):
        raise Over("skipped", CALLED_OFF)
    if not goal or not job.task.is_agent or (run.goal == goal.id and not own_turn):
        return
    if job.task.goal:
        raise Over("skipped", f"its goal is still {goal.status}")
    if (limit := spent_out(goal, board.tokens(goal))) and not run.trigger.manual:
        raise Over("skipped", f"its thread's goal has stopped: {limit}")
    run.goal = goal.id
    if not run.trigger.from_file and not own_turn:  # a message has no settings of its own
        run.spec = structs.replace(goal.spec, budget=job.task.budget, duty=job.task.duty)
    elif not goal.loop:  # however a turn is started, the goal's own rules judge it
        names = ("verify", "verify_inherited", "protect", "tests", "setup", "teardown", "workspace")
        run.spec = structs.replace(job.task, **{name: getattr(goal.spec, name) for name in names})


async def begin_turn(job: Job, place: Workspace) -> None:
    run, board = job.run, job.engine.board
    if job.task.goal and not run.goal:
        _set_from_task(job)
    if not (goal := board.of_run(run)):
        return
    start = await worktree_git(place)("rev-parse", "HEAD") if place.kind == "worktree" else "-"
    if not goal.loop:
        await _take_stock(job, goal, place, start)
    elif goal.turns and not goal.turns % LOOP_MEMORY:
        job.thread.session = None
    wait, now = goal.wait, time.time()
    if wait and not goal.loop and not wait.help and now - wait.since < BRIEF_WAIT:
        goal.idle += 1
    late = goal_prompt.timed_out(wait) if wait and now >= wait.until and not job.task.when else ""
    if goal.status in ("waiting", "usageLimited"):
        goal.stop("active", "")
    board.save(goal)
    if goal.target_met and run.is_goals_own:
        raise Over("skipped", "its target was met already")
    run.facts.start, run.facts.edition = start, goal.edition
    run.next_prompt = paragraphs(goal_prompt.continuation(goal, board.tokens(goal)), late, run.next_prompt)


async def assess(job: Job, goal: Goal, tip: str | None) -> None:
    """In place of a task's verify: a failure is not sent back here, but carried by the next turn."""
    run, facts = job.run, job.run.facts
    facts.tree = await _tree(job, tip)
    await _absorb_merged_helpers(job, goal, tip)
    moved = changed(goal, facts)
    if facts.tree != goal.verified or facts.claim is not None:
        verdict = await take_verdict(job, tip)
        facts.checked, facts.verification = True, verdict.verification
        facts.problem, facts.output = verdict.problem, tail(verdict.output, goal_prompt.PART)
    if goal.ratchet and moved and tip and facts.verification in ("passed", None):
        await score(job, goal, tip)
    if facts.claim is not None:
        needs_a_judge = not goal.failed_at_first
    else:
        has_something = bool(len(goal.trees) > 1 or moved or goal.notes)
        needs_a_judge = stalls(goal, facts) and has_something and not goal.ratchet
    if needs_a_judge and not facts.blocked and claim_stands(goal, facts):
        await _judge(job, goal, tip)
    run.stage = "closing"


async def end_turn(job: Job) -> None:
    """However the turn ended: under a ratchet, only an improvement stays."""
    goal = job.engine.board.of_run(job.run)
    if goal and not goal.loop and job.workspace and job.run.facts.start:
        # If this fails, so will the commit in `close`, which pins the worktree and says why.
        with contextlib.suppress(CraftError, OSError):
            await _keep_or_roll_back(job, goal, job.workspace)


async def _keep_or_roll_back(job: Job, goal: Goal, place: Workspace) -> None:
    run = job.run
    if place.kind != "worktree":
        run.facts.tree = run.facts.tree or await _tree(job, None)
        return
    git = worktree_git(place)
    run.facts.tree = run.facts.tree or await _tree(job, await save_work(job))
    if rolled_back(goal, run.facts):
        await git("read-tree", "--reset", "-u", run.facts.start)
        await git("update-ref", "-m", "craftd: roll back", "HEAD", run.facts.start)
        run.verified = ""
        run.notes.append("Rolled back, as it did not improve the score.")


async def _absorb_merged_helpers(job: Job, goal: Goal, tip: str | None) -> None:
    engine = job.engine
    for change in engine.ledger.changes.list("waiting") if tip and goal.helpers else ():
        idle = change.thread in goal.helpers and not engine.threads.open_runs(change.thread)
        if idle and await is_ancestor(checkout_git(job.repo), change.tip, tip or ""):
            await engine.desk.absorb(change.id)


def _set_from_task(job: Job) -> None:
    run, task = job.run, job.task
    run.spec = structs.replace(task, verify_inherited=False)
    goal = Goal(
        id=os.urandom(4).hex(),
        thread=job.thread.id,
        repo=run.repo,
        objective=run.next_prompt,
        spec=follow_up(run.spec),
        created=time.time(),
        task=run.task,
        chain=run.trigger.chain,
        token_budget=task.budget,
    )
    run.goal, run.next_prompt = goal.id, ""
    with job.engine.ledger.transaction():
        job.engine.board.set(goal)
        job.save()


async def _take_stock(job: Job, goal: Goal, place: Workspace, start: str) -> None:
    tip = start if place.kind == "worktree" else None
    _notice_a_discard(job, goal)
    if not goal.trees:
        goal.checks = place.checks
        await _baseline(job, goal, tip)
    elif not tip:  # or a test weakened in one turn would be the original by the next
        place.checks = goal.checks
        job.engine.ledger.workspaces.put(place)
    # The user's own edits since the last turn are not the agent's progress.
    if (tree := await _tree(job, tip)) != goal.tree:
        await measure_afresh(job, goal, tip)
        goal.trees = goal.trees or [tree]
        goal.arrive_at(tree)
    if goal.ratchet and goal.ratchet.reaches(goal.ratchet.best) and goal.verified != tree:
        goal.verification, goal.verified = (await take_verdict(job, tip)).verification, tree


def _notice_a_discard(job: Job, goal: Goal) -> None:
    """What was thrown away is no longer a state to be in, nor a score to beat."""
    change = job.engine.ledger.changes.get(goal.change)
    if change and change.state == "discarded":
        goal.change, goal.trees, goal.idle, goal.studied, goal.warned = None, [], 0, 0, False
        goal.verification, goal.verified, goal.failing, goal.feedback = None, "", "", ""
        with job.engine.ledger.transaction():
            job.engine.threads.post(goal.thread, goal_prompt.discarded(change.reason), wakes=False)
            job.engine.board.save(goal)


async def _baseline(job: Job, goal: Goal, tip: str | None) -> None:
    if goal.spec.verify:
        result = await check(job, tip, "verify", goal.spec.verify)
        if result.command != goal.spec.verify or could_not_run(result.code, result.output):
            raise result._replace(label=f"Before the first turn, {result.label} could not run: it").failure()
        goal.verification, goal.failed_at_first = "failed" if result.code else "passed", bool(result.code)
        goal.failing = tail(result.output, goal_prompt.PART) if result.code else ""
        goal.feedback = "The check failed before you began." if result.code else ""


async def _judge(job: Job, goal: Goal, tip: str | None) -> None:
    run, diff = job.run, b""
    if tip and job.workspace:
        options = ("-r", "--patch", "--stat", "--no-ext-diff", "--no-textconv")
        diff = await checkout_git(job.repo).raw("diff-tree", *options, job.workspace.base, tip)
    account = f"{run.facts.claim or ''}\n{run.summary or ''}"
    reply = await consult(job, goal_prompt.judge(goal, account, diff.decode(errors="replace")))
    run.facts.judged, run.facts.judgement = prompt.verdict_in(reply) or (False, "There was no clear verdict.")


async def _tree(job: Job, tip: str | None) -> str:
    if tip:
        return await checkout_git(job.repo).tree_of(tip)
    assert job.workspace
    files = await digests(job.repo, job.workspace.cwd, lambda _: True)
    return hashlib.sha256(repr(files).encode()).hexdigest()
