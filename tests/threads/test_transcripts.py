"""A transcript is read from its end, in blocks."""

import json

import pytest

from craftd.core import prompt
from craftd.store import transcripts
from craftd.store.transcripts import Transcript


@pytest.mark.parametrize("block", [7, 300, 64_000])
def test_reading_backwards_gives_what_reading_it_all_would(tmp_path, monkeypatch, block):
    monkeypatch.setattr(transcripts, "BLOCK", block)
    kinds = ("prompted", *["said", "called"] * 22)
    entries = [
        {"at": 100 * run + n, "run": f"r{run}", "type": kind, "text": f"é{run} {n} r1\n" * (n % 9 + 1)}
        for run in range(4)
        for n, kind in enumerate(kinds)
    ]
    header, transcript = {"type": "thread", "format": 1}, Transcript(tmp_path, "one")
    assert transcript.latest(5) == transcript.gist("r0") == []
    transcript.path.parent.mkdir()
    lines = [json.dumps(it, ensure_ascii=False) for it in (header, *entries)]
    transcript.path.write_text("\n".join([*lines[:50], '{"at": 1, "cut sh', *lines[50:], '{"at']))

    assert transcript.latest(3) == entries[-3:]
    assert transcript.latest(1000) == [header, *entries]
    for run in range(5):
        own = [it for it in entries if it["run"] == f"r{run}"]
        assert transcript.of_run(f"r{run}", 100 * run, 1000) == own
        assert transcript.of_run(f"r{run}", 100 * run, 2) == own[-2:]
    for run in ("r3", "r4"):
        assert prompt.recap(transcript.gist(run), run, "Go on.") == prompt.recap(entries, run, "Go on.")
