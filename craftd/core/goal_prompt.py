"""What a goal's agent and its judge are told. Each prompt stands alone, at a bounded size."""

from craftd.core.goal import Goal
from craftd.core.prompt import LIMIT, VERDICT, data
from craftd.core.text import counted, head, paragraphs, tail
from craftd.core.turn import Wait
from craftd.core.units import format_tokens

PART = 4_000  # characters
DIFF = 60_000

WITHDRAWN = "What you said about being done no longer counts. Say it again if it still holds."

_HOW = (
    "Work toward it. When it is met, run `craftd tool complete --evidence TEXT`; craftd then checks. "
    "Keep what a fresh start would need with `craftd tool note TEXT` (or --plan, or --anchor for a file "
    "and line, URL or command). If it cannot be done, run `craftd tool blocked REASON`. To wait at no "
    "cost, run `craftd tool wait --for 10m` (or --event NAME, or --command CMD) and end your turn. "
    "For independent parts, see `craftd tool helper --help`."
)
_LOOP = "This prompt repeats. Run `craftd tool finish` to end the loop for good."
_PACE = "Choose when it next comes with `craftd tool next-wake 15m`."


def continuation(goal: Goal, tokens: int) -> str:
    if goal.loop:
        how = _LOOP if goal.loop.interval else f"{_LOOP} {_PACE}"
        return paragraphs(goal.objective, how, *_memory(goal))
    tokens, turns = max(goal.token_budget - tokens, 0), max(goal.max_turns - goal.turns, 0)
    return paragraphs(
        f"Your goal: {head(goal.objective, 4 * LIMIT)}",
        _HOW,
        goal.spec.verify and f"The check is: {goal.spec.verify.strip()}",
        _ratchet(goal),
        *_memory(goal),
        head(goal.feedback, PART),
        goal.failing and f"The check's latest output:\n{data('verify', tail(goal.failing, PART))}",
        f"You have {format_tokens(tokens)} tokens and {counted(turns, 'turn')} left.",
    )


def judge(goal: Goal, evidence: str, diff: str) -> str:
    return paragraphs(
        "Has this objective been met in full? Check the files; do not take the agent's word.",
        goal.objective,
        data("the agent's account", evidence),
        data("the agent's notes", "\n".join(goal.notes)),
        data("context", head(diff, DIFF) or "No diff is available."),
        VERDICT,
    )


def timed_out(wait: Wait) -> str:
    awaited = f"`{wait.command}` to succeed" if wait.command else wait.event
    return awaited and f"Your wait for {awaited} timed out."


def discarded(reason: str) -> str:
    why = f" Their reason: {head(reason, PART)}" if reason else ""
    return f"The user discarded your work so far, and the files are as they were without it.{why}"


def _memory(goal: Goal) -> list[str]:
    notes, anchors = ("\n".join(f"- {item}" for item in items) for items in (goal.notes, goal.anchors))
    named = (
        ("plan", head(goal.plan, PART)),
        ("notes", tail(notes, PART)),
        ("anchors", tail(anchors, PART // 2)),
    )
    return [f"Your {name}:\n{text}" for name, text in named if text]


def _ratchet(goal: Goal) -> str:
    if not (ratchet := goal.ratchet):
        return ""
    target = "" if ratchet.target is None else f" The target is {ratchet.target:g}."
    failed = [score for score in ratchet.history if not score.kept][-8:]
    return "\n".join(
        [
            f"{'Lower' if ratchet.minimize else 'Raise'} the last number that `{ratchet.command}` prints. "
            f"The best so far is {ratchet.best:g}.{target} A turn that does not beat it is rolled back.",
            *(
                f"- Tried, scoring {'nothing' if it.value is None else f'{it.value:g}'}: {it.tried}"
                for it in failed
            ),
        ]
    )
