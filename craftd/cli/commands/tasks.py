from craftd.cli import output
from craftd.cli.parts import Json, command, daemon


@command("craftd tasks")
def main() -> None:
    """List every task, its state and its next run."""
    nothing = "No tasks yet. Register a repo with `craftd add`, and write one with `craftd new`."
    output.listing(
        daemon().call("task.list"), ("task", "repo", "kind", "state", "next", "starts"), _row, nothing
    )


def _row(it: Json) -> tuple[str, ...]:
    obstacle = (it["reason"] or "").removeprefix("invalid: ") or " ".join(it["unheard"])
    starts = obstacle or "; ".join(it["triggers"]) or "By hand"
    return it["name"], it["repo"], it["kind"], it["state"], output.relative(it["next"]), starts
