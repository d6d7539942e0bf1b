import pytest

from tests.support.github import GitHub


@pytest.fixture
def github(tmp_path):
    with GitHub(tmp_path / "github") as server:
        yield server
