"""The SQLite file: opening it safely, transactions, and tables of typed records."""

import copy
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from craftd.core.errors import CraftError
from craftd.store.schema import MIGRATIONS

T = TypeVar("T")

RETRY = 2.0  # seconds before what the ledger refused is tried again

DAMAGED = "It was left as it is. Restore it from a backup, or move it aside to start with no history."

_ENCODER = msgspec.json.Encoder(enc_hook=str)


def encode(value: object) -> bytes:
    return _ENCODER.encode(value)


@lru_cache(1024)
def _revive(kind: type[Any], text: str) -> object:
    """Records repeat the same few paths, and parsing one takes longer than decoding all the rest."""
    return kind(text)


class LedgerError(CraftError):
    pass


def cannot_open(path: Path, error: sqlite3.DatabaseError) -> LedgerError:
    unharmed = isinstance(error, sqlite3.OperationalError)
    remedy = "Check that its disk has room, and that you may write to it." if unharmed else DAMAGED
    return LedgerError(f"The ledger {path} cannot be opened: {error}.", remedy)


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._after: list[Callable[[], object]] = []
        self._undo: list[Callable[[], object]] = []
        try:
            self._connection = _open(path)
        except sqlite3.DatabaseError as error:
            raise cannot_open(path, error) from error

    def decoder(self, kind: type[T]) -> Callable[[bytes], T]:
        decode = msgspec.json.Decoder(kind, dec_hook=_revive).decode

        def read(body: bytes) -> T:
            try:
                return decode(body)
            except (msgspec.DecodeError, UnicodeError, TypeError) as error:
                what = f"a damaged {kind.__name__.lower()} record: {error}"
                raise LedgerError(f"The ledger {self._path} has {what}.", DAMAGED) from error

        return read

    def query(self, sql: str, *values: object) -> list[Any]:
        try:
            return self._connection.execute(sql, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise LedgerError(f"The ledger {self._path} failed: {error}.") from error

    @contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator[None]:
        """All or nothing. Every commit outlives a crash; a durable one also outlives a power cut."""
        if self._connection.in_transaction:
            yield
            return
        if durable:
            self.query("PRAGMA synchronous = FULL")
        try:
            self.query("BEGIN IMMEDIATE")
            yield
            self.query("COMMIT")
            self._undo.clear()
        finally:
            committed, self._after = self._after, []
            while self._undo:
                self._undo.pop()()
            self._connection.rollback()
            if durable:
                self.query("PRAGMA synchronous = NORMAL")
        for callback in committed:
            callback()

    def once_stored(self, callback: Callable[[], object]) -> None:
        """Act on a write only when it can no longer be rolled back."""
        if self._connection.in_transaction:
            self._after.append(callback)
        else:
            callback()

    def unless_stored(self, callback: Callable[[], object]) -> None:
        """Take back a change in memory if the transaction under way is rolled back."""
        if self._connection.in_transaction:
            self._undo.append(callback)

    def guard(self, record: msgspec.Struct) -> None:
        """Roll a shared record back with the transaction, or a second try would count things twice."""
        for name, value in msgspec.structs.asdict(copy.deepcopy(record)).items():
            self.unless_stored(partial(setattr, record, name, value))

    def close(self) -> None:
        self._connection.close()


class Table(Generic[T]):
    """Records by key. `shelf` names the group that a record is listed with."""

    def __init__(
        self,
        database: Database,
        name: str,
        kind: type[T],
        key: Callable[[T], object],
        shelf: Callable[[T], str] = lambda _: "",
    ) -> None:
        self._query = database.query
        self._name = name
        self._decode = database.decoder(kind)
        self._key = key
        self._shelf = shelf

    def put(self, record: T) -> None:
        sql = f"INSERT OR REPLACE INTO {self._name} VALUES (?, ?, ?)"
        self._query(sql, encode(self._key(record)), self._shelf(record), encode(record))

    def get(self, key: object) -> T | None:
        rows = self._query(f"SELECT body FROM {self._name} WHERE key = ?", encode(key))
        return self._decode(rows[0][0]) if rows else None

    def delete(self, key: object) -> None:
        self._query(f"DELETE FROM {self._name} WHERE key = ?", encode(key))

    def list(self, shelf: str = "") -> list[T]:
        """In the order last written."""
        rows = self._query(f"SELECT body FROM {self._name} WHERE shelf = ? ORDER BY rowid", shelf)
        return [self._decode(body) for (body,) in rows]

    def starting_with(self, prefix: str) -> Sequence[T]:
        """For a table whose keys are text."""
        low = encode(prefix)[:-1]
        rows = self._query(f"SELECT body FROM {self._name} WHERE key >= ? AND key < ?", low, low + b"\xff")
        return [self._decode(body) for (body,) in rows]

    def latest(self, limit: int, shelf: str = "") -> Sequence[T]:
        sql = f"SELECT body FROM {self._name} WHERE shelf = ? ORDER BY rowid DESC LIMIT ?"
        return [self._decode(body) for (body,) in self._query(sql, shelf, limit)]

    def shelves(self) -> set[str]:
        return {shelf for (shelf,) in self._query(f"SELECT DISTINCT shelf FROM {self._name}")}

    def trim(self, limit: int, shelf: str = "") -> None:
        """Keep only the records last written."""
        edge = f"SELECT rowid FROM {self._name} WHERE shelf = ? ORDER BY rowid DESC LIMIT 1 OFFSET ?"
        self._query(f"DELETE FROM {self._name} WHERE shelf = ? AND rowid <= ({edge})", shelf, shelf, limit)

    def clear(self, shelf: str = "") -> None:
        self._query(f"DELETE FROM {self._name} WHERE shelf = ?", shelf)


def _open(path: Path) -> sqlite3.Connection:
    if not path.exists():
        # Made aside and moved in, so that an empty file can only mean damage.
        draft = path.with_suffix(".new")
        draft.unlink(missing_ok=True)
        draft.touch(0o600)
        with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
            _migrate(connection, path)
        draft.replace(path)
    if not path.stat().st_size:
        raise sqlite3.DatabaseError("the file is empty")
    connection = sqlite3.connect(path, isolation_level=None)
    _migrate(connection, path)
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
    return connection


def _migrate(connection: sqlite3.Connection, path: Path) -> None:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > len(MIGRATIONS):
        raise LedgerError(f"The ledger {path} was written by a newer craftd.", "Upgrade craftd to open it.")
    for number, script in enumerate(MIGRATIONS[version:], version + 1):
        connection.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT")
