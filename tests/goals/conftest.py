import pytest

from tests.support.basics import until

STOPPED = ("paused", "blocked", "budgetLimited", "complete", "ended")
CREDULOUS = """case "$prompt" in *'I ran it'*) echo '{"ok": true}';; *) echo '{"ok": false}';; esac"""


class Pursuit:
    """One goal on the thread `work`, whose agent is a script for each turn. The last script repeats."""

    def __init__(self, craftd, folder):
        self.craftd, self.log = craftd, folder / "turns"
        self.log.mkdir()
        self.held = f"until test -e {self.log}/.go; do sleep 0.02; done"  # a script that waits for `release`

    def release(self):
        (self.log / ".go").touch()

    def agent(self, *turns, judge=None, sandbox=True):
        """Unless it is given a verdict, the judge accepts the claim `I ran it` and nothing else."""
        verdict = f"echo '{judge}'" if judge else CREDULOUS
        cases = "\n".join(f"{n if n < len(turns) else '*'}) {script};;" for n, script in enumerate(turns, 1))
        self.craftd.agent(
            f"""\
case "$CRAFT_INSTRUCTIONS" in *judging*) touch by-judge 2>/dev/null; {verdict}; exit;; esac
n=$(($(ls {self.log} | wc -l) + 1)); echo "$prompt" > {self.log}/$n
case $n in
{cases}
esac""",
            sandbox=sandbox,
        )

    def set(self, *options, objective="Make it work."):
        arguments = ("set", objective, "--thread", "work", "--allow", self.log, *options)
        return self.craftd.json("goal", *arguments)

    def show(self):
        return self.craftd.call("goal.show", thread="work")

    def reaches(self, *statuses):
        until(lambda: (goal := self.show())["status"] in statuses and not goal["run"], 120)
        return self.show()

    def finish(self, *options):
        self.set(*options)
        return self.reaches(*STOPPED)

    def turns(self):
        return len(list(self.log.glob("[0-9]*")))

    def prompt(self, turn):
        return (self.log / str(turn)).read_text()


@pytest.fixture
def goal(craftd, tmp_path):
    return Pursuit(craftd, tmp_path)
