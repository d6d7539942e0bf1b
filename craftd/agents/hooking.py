"""craftd's side of the hook protocol that Claude Code and Codex share."""

from craftd.agents.driver import Hooks, Json
from craftd.core.hooks import Ruling

PATIENCE = 86_400  # seconds; craftd keeps each hook's own time limit


def moments(hooks: Hooks) -> list[str]:
    wanted = {"PreToolUse": hooks.guards(), "PostToolUse": hooks.follows()}
    return [moment for moment in wanted if wanted[moment]]


def answer_before(ruling: Ruling) -> Json:
    decision = "deny" if ruling.refusal else "allow" if ruling.input else None
    return _answer(
        "PreToolUse",
        permissionDecision=decision,
        permissionDecisionReason=ruling.refusal,
        updatedInput=ruling.input,
        additionalContext=ruling.context,
    )


def answer_after(said: str) -> Json:
    return _answer("PostToolUse", additionalContext=said)


def _answer(moment: str, **output: object) -> Json:
    given = {key: value for key, value in output.items() if value}
    return {"hookSpecificOutput": {"hookEventName": moment, **given}} if given else {}
