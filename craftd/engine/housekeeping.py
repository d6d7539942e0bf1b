"""Give back disk space without losing work."""

from craftd.core.errors import CraftError
from craftd.core.workspace import Workspace
from craftd.engine.job import Engine
from craftd.engine.retention import DAY, prune
from craftd.engine.review.desk import kept_ref
from craftd.engine.worktrees.trees import checkout_git

IDLE_FOR = 7 * DAY
UNDO_FOR = 30 * DAY


async def clean(engine: Engine, now: float, idle_for: float = IDLE_FOR) -> list[str]:
    """Prune old history, remove worktrees that have been idle this long, and say what became of each."""
    ledger, said = engine.ledger, []
    async with engine.desk.lock:
        await _expire_undo(engine, now)
        for known in (*ledger.workspaces.list("pooled"), *ledger.workspaces.list("leased")):
            tree = ledger.workspaces.get(known.id)  # a run may have taken it meanwhile
            if tree and tree.kind == "worktree" and now - tree.used >= idle_for and not _in_use(engine, tree):
                try:
                    said.append(await _put_away(engine, tree))
                except (CraftError, OSError) as error:
                    said.append(f"Kept {tree.path}: {error}")
    await prune(engine, now)
    return list(filter(None, said))


async def reclaim(engine: Engine) -> None:
    """Take back worktrees whose owner a crash ended before it could return them."""
    for tree in engine.ledger.workspaces.list("leased"):
        change = engine.ledger.changes.get(tree.owner)
        owned = tree.pinned or _in_use(engine, tree) or (change and change.workspace == tree.id)
        if tree.kind == "worktree" and not owned:
            await engine.pool.retire(tree)


def _in_use(engine: Engine, tree: Workspace) -> bool:
    run = engine.ledger.runs.get(tree.owner or "")
    return bool(run and run.open)


async def _put_away(engine: Engine, tree: Workspace) -> str:
    if not tree.owner:
        return await engine.pool.retire(tree)
    change = engine.ledger.changes.get(tree.owner)
    if not change or change.state != "waiting":
        return tree.pinned and f"Kept {tree.path}: {tree.pinned}"
    await engine.desk.gather(change)
    await engine.pool.remove(tree)
    return f"Removed {tree.path}. Its work is on the branch {change.branch}"


async def _expire_undo(engine: Engine, now: float) -> None:
    ledger = engine.ledger
    for action in ledger.actions.list():
        if now - action.at > UNDO_FOR:
            for change in engine.desk.changes_of(action):
                if tree := ledger.workspaces.get(change.workspace):
                    await engine.pool.remove(tree)
                    await engine.pool.delete_branch(change.repo, change.branch)
                await checkout_git(action.repo).ask("update-ref", "-d", kept_ref(change.id))
            ledger.actions.delete(action.id)
