import asyncio

import pytest

from craftd.core.workspace import Workspace
from craftd.engine.worktrees.merge import Merge, unresolved
from tests.support.basics import commit, git, make_repo


@pytest.mark.parametrize(("ours", "is_enough"), [("start\ntheirs\nours\n", True), ("start\nours\n", False)])
def test_one_side_settles_a_conflict_only_if_it_holds_the_other(tmp_path, ours, is_enough):
    repo = make_repo(tmp_path, {"file": "start\n"})
    theirs = commit(repo, {"file": "start\ntheirs\n"})
    git(repo, "reset", "--hard", "HEAD^")
    merge = Merge(commit(repo, {"file": ours}), theirs, ["file"])
    place = Workspace(id="", repo=None, task="", kind="worktree", path=repo, sandboxed=False)

    assert (asyncio.run(unresolved(place, merge)) == "") == is_enough
