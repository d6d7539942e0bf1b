"""Runs and what they spent."""

import bisect
import os
from functools import partial

from msgspec import structs

from craftd.core.run import Run, Status, Usage
from craftd.core.signal import Signal
from craftd.core.task import TaskId
from craftd.store.database import Database, encode

_SUMS = "TOTAL(input), TOTAL(output), TOTAL(cache_write), TOTAL(cache_read), TOTAL(cost)"


def _usage(fresh: float, output: float, written: float, read: float, cost: float) -> Usage:
    return Usage(int(fresh), int(output), int(written), int(read), cost)


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._query = database.query
        self._decode = database.decoder(Run)
        self._owed: dict[str, Usage] = {}
        self.saved = Signal[[Run]]()
        self.account = database  # holds the spend. A standalone run's is the user's own ledger

    def new_id(self) -> str:
        while self.get(candidate := os.urandom(4).hex()):
            pass
        return candidate

    def put(self, run: Run) -> None:
        self._query(
            "INSERT INTO runs (id, repo, task, slot, status, body) VALUES (?, ?, ?, ?, ?, ?)"
            " ON CONFLICT (id) DO UPDATE SET status = excluded.status, body = excluded.body",
            *(run.id, run.repo, run.task, run.trigger.slot, run.status, encode(run)),
        )
        self._database.once_stored(lambda: self.saved.emit(run))

    def delete(self, run_id: str) -> None:
        self._query("DELETE FROM runs WHERE id = ?", run_id)

    def get(self, run_id: str) -> Run | None:
        return next(iter(self._select("WHERE id = ?", run_id)), None)

    def starting_with(self, prefix: str) -> list[Run]:
        return self._select("WHERE id >= ? AND id < ? LIMIT 5", prefix, f"{prefix}~")

    def has_slot(self, task: TaskId, slot: float) -> bool:
        return bool(self._query("SELECT 1 FROM runs WHERE repo = ? AND task = ? AND slot = ?", *task, slot))

    def open(self) -> list[Run]:
        """Oldest first."""
        return self._select("WHERE status IN ('queued', 'running', 'waiting') ORDER BY seq")

    def latest(self, limit: int, task: TaskId | None = None) -> list[Run]:
        if task:
            return self._select("WHERE repo = ? AND task = ? ORDER BY seq DESC LIMIT ?", *task, limit)
        return self._select("ORDER BY seq DESC LIMIT ?", limit)

    def last_with(self, task: TaskId, *statuses: Status) -> Run | None:
        where = f"WHERE repo = ? AND task = ? AND status IN ({', '.join('?' * len(statuses))})"
        return next(iter(self._select(f"{where} ORDER BY seq DESC LIMIT 1", *task, *statuses)), None)

    def tally_since(self, instant: float) -> dict[Status, int]:
        """A streak counts as its slots. Runs are stored as they are claimed, so bisection finds the first."""
        [(last,)] = self._query("SELECT COALESCE(MAX(seq), 0) FROM runs")
        onward = "WHERE seq >= ? ORDER BY seq LIMIT 1"
        first = bisect.bisect_left(
            range(last and last + 1), instant, key=lambda seq: self._select(onward, seq)[0].created
        )
        streak = "COALESCE(json_extract(CAST(body AS TEXT), '$.count'), 1)"
        slots = f"CASE WHEN status IN ('skipped', 'missed') THEN {streak} ELSE 1 END"
        return dict(self._query(f"SELECT status, SUM({slots}) FROM runs WHERE seq >= ? GROUP BY 1", first))

    def charge(self, run: Run, usage: Usage, now: float) -> None:
        """Spend that cannot be written now is written with the run's next charge, or by `settle`."""
        self._owed[run.id] = self._owed.get(run.id, Usage()) + usage
        self.settle(run, now)

    def settle(self, run: Run, now: float) -> None:
        if not (usage := self._owed.get(run.id)):
            return
        with self._database.transaction():
            self._database.unless_stored(partial(setattr, run, "usage", run.usage))
            self._database.once_stored(lambda: self._owed.pop(run.id))
            values = (
                now,
                run.id,
                run.repo,
                run.task,
                run.goal or (run.duty and run.duty.payer),
                *structs.astuple(usage),
            )
            run.usage += usage
            self.put(run)
            self.account.query("INSERT INTO spend VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", *values)

    def spent_since(self, instant: float) -> Usage:
        return self._spent("at >= ?", instant)

    def spent_between(self, start: float, end: float) -> Usage:
        return self._spent("at >= ? AND at < ?", start, end)

    def spend_by_task(self, since: float) -> list[tuple[TaskId, Usage]]:
        sql = f"SELECT repo, task, {_SUMS} FROM spend INDEXED BY spend_by_task WHERE at >= ? GROUP BY 1, 2"
        return [(TaskId(repo, task), _usage(*sums)) for repo, task, *sums in self.account.query(sql, since)]

    def spent_on(self, payer: str) -> Usage:
        return self._spent("payer = ?", payer)

    def spend_by_day(self, since: float) -> list[tuple[str, Usage]]:
        day = "date(at, 'unixepoch', 'localtime')"
        sql = f"SELECT {day}, {_SUMS} FROM spend WHERE at >= ? GROUP BY 1 ORDER BY 1"
        return [(day, _usage(*sums)) for day, *sums in self.account.query(sql, since)]

    def _spent(self, where: str, *values: object) -> Usage:
        return _usage(*self.account.query(f"SELECT {_SUMS} FROM spend WHERE {where}", *values)[0])

    def _select(self, clause: str, *values: object) -> list[Run]:
        return [self._decode(body) for (body,) in self._query(f"SELECT body FROM runs {clause}", *values)]
