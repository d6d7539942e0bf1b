"""Find the runs and the spend that are past keeping."""

from collections.abc import Collection, Iterator

from craftd.store.database import encode
from craftd.store.ledger import Ledger

PAGE = 200


def runs_before(ledger: Ledger, instant: float) -> Iterator[str]:
    """Runs are stored as they are claimed, so the first young one ends the search."""
    created = "json_extract(CAST(body AS TEXT), '$.created')"
    sql, seq = f"SELECT seq, id, {created} FROM runs WHERE seq > ? ORDER BY seq LIMIT {PAGE}", 0
    while rows := ledger.query(sql, seq):
        for seq, run_id, at in rows:  # noqa: B007
            if at >= instant:
                return
            yield run_id


def runs_beyond(ledger: Ledger, count: int) -> Iterator[str]:
    """Each task's failures are counted apart, so that a flood of successes cannot push one out."""
    crowded = ledger.query("SELECT repo, task FROM runs GROUP BY 1, 2 HAVING COUNT(*) > ?", count)
    alike = "repo = ? AND task = ? AND (status IN ('failed', 'interrupted')) = ?"
    sql = f"SELECT id FROM runs WHERE {alike} ORDER BY seq DESC LIMIT -1 OFFSET ?"
    for task in crowded:
        for failed in (False, True):
            yield from (run_id for (run_id,) in reversed(ledger.query(sql, *task, failed, count)))


def drop_spend_before(ledger: Ledger, instant: float, but_for: Collection[str]) -> None:
    spared = "COALESCE(payer, '') NOT IN (SELECT value FROM json_each(?))"
    ledger.query(f"DELETE FROM spend WHERE at < ? AND {spared}", instant, encode(list(but_for)).decode())
