"""Run the user's hooks, in the run's sandbox, with Claude Code's stdin and stdout."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from craftd.config.folder import read_file
from craftd.config.hooks import HOOKS, load_hooks
from craftd.core import checks, prompt
from craftd.core.errors import CraftError
from craftd.core.hooks import Hook, Moment, Ruling, ToolCall, ruling_of
from craftd.core.run import Over
from craftd.core.text import Tail, first_line, tail
from craftd.engine.job import Job
from craftd.engine.steps.commands import capture
from craftd.engine.steps.surroundings import Extras, variables
from craftd.engine.worktrees.trees import checkout_git
from craftd.store.transcripts import Transcript
from craftd.system.git import GitError

LONGEST_ANSWER = 1_000_000  # bytes

Outcome = tuple[int | None, str, str]  # the exit code or None after a time-out, stdout and stderr


async def hooks_of(job: Job) -> "Hooks":
    """The user's own, then the repo's approved ones."""
    own, shelf = job.engine.paths.config / HOOKS, job.engine.catalog.shelves.get(job.run.repo)
    hooks = []
    for file, data in ((own, read_file(own)), (job.repo.craft / HOOKS, shelf and shelf.approved(HOOKS))):
        found, problems = load_hooks(str(file), data or None)
        if errors := [str(problem) for problem in problems if problem.severity == "error"]:
            raise CraftError("\n".join(errors), "No agent runs while its guards cannot be read.")
        hooks += found
    return Hooks(job, hooks, await _pristine_scripts(job, hooks))


class Hooks:
    def __init__(self, job: Job, hooks: list[Hook], scripts: Mapping[Path, Path]) -> None:
        self._job = job
        self._hooks = hooks
        self.scripts = scripts  # those in the workspace, each with a copy that no turn can change
        self._one_at_a_time = asyncio.Lock()

    def guards(self, tool: str = "") -> bool:
        return bool(self._at("PreToolUse", tool))

    def follows(self, tool: str = "") -> bool:
        return bool(self._at("PostToolUse", tool))

    async def before(self, call: ToolCall) -> Ruling:
        updated, context = None, []
        for hook in self._at("PreToolUse", call.tool):
            ruling = ruling_of(*await self._run(hook, _fields(call._replace(input=updated or call.input))))
            if ruling.refusal:
                self._job.log.line(f"[{call.tool} refused by a hook] {first_line(ruling.refusal)}")
                return ruling
            updated = ruling.input or updated
            context.append(ruling.context)
        return Ruling("", updated, "\n".join(filter(None, context)))

    async def after(self, call: ToolCall, response: object) -> str:
        fields = _fields(call) | {"tool_response": response}
        rulings = [ruling_of(*await self._run(hook, fields)) for hook in self._at("PostToolUse", call.tool)]
        return "\n".join(filter(None, (ruling.refusal or ruling.context for ruling in rulings)))

    async def before_run(self) -> str:
        """What they print goes to the agent."""
        said = []
        for hook in self._at("BeforeRun"):
            outcome = await self._run(hook, {})
            self._job.check()
            if (ruling := ruling_of(*outcome)).refusal:
                raise Over("failed", f"A BeforeRun hook refused the run: {ruling.refusal}")
            said.append(ruling.context if outcome[1].startswith("{") else outcome[1])
        return "\n".join(filter(None, said))

    async def after_run(self) -> None:
        run = self._job.run
        fields = {
            "status": run.outcome,
            "summary": run.summary,
            "error": run.error,
            "verification": run.verification,
        }
        for hook in self._at("AfterRun"):
            if refusal := ruling_of(*await self._run(hook, fields)).refusal:
                run.notes.append(f"An AfterRun hook failed: {first_line(refusal)}")

    async def objection_to_stopping(self, consult: Callable[[str], Awaitable[str]]) -> str:
        """Only a clear "go on" costs another turn. A hook that breaks is noted, and lets the agent stop."""
        run = self._job.run
        fields = {"stop_hook_active": run.nudges > 0, "last_assistant_message": run.summary}
        for hook in self._at("Stop"):
            if hook.prompt:
                verdict = prompt.verdict_in(
                    await consult(prompt.stop_question(hook.prompt, json.dumps(fields)))
                )
                if not verdict:
                    run.notes.append("A Stop hook's prompt got no verdict.")
                reason = verdict[1] or hook.prompt if verdict and not verdict[0] else ""
            else:
                code, out, err = await self._run(hook, fields)
                self._job.check()
                reason = ruling_of(code, out, err).refusal
                if reason and code != 2 and not (code == 0 and re.search(r'"decision"\s*:\s*"block"', out)):
                    run.notes.append(f"A Stop hook ended with: {first_line(reason)}")
                    reason = ""
            if reason:
                return reason
        return ""

    def _at(self, moment: Moment, tool: str = "") -> list[Hook]:
        return [hook for hook in self._hooks if hook.moment == moment and (not tool or hook.covers(tool))]

    async def _run(self, hook: Hook, fields: Mapping[str, object]) -> Outcome:
        job, place, output = self._job, self._job.workspace, Tail(LONGEST_ANSWER)
        assert place
        transcript = Transcript(job.engine.paths.state, job.run.thread or job.run.id).path
        stdin = {
            "hook_event_name": hook.moment,
            "session_id": job.run.thread or job.run.id,
            "cwd": str(place.cwd),
        }
        stdin["transcript_path"] = str(transcript)
        extras = Extras(
            temp="hooks", readable=(job.engine.paths.config / "hooks", transcript), overlays=self.scripts
        )
        try:
            env = variables(job, place) | dict.fromkeys(
                ("CLAUDE_PROJECT_DIR", "CRAFT_PROJECT_DIR"), str(place.cwd)
            )
            message = json.dumps({**stdin, **fields}, default=str).encode()
            async with self._one_at_a_time:
                code, errors = await capture(
                    job, place, hook.command, env, extras, message, output.write, hook.timeout
                )
        except Exception as error:  # whatever went wrong, the hook has allowed nothing
            return 1, "", f"The hook could not run: {error}"
        if code == 0 and output.total > LONGEST_ANSWER:  # cut short, a refusal would read as consent
            return 1, "", f"The hook printed more than {LONGEST_ANSWER // 10**6} MB."
        return code, job.redactor.text(str(output)).strip(), tail(errors, prompt.LIMIT)


def _fields(call: ToolCall) -> dict[str, object]:
    return {"tool_name": call.tool, "tool_input": call.input, "tool_use_id": call.id}


async def _pristine_scripts(job: Job, hooks: list[Hook]) -> dict[Path, Path]:
    """`.craft` is read-only already. A hook may also name a script elsewhere in the repo."""
    place, scripts = job.workspace, dict[Path, Path]()
    if not place or not place.sandboxed:
        return {}
    commands = (re.sub(r"\$\{?(CLAUDE|CRAFT)_PROJECT_DIR\}?", ".", hook.command) for hook in hooks)
    for name in {name for command in commands for name in checks.scripts(command)}:
        if name.startswith((".craft/", "/", "../", "~", "$")):
            continue
        if place.kind != "worktree":
            scripts |= {place.cwd / name: place.cwd / name} if (place.cwd / name).is_file() else {}
            continue
        copy = job.scratch.folder("guards") / name.replace("/", "%2F")
        try:
            if not copy.exists():
                copy.write_bytes(
                    await checkout_git(job.repo).raw(
                        "cat-file", "blob", f"{place.base}:{job.repo.prefix / name}"
                    )
                )
                copy.chmod(0o700)
        except GitError:
            continue  # a program on PATH, rather than a file of the repo
        scripts[place.cwd / name] = copy
    return scripts
