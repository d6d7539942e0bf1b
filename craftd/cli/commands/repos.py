from craftd.cli import output
from craftd.cli.parts import command, daemon


@command("craftd repos")
def main() -> None:
    """List the registered repos."""
    output.listing(
        daemon().call("repo.list"),
        ("repo", "tasks", "kind", "path"),
        lambda it: (it["name"], str(it["tasks"]), "git" if it["git"] else "folder", it["path"]),
        "No repos yet. Register one with `craftd add`.",
    )
