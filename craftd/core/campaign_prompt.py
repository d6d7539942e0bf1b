"""What a campaign's planner, workers, reviewer and orchestrator are told."""

from collections.abc import Mapping, Sequence

from craftd.core.prompt import CONTEXT_LIMIT, VERDICT, data
from craftd.core.text import head, paragraphs

FORMAT = """\
```toml
title = "A short title"
verify = "the command that checks the whole"
evidence = "a command that saves screenshots in $CRAFT_EVIDENCE"  # only for visual or end-to-end criteria

[[step]]
id = "model"
prompt = "All that an agent with only the spec and the repo needs to do this part"
verify = "a quick check of this part alone"  # optional
minutes = 5  # optional: how long it may take

[[step]]
id = "api"
needs = ["model"]
prompt = "..."
```"""
_SHARED = (
    "Notes for the other agents of this campaign are in the file $CRAFT_WORKPAD: read it, and append to it."
)


def planning(spec: str, attachments: Sequence[str]) -> str:
    return paragraphs(
        "Read this repo, then plan the spec below as steps for coding agents. Steps that do not need "
        "each other run at once in separate worktrees, so give them different files. "
        "Change nothing yourself.",
        f"Reply with the plan in this form:\n{FORMAT}",
        f"The spec:\n\n{spec}",
        attachments and f"Look at the files that came with it: {', '.join(attachments)}",
    )


def invalid_plan(problem: str) -> str:
    return f"That plan cannot be used:\n{problem}\n\nReply with the whole plan again, in one ```toml block."


def refining(wish: str, plan: str) -> str:
    return f"The plan is now:\n```toml\n{plan}```\n\nThe user asks: {wish}\n\nReply with the whole new plan."


def chatting(message: str, spec: str, plan: str, state: str) -> str:
    return (
        f"You orchestrate this campaign. Its spec:\n\n{spec}\n\nIts plan:\n```toml\n{plan}```\n\n"
        f"{data('campaign', state)}\n\nThe user says: {message}\n\nAnswer them. To propose a change, "
        "add the whole new plan in a ```toml block, with steps that are running or done left as they are."
    )


def step(prompt: str, spec: str, attachments: Sequence[str], parents: Mapping[str, str]) -> str:
    return paragraphs(
        f"Do this one step of a larger piece of work, and no other:\n\n{prompt}",
        spec and f"The spec of the whole:\n\n{spec}",
        f"Files that came with it: {', '.join(attachments)}" if attachments else "",
        *(data(f"step {name}", head(summary, 2000)) for name, summary in parents.items() if summary),
        _SHARED,
        "If the step cannot be done, say so with `craftd tool blocked REASON`.",
    )


def again(error: str) -> str:
    return f"Carry on with your step. The last try ended with:\n{data('error', error)}"


def repair(findings: str) -> str:
    return f"The steps are merged, but the whole did not pass. Fix the cause.\n\n{data('verify', findings)}"


def review(spec: str, base: str, unchecked: Mapping[str, str]) -> str:
    steps = "".join(f"\n- {name}: {head(prompt, 250)}" for name, prompt in unchecked.items())
    return paragraphs(
        f"Review the combined change, `git diff {base} HEAD`, against this spec. Object only to "
        "what is missing or wrong, not to style.",
        head(spec, CONTEXT_LIMIT),
        steps and f"No check has run on these steps, so see that each was really done:{steps}",
        VERDICT,
    )
