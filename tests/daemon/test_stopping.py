"""Nothing in the background outlives the ledger."""

import asyncio

import pytest

from craftd import wiring
from craftd.engine.job import Engine
from craftd.store.database import LedgerError
from craftd.system.paths import Paths


def test_a_task_that_no_part_ends_has_the_ledger_to_its_last_step(tmp_path, monkeypatch):
    monkeypatch.setattr(wiring, "use_pidfds", lambda: None)  # it would change this whole process
    ledgers, strays, read = [], [], []

    async def stray():
        try:
            await asyncio.Event().wait()
        finally:
            read.append(ledgers[0].runs.open())

    async def serve(stack):
        (paths := Paths.under(tmp_path)).create()
        ledgers.append(wiring.assemble(stack, Engine.open(paths)).engine.ledger)
        strays.append(asyncio.create_task(stray()))
        await asyncio.sleep(0)

    wiring.run_loop(serve)

    assert read == [[]]
    with pytest.raises(LedgerError, match="closed"):
        ledgers[0].runs.open()
