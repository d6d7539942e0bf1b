"""A goal from set to finish, and each way in which it stops."""

import time
import tomllib
from pathlib import Path

import pytest
import tomli_w

from tests.support.basics import git, until, write
from tests.support.daemon import task

DONE = "craftd tool complete --evidence 'I ran it'"
STEP = "echo $n >> progress"


def held_until(flag):
    return f"until test -e {flag}; do sleep 0.02; done"


@pytest.fixture
def repo(craftd):
    return craftd.project()


def test_a_false_claim_keeps_the_goal_going_and_a_true_one_completes_it(craftd, goal, repo):
    goal.agent(DONE, f"echo text > out.md; {DONE}; echo Wrote out.md.")

    shown = goal.finish("--verify", "cat out.md")

    assert (shown["status"], shown["verification"], shown["turns"]) == ("complete", "passed", 2)
    assert "The check failed before you began." in goal.prompt(1)
    assert all(text in goal.prompt(2) for text in ("not accepted", "out.md: No such file", "49 turns left"))
    assert all(text in shown["report"] for text in ("Wrote out.md.", "I ran it", "`cat out.md`"))
    assert [item["kind"] for item in craftd.inbox()] in (["change"], ["change", "result"])
    assert shown.keys() >= {
        "thread",
        "objective",
        "reason",
        "tokenBudget",
        "timeUsedSeconds",
        "branch",
        "sidecar",
    }
    craftd.cli("goal", "show", "work", "--wait")
    craftd.cli("apply", "work")
    assert git(repo, "log", "-1", "--format=%s") == "Make it work."


def test_the_limits_are_printed_at_the_start(craftd, goal, repo):
    goal.agent("true")

    assert "2M tokens and 50 turns" in craftd.cli("goal", "set", "Do it.")


@pytest.mark.parametrize("options", [["--max-turns=3"], ["--max-turns", "3"]])
def test_max_turns_is_kept_and_resume_names_what_raises_it(craftd, goal, repo, options):
    goal.agent(STEP)

    assert (goal.finish(*options)["status"], goal.turns()) == ("budgetLimited", 3)
    assert craftd.json("goal", "pause", "work")["status"] == "budgetLimited"
    assert "--max-turns" in craftd.cli("goal", "resume", "work", code=1)
    assert "4 turns" in craftd.cli("goal", "resume", "work", "--max-turns", "4")
    assert (goal.reaches("budgetLimited")["turns"], len(craftd.inbox("alert"))) == (4, 1)


@pytest.mark.parametrize(
    "option", ["--max-turns=abc", "--max-turns=-1", "--budget=0", "--target=1", "--score=x"]
)
def test_a_limit_that_is_not_understood_starts_nothing(craftd, repo, option):
    craftd.cli("goal", "set", "Do it.", option, code=2)

    assert craftd.json("goal", "list") == craftd.json("thread", "list") == []


@pytest.mark.parametrize(
    "options", [["--verify", "no-such-program"], ["--verify", "true", "--setup", "false"]]
)
def test_a_check_that_cannot_run_blocks_before_any_turn(goal, repo, options):
    goal.agent("true")

    assert (goal.finish(*options)["status"], goal.turns()) == ("blocked", 0)


@pytest.mark.parametrize(
    ("turns", "count"),
    [
        (["echo Still thinking, round $n."], 3),
        (["echo a > f", "echo b > f", "echo a > f", "echo b > f", "echo a > f", "echo b > f"], 5),
        (["exit 1"], 3),
        (["craftd tool wait --command true"], 4),
        (['craftd tool note "Finding $n"'], 11),
        (["craftd tool note 'The same finding'"], 4),
    ],
    ids=["idle", "circling", "failing", "waiting for nothing", "only notes", "one note"],
)
def test_no_progress_blocks_with_one_notice(craftd, goal, repo, turns, count):
    goal.agent(*turns, sandbox=False)

    shown = goal.finish("--verify", "false")

    assert (shown["status"], shown["reason"].startswith("stalled"), goal.turns()) == ("blocked", True, count)
    assert [item["count"] for item in craftd.inbox() if item["kind"] != "change"] == [1]


def test_slow_progress_is_never_stopped(goal, repo):
    goal.agent(f"test $((n % 3)) != 0 || {STEP}; test $n != 12 || {DONE}", sandbox=False)

    assert (goal.finish("--verify", "grep -q 12 progress")["status"], goal.turns()) == ("complete", 12)


def test_an_agent_that_gives_up_blocks_and_dependent_work_does_not_start(craftd, goal):
    goal.agent("craftd tool blocked 'The API is gone'")
    keys = {"goal": "true", "thread": "work", "allow": goal.log}
    craftd.project(job=task("Do it.", **keys), next=task(run="true", on="task:job"))

    craftd.run("job")

    assert "The API is gone" in craftd.cli("goal", "show", "work", "--wait", code=1)
    assert "waiting for you" in craftd.cli("goal", "list")
    assert craftd.run("job")["reason"] == "its goal is still blocked"
    assert craftd.runs("next") == []


def test_a_task_starts_a_goal_and_its_follower_waits_for_the_goal(craftd, goal):
    goal.agent(STEP, f"{STEP}; {DONE}")
    keys = {"goal": "true", "verify": "grep -q 2 progress", "allow": goal.log, "on": "event:go"}
    craftd.project(work=task("Handle {{ event.id }}.", **keys), next=task(run="true", on="task:work"))

    craftd.call("daemon.emit", name="go", data={"id": "A7"})
    craftd.await_runs("next")

    shown = goal.show()
    assert (shown["objective"], shown["status"], shown["tokenBudget"]) == (
        "Handle A7.",
        "complete",
        2_000_000,
    )
    assert len(craftd.runs("next")) == 1


@pytest.mark.parametrize(
    ("turns", "options", "verdict", "ending"),
    [
        ([f"touch f; {DONE}"], [], "true", ("complete", "judged")),
        ([f"touch f; {DONE}"], [], "false", ("blocked", None)),
        (["touch f"], ["--verify", "test -e f"], "true", ("complete", "passed")),
        (["touch f"], ["--verify", "test -e f"], "false", ("blocked", "passed")),
        ([f"touch f; {DONE}"], ["--verify", "false"], "true", ("blocked", "failed")),
        ([f"touch f; {DONE}"], [], "maybe", ("blocked", None)),
    ],
)
def test_a_judge_decides_only_what_no_check_can(goal, repo, turns, options, verdict, ending):
    goal.agent(*turns, judge=f'{{"ok": {verdict}, "reason": "Half of it is missing."}}')

    shown = goal.finish(*options)

    assert (shown["status"], shown["verification"]) == ending
    assert git(repo, "diff", "--name-only", "HEAD", shown["branch"]) == "f"
    if verdict == "false" and not options:
        assert "Half of it is missing." in goal.prompt(2)


def test_changed_tests_are_sent_back_once_and_then_block_until_allowed(craftd, goal):
    craftd.project({"tests/check.sh": "false\n"})
    goal.agent(f"echo true > tests/check.sh; {STEP}; {DONE}")

    shown = goal.finish("--verify", "sh tests/check.sh")

    assert (shown["status"], shown["verification"], goal.turns()) == ("blocked", "testsChanged", 2)
    assert "tests/check.sh" in goal.prompt(2)
    craftd.cli("goal", "resume", "work", "--tests", "editable")
    assert goal.reaches("complete")["verification"] == "passed"


def test_in_a_plain_folder_a_test_weakened_earlier_is_still_caught(craftd, goal, tmp_path):
    write(folder := tmp_path / "plain", {"check.sh": "false\n"})
    craftd.add(folder)
    goal.agent("echo true > check.sh", DONE)

    assert goal.finish("--verify", "sh check.sh")["verification"] == "testsChanged"


def test_pause_lets_the_turn_finish_and_holds_across_a_restart(craftd, goal, repo):
    goal.agent(f"{held_until(goal.log / '.go')}; {STEP}", f"{STEP}; {DONE}")
    goal.set("--verify", "true")
    until(goal.turns)

    assert "will finish" in craftd.cli("goal", "pause", "work")
    (goal.log / ".go").touch()
    shown = goal.reaches("paused")
    craftd.restart()

    assert (git(repo, "show", f"{shown['branch']}:progress"), len(craftd.runs())) == ("1", 1)
    craftd.cli("goal", "resume", "work")
    assert goal.reaches("complete")["turns"] == 2


@pytest.mark.parametrize("verb", ["end", "clear"])
def test_ending_stops_the_turn_and_keeps_the_work(craftd, goal, repo, verb):
    goal.agent(f"{STEP}; touch {goal.log}/.began; sleep 100")
    goal.set()
    until((goal.log / ".began").exists)

    craftd.cli("goal", verb, "work")

    assert [(it["kind"], it["verification"]) for it in craftd.inbox()] == [("change", None)]
    assert [it["status"] for it in craftd.json("goal", "list")] == (["ended"] if verb == "end" else [])
    assert [run["status"] for run in craftd.runs()] == ["cancelled"]


def test_with_auto_continue_off_only_people_and_bound_tasks_add_turns(craftd, goal):
    goal.agent(STEP, STEP, STEP, f"{STEP}; {DONE}")
    craftd.project(nudge=task("Look at CI.", thread="work", allow=goal.log))
    goal.set("--no-auto", "--verify", "grep -q 4 progress")
    assert goal.reaches("waiting")["reason"] == "auto-continue is off"

    craftd.run("nudge")
    craftd.cli("goal", "resume", "work")
    until(lambda: goal.show()["turns"] == 3)
    craftd.cli("thread", "send", "work", "Finish up.")

    assert all(text in goal.prompt(2) for text in ("Make it work.", "Look at CI."))
    assert (goal.show()["status"], goal.show()["turns"]) == ("complete", 4)


def test_a_wait_for_a_time_spends_nothing_across_a_restart(craftd, goal, repo):
    goal.agent("craftd tool wait --for 5s", f"date +%s > woke; {DONE}")
    start = time.time()
    goal.set("--verify", "true")
    assert goal.reaches("waiting")["waitingFor"] == "outside"

    craftd.restart()
    shown = goal.reaches("complete")

    assert (int(git(repo, "show", f"{shown['branch']}:woke")) >= int(start) + 5, goal.turns()) == (True, 2)


def test_a_wait_for_an_event_passes_its_data_on(craftd, goal, repo):
    goal.agent("craftd tool wait --event deployed", DONE)
    goal.set("--verify", "true")
    goal.reaches("waiting")

    craftd.call("daemon.emit", name="deployed", data={"version": "1.4"})

    goal.reaches("complete")
    assert "1.4" in goal.prompt(2)


def test_a_wait_for_a_command_polls_it_in_the_sandbox(craftd, goal, repo):
    goal.agent(f"craftd tool wait --command 'test -e {goal.log}/.up && ! test -e {repo}/README.md'", DONE)
    goal.set("--verify", "true")
    until(lambda: any(run["count"] > 1 for run in craftd.runs(status="skipped")))
    assert goal.turns() == 1

    (goal.log / ".up").touch()

    assert goal.reaches("complete")["turns"] == 2


def test_a_question_shows_as_waiting_for_the_user(craftd, goal, repo):
    goal.agent("craftd tool ask 'Which API?'", DONE)
    goal.set("--verify", "true")

    until(lambda: goal.show()["waitingFor"] == "user")
    craftd.cli("answer", "v2")

    assert goal.reaches("complete")["turns"] == 1


def test_each_prompt_carries_the_goal_for_an_agent_that_forgets_at_a_bounded_size(goal, repo):
    notes = 'craftd tool note "Note $n $(seq 300 | xargs)"; craftd tool note --plan "Plan $n"'
    goal.agent(f"{STEP}; {notes}; craftd tool note --anchor app.py:$n; seq 2000", sandbox=False)

    goal.finish("--verify", "seq 9000; false", "--max-turns", "12")

    assert all(
        it in goal.prompt(12)
        for it in ("Make it work.", "seq 9000", "Note 11", "Plan 11", "app.py:11", "9000")
    )
    assert len(goal.prompt(12)) < 25_000


def test_two_goals_in_one_repo_keep_apart(craftd, repo):
    craftd.agent(f'echo "$prompt" | grep -o "goal: .*" | sort -u > said; {DONE}')

    threads = [
        craftd.json("goal", "set", word, "--verify", "cat said")["thread"] for word in ("Alpha", "Beta")
    ]

    for thread, word in zip(threads, ("Alpha", "Beta"), strict=True):
        shown = craftd.json("goal", "show", thread, "--wait")
        assert (shown["turns"], git(repo, "show", f"{shown['branch']}:said")) == (1, f"goal: {word}")


def edit(path, text=None, **fields):
    Path(path).write_text(tomli_w.dumps(tomllib.loads(text or Path(path).read_text()) | fields))


def test_a_stale_hand_edit_merges_and_cannot_rewind_or_complete(craftd, goal, repo):
    goal.agent(f'{STEP}; craftd tool note "From turn $n"')
    sidecar = goal.set("--no-auto", "--verify", "false")["sidecar"]
    goal.reaches("waiting")
    stale = Path(sidecar).read_text()
    craftd.cli("thread", "send", "work", "Again.")

    edit(
        sidecar,
        stale,
        objective="A new aim.",
        status="complete",
        token_budget="3M",
        notes=["Mine"],
        usage={"turns": 0},
    )

    until(lambda: goal.show()["objective"] == "A new aim.")
    shown = goal.show()
    assert (shown["turns"], shown["tokenBudget"], shown["notes"]) == (2, 3_000_000, ["Mine", "From turn 2"])
    written = tomllib.loads(Path(sidecar).read_text())
    assert (written["status"], written["usage"]["turns"]) == ("active", 2)
    edit(sidecar, status="paused")
    goal.reaches("paused")
    edit(sidecar, status="active")
    until(lambda: goal.show()["turns"] == 3)
    assert "A new aim." in goal.prompt(3)
    craftd.stop()
    edit(sidecar, status="ended")
    craftd.start()
    assert goal.show()["status"] == "ended"


@pytest.mark.parametrize("text", ["objective = [", 'objective = "x"\nstatus = "active"\nmax_turns = -1\n'])
def test_a_broken_sidecar_pauses_the_goal_and_is_never_overwritten(craftd, goal, repo, text):
    goal.agent("craftd tool wait --for 1h")
    sidecar = Path(goal.set()["sidecar"])
    goal.reaches("waiting")

    sidecar.write_text(text)

    assert str(sidecar) in goal.reaches("paused")["reason"]
    assert "cannot be read" in craftd.cli("goal", "resume", "work", code=1)
    craftd.restart()
    assert sidecar.read_text() == text
    sidecar.unlink()
    assert craftd.json("goal", "resume", "work")["status"] == "waiting"
