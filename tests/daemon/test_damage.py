"""What is damaged is reported and kept."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from craftd.core.state import Pause
from craftd.core.task import TaskId
from craftd.store import damage
from craftd.store.database import LedgerError
from craftd.store.ledger import Ledger
from tests.support.daemon import task

PAGE = 4096


@pytest.fixture
def crashed(tmp_path):
    """A ledger as a killed daemon leaves it: 200 pauses in the file, and 20 more in its write-ahead log."""
    (folder := tmp_path / "crashed").mkdir()
    with closing(Ledger(tmp_path / "craftd.db")) as ledger:
        for number in range(220):
            ledger.pauses.put(Pause(TaskId("repo", str(number)), "x" * 100))
            ledger.query("PRAGMA wal_checkpoint(TRUNCATE)") if number == 199 else None
        for name in ("craftd.db", "craftd.db-wal"):
            shutil.copy(tmp_path / name, folder)
    return folder / "craftd.db", folder / "craftd.db-wal"


def zero(file, start, size):
    with file.open("r+b") as opened:
        opened.seek(start)
        opened.write(bytes(size))


def pauses(database):
    with closing(Ledger(database)) as ledger:
        return len(ledger.pauses.list())


@pytest.mark.parametrize("cut", [0, 100], ids=["whole", "last write torn"])
def test_a_crash_is_not_damage(crashed, cut):
    database, wal = crashed
    wal.write_bytes(wal.read_bytes()[: -cut or None])

    assert damage.inspect(database) == ""
    assert pauses(database) == (219 if cut else 220)


@pytest.mark.parametrize("harm", ["emptied", "truncated", "a zeroed page"])
def test_a_damaged_ledger_and_its_log_are_left_as_they_are(crashed, harm):
    database, wal = crashed
    if harm == "a zeroed page":
        zero(database, 3 * PAGE, PAGE)
    else:
        database.write_bytes(database.read_bytes()[: 0 if harm == "emptied" else 5 * PAGE])
    before = database.read_bytes(), wal.read_bytes()

    with pytest.raises(LedgerError, match=f"{database} cannot be opened"):
        damage.inspect(database)

    assert (database.read_bytes(), wal.read_bytes()) == before


@pytest.mark.parametrize("start", [0, 10 * PAGE], ids=["header", "middle"])
def test_a_damaged_log_is_kept_and_the_ledger_goes_on_from_before_it(crashed, start):
    database, wal = crashed
    zero(wal, start, PAGE)
    before = wal.read_bytes()

    said = damage.inspect(database)

    [kept] = wal.parent.glob("*.kept")
    assert (str(kept) in said, kept.read_bytes()) == (True, before)
    assert 200 <= pauses(database) < 220


def test_a_ledger_that_only_cannot_be_written_is_not_called_damaged(tmp_path):
    (tmp_path / "craftd.db").mkdir()
    (tmp_path / "craftd.db/file").touch()

    with pytest.raises(LedgerError) as refusal:
        damage.inspect(tmp_path / "craftd.db")

    assert "has room" in refusal.value.remedy


def test_a_log_whose_ledger_was_moved_aside_is_kept_out_of_the_new_one_and_reported(craftd, crashed):
    shutil.copy(crashed[1], craftd.home)

    [alert] = craftd.inbox("alert")

    [kept] = craftd.home.glob("*.kept")
    assert (str(kept) in alert["summary"], kept.read_bytes()) == (True, crashed[1].read_bytes())
    assert pauses(craftd.home / "craftd.db") == 0


def test_a_damaged_record_is_named_and_kept_and_other_work_goes_on(craftd):
    craftd.project(old=task(run="true"), other=task(run="true"))
    run = craftd.run("old")
    with closing(sqlite3.connect(craftd.home / "craftd.db", isolation_level=None)) as connection:
        connection.execute("UPDATE runs SET body = x'7b22ff'")

        assert "has a damaged run record" in craftd.cli("show", run["id"], code=1)
        assert craftd.run("other")["status"] == "succeeded"
        assert connection.execute("SELECT body FROM runs WHERE id = ?", [run["id"]]).fetchall() == [
            (b'{"\xff',)
        ]


def test_a_sidecar_zeroed_while_the_daemon_was_down_pauses_its_goal_and_is_kept(craftd):
    craftd.project()
    craftd.call("task.pause")
    sidecar = Path(craftd.call("goal.set", objective="Work.", thread="it", cwd=str(craftd.repo))["sidecar"])
    craftd.kill()
    sidecar.write_bytes(bytes(300))

    craftd.start()

    assert craftd.call("goal.show", thread="it")["status"] == "paused"
    assert str(sidecar) in craftd.inbox("alert")[0]["summary"]
    craftd.call("goal.clear", thread="it")
    assert [it.read_bytes() for it in sidecar.parent.glob("*.old.toml")] == [bytes(300)]


def test_a_clean_stop_spares_the_next_start_its_check_until_the_file_changes(craftd, monkeypatch):
    craftd.start()
    craftd.stop()
    database = craftd.home / "craftd.db"
    with monkeypatch.context() as patched:
        patched.delattr(sqlite3, "connect")
        assert damage.inspect(database) == ""
    with database.open("r+b") as file:
        file.seek(PAGE)
        file.write(b"\xff" * PAGE)
    for _ in range(2):
        with pytest.raises(LedgerError, match=r"damaged|malformed"):
            damage.inspect(database)
        damage.seal(database)
