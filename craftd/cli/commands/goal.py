from typing import Any

import click

from craftd.cli import output
from craftd.cli.goals import goal_table, limits, name_of, show_goal, stay_with
from craftd.cli.options import given, task_options
from craftd.cli.parts import command, daemon, here
from craftd.cli.runs import budget_option

turns_option = click.option("--max-turns", type=click.IntRange(1), help="50 at first.")
auto_option = click.option(
    "--auto/--no-auto", default=None, help="Whether it goes on by itself, as it does at first."
)


@click.group()
def main() -> None:
    """Keep an agent at an objective until it is checked to be met."""


@command(
    'craftd goal set "Move auth to the new API" --verify "pytest -q" --budget 500k',
    'craftd goal set "Finish this" --adopt',
    'craftd goal set "Make it faster" --score ./bench.sh --minimize --target 120',
    under=main,
    name="set",
)
@click.argument("objective")
@click.option("--thread", default="", help="The thread to pin it to, made if need be. Replaces its goal.")
@click.option("--adopt", is_flag=True, help="Carry on your latest conversation with your agent.")
@budget_option
@turns_option
@auto_option
@click.option("--score", metavar="CMD", help="Keep a turn only if the last number that this prints improves.")
@click.option("--minimize/--maximize", default=None, help="Which way the score improves.")
@click.option("--target", type=float, help="The score at which it is done.")
@click.option("--wait", is_flag=True, help="Stay until it stops, and exit 1 unless it is complete.")
@task_options
def set_goal(
    objective: str,
    thread: str,
    adopt: bool,
    budget: int | None,
    max_turns: int | None,
    auto: bool | None,
    score: str | None,
    minimize: bool | None,
    target: float | None,
    wait: bool,
    **keys: Any,
) -> None:
    """Set a goal and start on it."""
    if (score is None) != (minimize is None) or (target is not None and not score):
        raise click.UsageError("--score goes with --minimize or --maximize, and --target needs them.")
    ratchet = score and {"command": score, "minimize": minimize, "target": target}
    terms = given({"budget": budget, "maxTurns": max_turns, "auto": auto, "ratchet": ratchet})
    goal = daemon(start=True).call(
        "goal.set", objective=objective, thread=thread, adopt=adopt, options=given(keys), cwd=here(), **terms
    )
    replaced = f"It replaces: {goal['replaced']}\n" if goal["replaced"] else ""
    check = (
        f"Its work must pass `{goal['verify']}`."
        if goal["verify"]
        else "With no --verify, it can only be judged."
    )
    said = f"Goal set on the thread {name_of(goal)}, within {limits(goal)}. {check}\n{replaced}"
    if wait:
        if not output.wants_json():
            output.say(said)
        return stay_with(goal["thread"])
    return output.answer(goal, f"{said}Follow it with `craftd goal show {name_of(goal)}`.")


@command("craftd goal list", under=main, name="list")
def list_goals() -> None:
    """List goals and loops."""
    goal_table(daemon().call("goal.list"))


@command("craftd goal show auth", "craftd goal show auth --wait && craftd apply auth", under=main)
@click.argument("thread")
@click.option("--wait", is_flag=True, help="Stay until it stops, and exit 1 unless it is complete.")
def show(thread: str, wait: bool) -> None:
    """Show a goal's state, notes and report."""
    if wait:
        stay_with(thread)
    else:
        show_goal(daemon().call("goal.show", thread=thread, cwd=here()))


@command("craftd goal pause auth", under=main)
@click.argument("thread")
def pause(thread: str) -> None:
    """Let the running turn finish, and start no other."""
    goal = daemon().call("goal.pause", thread=thread, cwd=here())
    output.answer(
        goal, f"The goal is {goal['status']}." + (" Its running turn will finish." if goal["run"] else "")
    )


@command("craftd goal resume auth", "craftd goal resume auth --budget 1M", under=main)
@click.argument("thread")
@budget_option
@turns_option
@auto_option
@click.option("--tests", type=click.Choice(["editable"]), help="Accept its changes to existing tests.")
def resume(
    thread: str, budget: int | None, max_turns: int | None, auto: bool | None, tests: str | None
) -> None:
    """Go on. --budget and --max-turns give new totals."""
    terms = {"budget": budget, "maxTurns": max_turns, "auto": auto, "editableTests": bool(tests)}
    goal = daemon(start=True).call("goal.resume", thread=thread, cwd=here(), **terms)
    output.answer(goal, f"Resumed, within {limits(goal)} in all.")


@command("craftd goal end auth", under=main)
@click.argument("thread")
def end(thread: str) -> None:
    """Stop for good. The work is kept, and not called done."""
    goal = daemon().call("goal.end", thread=thread, cwd=here())
    output.answer(
        goal,
        f"The goal is {goal['status']}." + (f" Its work is on {goal['branch']}." if goal["branch"] else ""),
    )


@command("craftd goal clear auth", under=main)
@click.argument("thread")
def clear(thread: str) -> None:
    """Take the goal off its thread. The thread and its change stay."""
    output.answer(daemon().call("goal.clear", thread=thread, cwd=here()), "Cleared.")
