"""A campaign is called verified only when all of it was done and checked."""

import pytest

from tests.support.basics import commit, git


def test_the_dependents_of_a_step_whose_run_was_cancelled_pause_it(craftd, rig):
    rig.begin(("a", "sleep 100"), ("b", "touch b", "a"), ("c", "touch c"), verify="true")
    run = rig.run_of("a")

    craftd.cli("cancel", run)

    shown = rig.stops()
    assert (shown["status"], shown["reason"]) == (
        "paused",
        "you cancelled a, which blocks b; 1 of 3 steps are done",
    )


def test_a_plan_adds_to_the_repos_check_and_cannot_replace_it(craftd, rig):
    commit(rig.repo, {".craft/config.toml": 'verify = "grep -q start shared # the repo\'s"\n'})
    craftd.cli("approve", "--yes")
    rig.begin(("a", "echo broken > shared"), verify="false; true")

    assert rig.stops()["verification"] == "failed"


def test_a_new_commit_of_the_users_does_not_clear_a_reviewers_finding(craftd, rig):
    rig.agent(review='{"ok": false, "reason": "Half is missing."}')
    rig.begin(("a", "touch a"), verify="true")
    assert rig.stops()["verification"] == "failed"
    commit(rig.repo, {"mine": ""})

    with pytest.raises(Exception, match="did not pass"):
        rig.do("merge")
    assert rig.do("merge", force=True)["status"] == "merged"


def test_a_review_without_a_verdict_is_no_pass(rig):
    rig.agent(review="Half of the spec is missing.")
    rig.begin(("a", "touch a"), verify="true")

    shown = rig.stops()

    assert (shown["status"], shown["verification"]) == ("paused", None)
    assert "Half of the spec" in shown["reason"]


def test_a_step_with_no_check_is_shown_as_unchecked_and_named_to_the_reviewer(craftd, rig):
    rig.begin(("bare", "echo Done."), {"id": "sure", "prompt": "do: touch a", "verify": "test -e a"})

    assert [it["unchecked"] for it in rig.stops()["steps"]] == [True, False]
    transcripts = "".join(it.read_text() for it in (craftd.home / "threads").glob("*.jsonl"))
    assert r"really done:\n- bare: do: echo Done.\n\n" in transcripts


def test_a_step_that_gives_up_blocks_its_dependents(rig):
    rig.begin(("a", "craftd tool blocked 'no login'"), ("b", "touch b", "a"))

    shown = rig.stops()

    assert rig.steps() == {"a": "failed", "b": "blocked"}
    assert "no login" in shown["steps"][0]["error"]


def test_a_clash_with_the_users_new_commit_stops_apply_and_merge_until_a_step_mends_it(craftd, rig):
    rig.begin(("a", "touch a"), verify="test ! -e a || test ! -e mine", evidence="true")
    change = rig.stops()["change"]
    commit(rig.repo, {"mine": ""})

    [left_out] = craftd.call("change.apply_all", cwd=str(rig.repo))["leftOut"]
    assert "on your HEAD, `test" in left_out["reason"]
    assert "campaign merge" in craftd.cli("apply", change, code=1)
    assert "does not pass" in craftd.cli("campaign", "merge", code=1)
    craftd.cli("campaign", "add", rig.id, "do: rm mine")
    assert rig.stops()["verification"] == "passed"
    assert craftd.json("apply")["files"] == ["a", "mine"]

    assert git(rig.repo, "show", "--name-status", "--no-renames", "--format=").split() == [
        "A",
        "a",
        "D",
        "mine",
    ]
    craftd.cli("undo")
    assert rig.do("show")["status"] == "review"


def test_nothing_is_spent_on_an_unknown_agent_a_quoted_snippet_or_a_needless_retry(craftd, rig):
    with pytest.raises(Exception, match="no agent nope"):
        rig.new({"id": "a", "prompt": "x", "agent": "nope"})
    rig.agent(planner=r"printf '```toml\n[project]\n```\n'")
    rig.begin(("a", "touch a"))
    rig.stops()
    before = len(craftd.runs())

    craftd.cli("campaign", "chat", rig.id, "What is in pyproject.toml?")

    assert "No step has failed" in craftd.cli("campaign", "retry", code=1)
    assert (rig.stops()["status"], len(craftd.runs())) == ("review", before + 1)


def test_retry_plans_again_after_the_planner_failed(craftd, rig):
    rig.agent(planner="exit 1")
    rig.from_spec("--detach")
    assert rig.stops()["status"] == "paused"
    rig.agent(planner=r"""printf '[[step]]\nid = "a"\nrun = "true"\n'""")

    rig.do("retry")

    assert rig.reaches("planned", "paused")["status"] == "planned"
