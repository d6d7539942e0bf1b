import pytest

from tests.chaos.rounds import play
from tests.support.basics import need
from tests.support.desktop import linux_only


@linux_only
@pytest.mark.timeout(900)
def test_a_short_round_breaks_no_invariant(tmp_path):
    need("bwrap")
    need("unshare")

    figures, violation = play(tmp_path, seed=1, kills=4)

    assert not violation, f"{violation}\nThe evidence is in {tmp_path}"
    assert all(figures[name] for name in ("full disks", "git locks", "moved repos", "edits", "campaigns"))
