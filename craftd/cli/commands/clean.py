from craftd.cli import output
from craftd.cli.parts import command, daemon


@command("craftd clean")
def main() -> None:
    """Remove idle worktrees and old history now. Work in a worktree is saved to a branch first."""
    done = daemon().call("change.clean")
    output.answer(done, "\n".join(done) or "There is nothing to clean.")
