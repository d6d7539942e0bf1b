"""A campaign's plan, to and from TOML."""

import re
from collections import Counter
from graphlib import CycleError
from typing import Annotated, Any

import msgspec

from craftd.config import tomlfile
from craftd.config.folder import MAX_FILE
from craftd.config.keys import TABLE
from craftd.config.problems import LineError
from craftd.config.text import decode
from craftd.core.errors import CraftError
from craftd.core.plan import Plan, Step

MAX_STEPS = 200
# A plan is an agent's text. Nothing here can widen the sandbox, and a step's budget is within the campaign's.
STEP_KEYS = (
    *("title", "agent", "model", "effort", "setup", "teardown", "verify", "protect", "tests"),
    *("budget", "timeout", "retries"),
)
_FENCED = re.compile(r"^(`{3,}+)toml[^\n]*+\n(.*?)(^\1[^\S\n]*+$|\Z)", re.MULTILINE | re.DOTALL)


class _File(msgspec.Struct, forbid_unknown_fields=True):
    step: Annotated[list[dict[str, Any]], msgspec.Meta(min_length=1, max_length=MAX_STEPS)]
    title: str = "A campaign"
    verify: str = ""
    evidence: str = ""


class _Step(msgspec.Struct):
    id: Annotated[str, msgspec.Meta(pattern=r"^[\w.-]{1,60}\Z")]
    prompt: str = ""
    run: str = ""
    needs: list[str] | str = []
    minutes: Annotated[float, msgspec.Meta(gt=0, le=1e6)] = 1.0


def plan_in(reply: str) -> str | None:
    """The plan in an agent's reply."""
    blocks = [block for _, block, closed in _FENCED.findall(reply) if closed]
    return blocks[-1] if blocks else reply if "[[step]]" in reply else None


def parse_plan(text: str) -> Plan:
    """Raises with all that is wrong at once."""
    if len(data := text.encode(errors="replace")) > MAX_FILE:
        raise CraftError(f"The plan is larger than {MAX_FILE // 10**6} MB.", "Shorten its prompts.")
    try:
        file = msgspec.convert(tomlfile.parse(decode(data))[0], _File)
    except LineError as error:
        raise CraftError(f"Line {error.line} of the plan: {error.message}", error.remedy) from None
    except msgspec.ValidationError as error:
        raise CraftError(
            f"The plan: {error}.", "It has title, verify, evidence and [[step]] tables."
        ) from None
    steps, problems = [], []
    for number, table in enumerate(file.step, 1):
        try:
            steps.append(parse_step(table))
        except CraftError as error:
            problems.append(f"Step {table.get('id', number)}: {error.message}")
    if problems:
        raise CraftError("\n".join(problems))
    return checked(Plan(title=file.title, verify=file.verify, evidence=file.evidence, steps=tuple(steps)))


def parse_step(table: dict[str, Any]) -> Step:
    try:
        own = msgspec.convert(table, _Step)
    except msgspec.ValidationError as error:
        raise CraftError(f"{error}.") from None
    rest = {key: value for key, value in table.items() if key not in _Step.__struct_fields__}
    if refused := [key for key in rest if key not in STEP_KEYS]:
        raise CraftError(
            f"`{refused[0]}` cannot be set in a plan. A step can set needs, {', '.join(STEP_KEYS)}."
        )
    if problems := TABLE.read("", [(key, 0, value) for key, value in rest.items()])[1]:
        raise CraftError(" ".join(problem.message for problem in problems))
    if bool(own.prompt.strip()) == bool(own.run.strip()):
        raise CraftError("Give it either a `prompt` or a `run` command.")
    needs = own.needs.replace(",", " ").split() if isinstance(own.needs, str) else own.needs
    if len(needs) > MAX_STEPS:
        raise CraftError(f"It needs more than {MAX_STEPS} steps.")
    options = {key: list(map(str, it)) if isinstance(it, list) else str(it) for key, it in rest.items()}
    return Step(
        id=own.id, prompt=own.prompt, run=own.run, needs=tuple(needs), minutes=own.minutes, options=options
    )


def checked(plan: Plan) -> Plan:
    counts = Counter(step.id for step in plan.steps)
    problems = [f"The id {name} is used by {count} steps." for name, count in counts.items() if count > 1]
    for step in plan.steps:
        problems += (
            f"Step {step.id} needs {need}, which is no step." for need in step.needs if need not in counts
        )
    try:
        if not problems:
            plan.in_order()
    except CycleError as error:
        problems.append(f"These steps need each other in a cycle: {' -> '.join(error.args[1])}.")
    if problems:
        raise CraftError("\n".join(problems))
    return plan


def dump_plan(plan: Plan) -> str:
    import tomli_w

    whole = msgspec.to_builtins(plan)
    steps = [
        {key: it for key, it in step.items() if key != "options"} | step.get("options", {})
        for step in whole.pop("steps")
    ]
    tables = (tomli_w.dumps(table, multiline_strings=True) for table in (whole, *steps))
    return "\n[[step]]\n".join(tables)
