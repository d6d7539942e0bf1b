"""Look the ledger's files over before a daemon writes to them. What is damaged is kept."""

import shutil
import sqlite3
import struct
import time
from contextlib import closing, suppress
from pathlib import Path

from craftd.store.database import cannot_open

# From SQLite's file format: of a write-ahead log's header, and of the header of each of its frames.
_HEADER = struct.Struct(">I4xI4x8s8x")  # magic number, page size, salt
_FRAME = struct.Struct(">4xI8s8x")  # nonzero where a commit ends, salt
_MAGIC = (0x377F0682, 0x377F0683)
_PAGE_SIZES = [2**power for power in range(9, 17)]


def inspect(ledger: Path) -> str:
    """Raise if the ledger is damaged. If only its latest writes are lost, return what to tell the user."""
    wal = ledger.with_name(f"{ledger.name}-wal")
    logged = wal.exists() and wal.stat().st_size > 0
    if not ledger.exists():
        # Replayed into a new ledger, it would ruin both.
        return f"The ledger {ledger} was gone. {_keep(wal, move=True)}" if logged else ""
    try:
        if not ledger.stat().st_size:  # SQLite would take it for a new one, and delete its log
            raise sqlite3.DatabaseError("the file is empty")
        if logged or not _is_sealed(ledger):
            _check(ledger)
        return _replay(ledger, wal) if logged else ""
    except sqlite3.DatabaseError as error:
        raise cannot_open(ledger, error) from error


def seal(ledger: Path) -> None:
    """Check a ledger that has just been closed, so that the next start need not read all of its history."""
    with suppress(sqlite3.DatabaseError, OSError):  # unsealed, it is checked then
        stamp = _stamp(ledger)
        _check(ledger)
        ledger.with_suffix(".checked").write_bytes(stamp)


def _is_sealed(ledger: Path) -> bool:
    checked = ledger.with_suffix(".checked")
    return checked.exists() and checked.read_bytes() == _stamp(ledger)


def _stamp(ledger: Path) -> bytes:
    status = ledger.stat()
    return b"%d %d %d" % (status.st_ino, status.st_size, status.st_ctime_ns)


def _check(ledger: Path) -> None:
    with closing(sqlite3.connect(f"{ledger.as_uri()}?mode=ro", uri=True)) as connection:
        (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        raise sqlite3.DatabaseError(f"it is damaged ({verdict.splitlines()[-1]})")


def _replay(ledger: Path, wal: Path) -> str:
    """SQLite stops at the first bad frame without a word, and then writes over those that follow."""
    committed = _committed_frames(wal.read_bytes())
    with closing(sqlite3.connect(ledger)) as connection:
        _, accepted, _ = connection.execute("PRAGMA wal_checkpoint").fetchone()
        if committed is not None and committed <= accepted:
            return ""
        return (
            "The ledger's latest writes were damaged, perhaps by a power cut, so some runs and their spend "
            f"may be missing. {_keep(wal, move=False)}"
        )


def _committed_frames(wal: bytes) -> int | None:
    """How many frames the log claims, checksums aside. None if its header is not one."""
    magic, page, salt = _HEADER.unpack_from(wal.ljust(_HEADER.size, b"\0"))
    if magic not in _MAGIC or page not in _PAGE_SIZES:
        return None
    size = _FRAME.size + page
    frames = (_FRAME.unpack_from(wal, start) for start in range(_HEADER.size, len(wal) - size + 1, size))
    return max((n for n, (ends, its) in enumerate(frames, 1) if ends and its == salt), default=0)


def _keep(wal: Path, *, move: bool) -> str:
    kept = wal.with_name(f"{wal.name}.{time.strftime('%Y%m%d-%H%M%S')}.kept")
    (shutil.move if move else shutil.copy)(wal, kept)
    return f"Its write-ahead log is kept as {kept}."
