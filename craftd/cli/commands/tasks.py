from craftd.cli import output
from craftd.cli.parts import command, daemon


@command("craftd tasks")
def main() -> None:
    """List every task, its state and its next run."""
    tasks = daemon().call("task.list")
    if not tasks:
        output.answer(
            tasks, "No tasks yet. Register a repo with `craftd add`, and write one with `craftd new`."
        )
    elif not output.printed_json(tasks):
        rows = [
            (
                it["name"],
                it["repo"],
                it["kind"],
                it["state"],
                output.relative(it["next"]),
                (it["reason"] or "").removeprefix("invalid: ")
                or " ".join(it["unheard"])
                or "; ".join(it["triggers"])
                or "By hand",
            )
            for it in tasks
        ]
        output.table(("task", "repo", "kind", "state", "next", "starts"), rows)
