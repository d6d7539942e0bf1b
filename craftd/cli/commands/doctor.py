import sys
from typing import TYPE_CHECKING

import click

from craftd.cli import output
from craftd.cli.parts import Json, command, refuse_agents
from craftd.cli.terminal import write
from craftd.core.text import counted
from craftd.system.paths import Paths

if TYPE_CHECKING:
    from craftd.service.health.check import Check

COLOURS = {"ok": "green", "note": "yellow", "problem": "red"}


@command("craftd doctor", "craftd doctor --json")
@click.option("--yes", "-y", is_flag=True, help="Store a key that an agent lacks and this shell has.")
def main(yes: bool) -> None:
    """Check what the daemon needs, and say how to fix what is wrong."""
    from craftd.cli.examining import examine, offer_keys

    refuse_agents()
    paths, for_people = Paths.find(), not output.wants_json()
    checks = examine(paths)
    if for_people:
        _show(checks)
    if (yes or (for_people and sys.stdin.isatty())) and offer_keys(paths, checks, yes=yes):
        before, checks = checks, examine(paths)
        if for_people:
            _show([it for it in checks if it.name in {old.name for old in before if old.secrets}])
    problems = sum(check.status == "problem" for check in checks)
    verdict = f"{counted(problems, 'problem')}." if problems else "No problems."
    output.answer({"ok": not problems, "checks": list(map(_view, checks))}, verdict)
    if problems:
        raise SystemExit(1)


def _view(check: "Check") -> Json:
    return {"name": check.name, "status": check.status, "detail": check.detail, "fix": check.fix or None}


def _show(checks: "list[Check]") -> None:
    width = max(len(check.name) for check in checks) + 2
    for check in checks:
        text = check.detail + (f"\nFix: {check.fix}" if check.fix else "")
        status = (check.status.ljust(9), {"fg": COLOURS[check.status]})
        write(status, check.name.ljust(width), text.replace("\n", "\n" + " " * (9 + width)))
    write()
