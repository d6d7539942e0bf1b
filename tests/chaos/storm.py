"""One round: faults until enough has been killed, then calm, then judgement. `rounds.py` starts it."""

import contextlib
import json
import random
import shutil
import sys
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from craftd.core.errors import CraftError
from tests.chaos import checks, evidence, faults
from tests.chaos.user import REVIEWS, User
from tests.chaos.world import OWN_EDITS, PATIENCE, PERIODS, Meter, Violation, World

LASTING = {"full disks": faults.full_disk, "git locks": faults.git_locks, "moved repos": faults.moved_repo}
FAULTS = {"daemon": 10, "agent": 7, "full disks": 2, "git locks": 1, "moved repos": 1, "worktree": 1}
MOMENTS = {"at random": 3, "in a run": 4, "in review": 4}


class Storm:
    def __init__(self, world, seed):
        self.world, self.dice = world, random.Random(seed)
        self.user = User(world, random.Random(f"user {seed}"))
        self.figures = Counter()
        self.taken, self.saved = set(), set()  # edits that went with a worktree, and those of them on a ref
        self._hand = ThreadPoolExecutor(1)

    @property
    def kills(self):
        return sum(count for name, count in self.figures.items() if name.startswith("kills"))

    def rage(self, kills):
        """Each kind of fault comes at least once, however short the round."""
        spare_goes_at, deck = self.dice.randrange(kills), self.dice.sample([*FAULTS], len(FAULTS))
        while deck or self.kills < kills:
            self.user.keep_busy()
            fault, moment = (self.dice.choices([*it], it.values())[0] for it in (FAULTS, MOMENTS))
            if self.kills >= spare_goes_at and self.world.spare.exists():
                fault, moment = "spare", "in a run"
            elif deck:
                fault = deck.pop()
            self.strike(fault, "at random" if fault == "agent" else moment)

    def strike(self, fault, moment):
        world, dice = self.world, random.Random(self.dice.random())
        review = self._hand.submit(self.user.review, dice.choice(REVIEWS)) if moment == "in review" else None
        if moment == "at random":
            time.sleep(dice.uniform(0, 0.15 if fault == "agent" else 0.6))
        elif review:
            moment = moment if self._aim(dice, faults.IN_REVIEW, review.done, 5) else "at random"
        else:
            moment = moment if self._aim(dice, faults.IN_A_RUN, lambda: False, 1.5) else "at random"
        self._note(f"{fault} {moment}")
        if fault == "daemon":
            self._crash(dice, moment)
        elif fault == "agent":
            self.figures["kills of an agent or a command"] += faults.kill_an_agent(world, dice)
        elif fault == "worktree":
            self._take_a_worktree(dice)
        elif fault == "spare":
            faults.delete_the_spare_repo(world)
            self.figures["deleted repos"] += 1
        else:
            self._endure(fault, dice, moment)
        self._let_go()
        if review:
            review.result()
        if not world.up:
            self._recover()
        if review or fault in LASTING:
            self._judge_the_checkout(patient=fault in LASTING)

    def calm(self):
        """With no more faults and no restart, everything must come to its end."""
        world, since = self.world, time.time()
        self._note("calm")

        def unfinished():
            goals, campaigns = self.user.unfinished()
            with contextlib.suppress(CraftError):
                self.user.resume(goals, campaigns)
            late = [task for task in PERIODS if not self._has_served(task, since)]
            return [f"this did not finish: {it}" for it in (*goals, *campaigns, *late)]

        self._await_none(unfinished, 0.3)
        world.call("task.pause")
        self._await_none(
            lambda: [f"this did not end: {it}" for it in world.call("daemon.status")["runs"]], 0.1
        )
        self._await_none(lambda: list(checks.no_process_is_left(world.others())), 0.1)
        account = evidence.Account(world)
        (world.witness / "account.json").write_text(json.dumps(vars(account), indent=1))
        world.stop()
        self._judge_the_checkout(patient=False)
        taken = self.taken | {file.name for file in world.disk.glob("taken/*/edit-*")}
        _require(evidence.judge_the_history(world, account, since, self.user.discarded, taken - self.saved))
        self.figures.update(
            {
                "slots": sum(it.count for task in PERIODS for it in account.records(task)),
                "shell commands": len(world.seen("starts")),
                "edits": len(world.seen("edits")),
                "model replies": len(world.model.served),
                "goals": len(account.goals),
                "campaigns": len(account.campaigns),
                "reviews answered": self.user.done.total(),
            }
        )

    def _has_served(self, task, since):
        runs = self.world.call("run.list", task=task, limit=30)
        good = (it for it in runs if it["status"] == "succeeded")
        return any(evidence.instant(it["lastScheduledAt"]) > since for it in good)

    def _aim(self, dice, patterns, missed, seconds):
        """Whether a git call of the daemon's now stands still, just before or after its work."""
        witness, deadline = self.world.witness, time.monotonic() + seconds
        aim = f"{dice.choice(('before', 'after'))} {dice.choice(patterns)}"
        (witness / "aim.new").write_text(f"{aim}\n")
        (witness / "aim.new").rename(witness / "aim")
        while (witness / "aim").exists() and not missed() and time.monotonic() < deadline:
            time.sleep(0.005)
        (witness / "aim").unlink(missing_ok=True)
        if hit := (witness / "hit").exists():
            self._note(f"holding {aim}")
        return hit

    def _let_go(self):
        (self.world.witness / "hit").unlink(missing_ok=True)

    def _crash(self, dice, moment):
        world = self.world
        self._kill(moment)
        if dice.random() < 0.7:  # or else the git that was held is a slow one, and outlives its daemon
            self._let_go()
        while dice.random() < 0.25:
            self._let_go()
            world.launch()
            held = self._aim(dice, ["*"], lambda: world.answers(0), PATIENCE)
            self._kill("in recovery" if held else "just after recovery")
            self._let_go()
        self._recover()

    def _kill(self, moment):
        if not self.world.up:
            raise Violation("the daemon died by itself")
        self.world.kill()
        self.figures[f"kills of the daemon {moment}"] += 1
        self._note("killed")

    def _recover(self):
        if not self.world.start():
            raise Violation("the daemon did not start:\n" + "\n".join(self.world.seen("log")[-30:]))
        _require(checks.no_process_is_left(self.world.processes(self.world.elders).values()))

    def _endure(self, fault, dice, moment):
        self.figures[fault] += 1
        with LASTING[fault](self.world, dice):
            if dice.random() < 0.3:
                self._kill(moment)
                self._let_go()
                self.world.start()  # on a full disk it may refuse
            self._let_go()
            time.sleep(dice.uniform(0.1, 1.0))
        self._note("mended")

    def _take_a_worktree(self, dice):
        shop = self.world.shop
        self.saved |= evidence.edits_on(shop, *evidence.refs(shop)) - self.taken
        self.taken |= faults.take_a_worktree(self.world, dice)
        self.figures["moved or deleted worktrees"] += 1

    def _judge_the_checkout(self, *, patient):
        """An apply that a lasting fault held up gets time to finish once that is mended."""
        world, user = self.world, self.user
        if patient:
            self._await_none(lambda: evidence.judge_the_checkout(world, user.unstaged), 0.1)
        _require(evidence.judge_the_checkout(world, user.unstaged))
        if user.unstaged and (paths := evidence.dirty_paths(world) - OWN_EDITS.keys()):
            user.commit_unstaged(paths)
        user.unstaged = None

    def _await_none(self, problems, pause):
        deadline = time.monotonic() + PATIENCE
        while (found := problems()) and time.monotonic() < deadline:
            time.sleep(pause)
        _require(found)

    def _note(self, text):
        with (self.world.witness / "log").open("a") as log:
            print(f"{time.strftime('%F %T')},{time.time() % 1 * 1000:03.0f} HARNESS {text}", file=log)


def _require(problems):
    if found := list(problems):
        raise Violation("\n".join(found))


def main(folder, seed, kills):
    (folder / "witness").mkdir()
    with Meter(folder / "witness") as model:
        storm, violation = Storm(World(folder, model), seed), ""
        try:
            storm.rage(kills)
            storm.calm()
        except Exception as error:
            violation = str(error) if isinstance(error, Violation) else traceback.format_exc()
            storm.world.kill()
            with contextlib.suppress(shutil.Error):  # sockets cannot be copied
                shutil.copytree(storm.world.disk, folder / "kept", symlinks=True)
    (folder / "result.json").write_text(json.dumps({"figures": storm.figures, "violation": violation}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
