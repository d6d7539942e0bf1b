import click

from craftd.cli.parts import caller, command, daemon, detach_option, here, task_argument, yes_option
from craftd.cli.runs import attend, budget_option


@command(
    "craftd run fix-tests",
    "craftd run shop/release --input version=1.4 --detach",
    "craftd run fix-tests --standalone",
)
@task_argument()
@click.option(
    "--input", "-i", "inputs", multiple=True, metavar="K=V", help="Fills {{ input.K }} and $CRAFT_INPUT_K."
)
@detach_option
@click.option("--force", is_flag=True, help="Go on whatever when, unless, if_changed and max_pending say.")
@click.option("--no-sandbox", is_flag=True, help="Give the agent all of your files and credentials.")
@budget_option
@click.option("--standalone", is_flag=True, help="Run it with no daemon, and leave its work on a branch.")
@click.option("--github-actions", is_flag=True, help="With --standalone: as a job of an exported workflow.")
@yes_option
def main(
    task: str,
    inputs: tuple[str, ...],
    detach: bool,
    force: bool,
    no_sandbox: bool,
    budget: int | None,
    standalone: bool,
    github_actions: bool,
    yes: bool,
) -> None:
    """Run a task now, and show its progress."""
    if bad := [item for item in inputs if "=" not in item]:
        raise click.BadParameter(f"write {bad[0]!r} as NAME=VALUE", param_hint="--input")
    given = dict(item.split("=", 1) for item in inputs)
    terms = {"inputs": given, "force": force, "noSandbox": no_sandbox, "budget": budget}
    if standalone and detach:
        raise click.UsageError("A standalone run ends with its command, so it cannot be detached.")
    if github_actions and not standalone:
        raise click.UsageError("--github-actions goes with --standalone.")
    if standalone:
        from craftd.cli.standalone import run_alone

        return run_alone(task, yes=yes, fromActions=github_actions, **terms)
    run = daemon(start=True).call("run.start", task=task, cwd=here(), caller=caller(), **terms)
    return attend(run, detach=detach)
