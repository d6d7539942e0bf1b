"""What craftd adds to an agent's own time."""

import itertools
import random
import statistics
import time

import tomli_w

from tests.bench.subjects import daemon
from tests.bench.witness import Bell, Listener, in_turns, new_folder, quietly
from tests.support.basics import commit, git, until
from tests.support.daemon import task

STEP_SECONDS = (2, 8)


def first_request():
    """Claude Code through craftd, in a reused worktree and the sandbox; and alone, in the checkout."""
    with Listener() as model, daemon() as craftd:
        commit(craftd.repo, {f"src/{n // 50}/{n}.py": f"value = {n}\n" for n in range(5000)})
        time.sleep(1)  # git rereads every file that is as new as its index
        git(craftd.repo, "status")
        agent = craftd.claude(model)
        craftd.save("ask", task("Go."))

        def through_craftd():
            start = time.time()
            run = craftd.begin("ask")
            took = model.hear() - start
            assert craftd.outcome(run["id"])["status"] == "succeeded"
            craftd.await_quiet()
            return took

        def alone():
            start = time.time()
            with quietly([*agent["command"], "-p", "Go."], agent["env"], cwd=craftd.repo):
                return model.hear() - start

        through_craftd()
        time.sleep(1)
        return in_turns(through_craftd, alone, times=11)


def between_turns():
    """The agent is a script that edits a file, and verify is `false`."""
    bell = Bell()
    with daemon() as craftd:
        craftd.agent(f"echo turn >> progress; {bell.command}")
        craftd.cli(
            "goal", "set", "Keep going.", "--verify", "false", "--allow", bell.path, "--max-turns", "12"
        )
        rings = [bell.hear() for _ in range(12)]
    return 1000 * statistics.median(b - a for a, b in itertools.pairwise(rings))


def campaign_excess(slots=4):
    """From the first step's start to the last one's end, against the longest chain or the work over slots."""
    marks = new_folder() / "marks"

    def sample(seed):
        rng, ends, steps = random.Random(seed), [], []
        marks.write_text("")
        for n in range(40):
            seconds, needs = rng.uniform(*STEP_SECONDS), rng.sample(range(n), min(n, rng.randint(0, 3)))
            ends.append(seconds + max((ends[it] for it in needs), default=0))
            work = f"echo >> {marks}; sleep {seconds:.2f}; echo > s{n}"
            steps.append(
                {"id": f"s{n}", "run": work, "needs": [f"s{it}" for it in needs], "minutes": seconds / 60}
            )
        plan, options = tomli_w.dumps({"step": steps}), {"allow": [str(marks)]}
        id = craftd.call("campaign.new", plan=plan, options=options, cwd=str(craftd.repo))["id"]
        craftd.call("campaign.approve", id=id)
        until(marks.read_text)
        start = time.time()
        while len(marks.read_text()) < 40:  # asking the daemon all along would slow it
            time.sleep(0.1)
        while craftd.call("campaign.show", id=id)["counts"] != {"done": 40}:
            time.sleep(0.1)
        bound = max(*ends, 60 * sum(step["minutes"] for step in steps) / slots)
        return 100 * ((time.time() - start) / bound - 1)

    with daemon() as craftd:
        craftd.configure(max_commands=slots)
        return statistics.median(map(sample, range(3)))
