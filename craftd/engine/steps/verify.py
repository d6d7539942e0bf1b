"""Check work in a worktree that no turn has written to. An agent's word counts for nothing here."""

import os
import posixpath
from functools import partial
from typing import NamedTuple

from craftd.core import checks, prompt
from craftd.core.faults import lacks_a_program
from craftd.core.repo import Repo
from craftd.core.run import Over
from craftd.core.task import Task
from craftd.core.text import listed, printable, tail
from craftd.core.turn import Verification
from craftd.core.workspace import Edit, Workspace
from craftd.engine.job import Job
from craftd.engine.steps.close import tear_down
from craftd.engine.steps.commands import SUMMARY, Result, shell
from craftd.engine.steps.contents import digests
from craftd.engine.worktrees.base import Base
from craftd.engine.worktrees.trees import checkout_git, edits_between, make_commit, tree_with
from craftd.system.files import matcher
from craftd.system.git import Git

REPAIRS = 2


class Verdict(NamedTuple):
    verification: Verification | None
    problem: str = ""
    output: str = ""
    tests_changed: tuple[str, ...] = ()
    curable: bool = True


async def take_verdict(job: Job, tip: str | None) -> Verdict:
    run = job.run
    verdict = await verify(job, tip) if tip else await _verify_in_place(job)
    run.verification, run.verified = verdict.verification, tip or ""
    run.verify_output = tail(verdict.output, prompt.LIMIT)
    run.tests_changed = [printable(path) for path in verdict.tests_changed]
    return verdict


async def verify_or_send_back(job: Job, tip: str | None) -> None:
    run, task = job.run, job.task
    verdict = await take_verdict(job, tip)
    if verdict.verification != "failed":
        run.stage = "closing"
    elif task.is_agent and verdict.curable and run.repairs < REPAIRS:
        run.repairs += 1
        run.stage, run.next_prompt = "working", prompt.repair(verdict.problem, verdict.output)
        job.log.line(f"[sent back] {verdict.problem}")
        job.save()
    else:
        raise Over("failed", f"{verdict.problem}\n{tail(verdict.output, SUMMARY)}".strip())


async def verify(job: Job, tip: str) -> Verdict:
    """Judge a commit against the base of the job's workspace."""
    task, git = job.task, checkout_git(job.repo)
    assert job.workspace
    edits = await edits_between(git, (task.duty and task.duty.since) or job.workspace.base, tip)
    if protected := protected_among(edits, task, job.repo):
        return Verdict(
            "failed", f"These files are protected and must be left as they were: {listed(protected)}."
        )
    if not task.verify or (task.verify_inherited and not edits):
        return Verdict(None)
    verdict = _judge(await check(job, tip, "verify", task.verify))
    originals = await _original_checks(job, git, edits) if verdict.verification == "passed" else {}
    if not originals:
        return verdict
    verdict = verdict._replace(tests_changed=tuple(originals))
    if task.tests == "editable" or not task.is_confined:
        return verdict
    job.log.line(f"[again, with the original {listed(list(originals))}]")
    # New tests may lean on the new settings, and prove nothing about the old.
    is_test, named = matcher(checks.TESTS), partial(checks.runs_file, task.verify, executable=True)
    added = {
        it.path: ""
        for it in edits
        if not it.before and is_test(path := local_path(job, it)) and not named(path)
    }
    as_before = await make_commit(
        git, await tree_with(git, tip, added | originals), [tip], "Restore the original checks"
    )
    again = await check(job, as_before, "verify", task.verify)
    return verdict._replace(verification="testsChanged", output=again.output) if again.code else verdict


async def note_checks(job: Job, workspace: Workspace) -> None:
    """With no base commit to go back to, remember what the checks were."""
    if workspace.kind != "worktree" and job.task.verify:
        workspace.checks = await _checks_in_place(job, workspace)
        job.engine.ledger.workspaces.put(workspace)


async def _verify_in_place(job: Job) -> Verdict:
    task, place = job.task, job.workspace
    if not task.verify or not place:
        return Verdict(None)
    now = await _checks_in_place(job, place) if task.is_agent else {}
    added = filter(matcher(checks.SETTINGS), now.keys() - place.checks.keys())
    changed = tuple(
        sorted({*added, *(path for path, digest in place.checks.items() if now.get(path) != digest)})
    )
    verdict = _judge(await shell(job, place, "verify", task.verify))._replace(tests_changed=changed)
    doubtful = changed and verdict.verification == "passed" and task.tests == "fixed"
    return verdict._replace(verification="testsChanged") if doubtful else verdict


async def _checks_in_place(job: Job, place: Workspace) -> dict[str, str]:
    by_name = matcher((*checks.TESTS, *checks.SETTINGS))

    def matches(path: str) -> bool:
        if by_name(path) or checks.runs_file(job.task.verify, path, executable=False):
            return True
        return checks.runs_file(job.task.verify, path, executable=True) and os.access(
            place.cwd / path, os.X_OK
        )

    return await digests(job.repo, place.cwd, matches)


def _judge(result: Result) -> Verdict:
    if not result.code:
        return Verdict("passed", output=result.output)
    if lacks_a_program(result.code, result.output):
        problem = f"{result.label} could not run. Install what it needs with `setup`."
        return Verdict("failed", problem, result.output, curable=False)
    return Verdict(
        "failed", f"{result.label} ({result.command.strip()}) exited with code {result.code}.", result.output
    )


async def check(job: Job, commit: str | None, key: str, command: str) -> Result:
    """Run a command on a commit, or with none in place. A failure of `setup` is returned instead."""
    if not commit:
        return await shell(job, job.workspace, key, command)
    pool, task, work = job.engine.pool, job.task, job.workspace
    assert work
    await job.take(job.engine.command_slots)
    tree = await pool.lease(job.repo, job.pool_key, "verify", job.run.id, sandboxed=work.sandboxed)
    try:
        await pool.check_out(tree, Base(work.base, ""), commit)
    except Exception:
        await pool.remove(tree)
        raise
    try:
        tree.cwd.mkdir(parents=True, exist_ok=True)
        if task.setup and (result := await shell(job, tree, "setup", task.setup)).code:
            if (failure := result.failure()).passing:
                raise failure
            return result
        return await shell(job, tree, key, command)
    finally:
        await tear_down(job, tree)
        await pool.release(tree)


async def _original_checks(job: Job, git: Git, edits: list[Edit]) -> dict[str, str]:
    """The base's state of each edited file that decides what verify proves."""
    is_test, is_setting = matcher(checks.TESTS), matcher(checks.SETTINGS)
    originals = {}
    for edit in edits:
        name, executable = posixpath.basename(edit.path), edit.before.startswith("100755")
        script = checks.runs_file(job.task.verify, local_path(job, edit), executable=executable)
        if is_setting(edit.path) or script or (edit.before and is_test(local_path(job, edit))):
            originals[edit.path] = edit.before
        elif name in checks.MANIFESTS:
            before, after = [await _text(git, state) for state in (edit.before, edit.after)]
            if (restored := checks.with_base_settings(name, before, after, job.task.verify)) is not None:
                originals[edit.path] = f"100644 {await git('hash-object', '-w', '--stdin', stdin=restored)}"
    return originals


async def _text(git: Git, state: str) -> str:
    return await git("cat-file", "blob", state.split()[1]) if state else ""


def protected_among(edits: list[Edit], task: Task, repo: Repo) -> list[str]:
    return [it.path for it in edits if task.protect and matcher(task.protect)(_within(repo, it))]


def local_path(job: Job, edit: Edit) -> str:
    return _within(job.repo, edit)


def _within(repo: Repo, edit: Edit) -> str:
    return posixpath.relpath(f"/{edit.path}", f"/{repo.prefix}")
