from craftd.cli import output
from craftd.cli.parts import Json, command, daemon
from craftd.cli.runs import run_table, spend
from craftd.client import NotRunning
from craftd.core.text import counted
from craftd.core.units import format_tokens


@command("craftd status")
def main() -> None:
    """Say whether the daemon runs, and what it is doing."""
    try:
        status = daemon().call("daemon.status")
    except NotRunning as error:
        output.answer({"running": False}, str(error))
        raise SystemExit(1) from None
    if output.printed_json(status):
        return
    invalid = f", {status['invalid']} invalid (see `craftd tasks`)" if status["invalid"] else ""
    until = f", resuming {output.relative(status['pausedUntil'])}" if status["pausedUntil"] else ""
    output.fields(
        [
            ("Daemon", f"running as process {status['pid']}, started {output.relative(status['startedAt'])}"),
            ("Tasks", f"{counted(status['tasks'], 'task')} in {counted(status['repos'], 'repo')}{invalid}"),
            ("Paused", f"all triggers{until}" if status["paused"] else None),
            ("Next slot", output.relative(status["next"])),
            ("Inbox", counted(status["inbox"], "item") if status["inbox"] else "empty"),
            ("Today", f"{spend(status['today'])}; the limit is {format_tokens(status['dailyBudget'])}"),
            (
                "Agents",
                "\n".join(
                    f"{it['name']} waits for its {it['why']}; next try {output.relative(it['until'])}"
                    for it in status["agents"]
                ),
            ),
            ("Notifications", "\n".join(line for it in status["notifications"] for line in _deliveries(it))),
            ("Connections", "\n".join(map(_connection, status["connections"]))),
            ("Out of reach", "\n".join(f"{it['task']}: {it['reason']}" for it in status["unheard"])),
            ("Listening", ", ".join(status["probes"])),
            ("Config", "\n".join(status["problems"])),
        ]
    )
    if status["runs"]:
        output.say()
        run_table(status["runs"])


def _connection(it: Json) -> str:
    return f"{it['name']} is {it['state']}" + (f": {it['detail']}" if it["detail"] else "")


def _deliveries(it: Json) -> list[str]:
    why = f": {it['reason']}" if it["reason"] else ""
    pending = [f"{it['channel']}: {it['pending']:,} pending{why}"] if it["pending"] else []
    failed = f"{it['channel']}: delivery failed for {it['failed']:,}: {it['error']}"
    return [*pending, failed] if it["failed"] else pending
