"""The ledger's format. Its version is the number of migrations; a released one is never edited."""


def _records(*names: str) -> str:
    return "".join(
        f"CREATE TABLE {name} (key BLOB PRIMARY KEY, shelf TEXT NOT NULL, body BLOB NOT NULL);"
        f"CREATE INDEX {name}_by_shelf ON {name} (shelf);"
        for name in names
    )


MIGRATIONS = (
    """
    CREATE TABLE runs (
        seq INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        repo TEXT NOT NULL,
        task TEXT NOT NULL,
        slot REAL,
        status TEXT NOT NULL,
        body BLOB NOT NULL
    );
    CREATE UNIQUE INDEX one_run_per_slot ON runs (repo, task, slot) WHERE slot IS NOT NULL;
    CREATE INDEX runs_by_task ON runs (repo, task, seq);
    CREATE INDEX open_runs ON runs (seq) WHERE status IN ('queued', 'running', 'waiting');

    CREATE TABLE spend (
        at REAL NOT NULL,
        run TEXT NOT NULL,
        repo TEXT NOT NULL,
        task TEXT NOT NULL,
        payer TEXT,
        input INTEGER NOT NULL,
        output INTEGER NOT NULL,
        cache_write INTEGER NOT NULL,
        cache_read INTEGER NOT NULL,
        cost REAL NOT NULL
    );
    CREATE INDEX spend_by_time ON spend (at);
    CREATE INDEX spend_by_payer ON spend (payer) WHERE payer IS NOT NULL;
    -- It holds every column that is summed, so that totals by task need no sorting and no rows.
    CREATE INDEX spend_by_task ON spend (repo, task, at, input, output, cache_write, cache_read, cost);
    """
    + _records("repos", "versions", "approvals", "cursors", "pauses", "memos", "notices")
    + _records("notifications", "streaks")
    + _records("workspaces", "threads", "changes", "actions", "intents", "processes")
    + _records("campaigns", "goals", "sidecars", "messages", "holds"),
    _records("exports", "members", "posts", "marks", "receipts", "bookmarks", "pulls"),
)
