import click

from craftd.cli import output
from craftd.cli.parts import Json, command, daemon
from craftd.cli.pulls import pull_in_words
from craftd.core.text import first_line

NEXT_STEPS = {
    "change": "craftd diff|apply|discard RUN",
    "failure": "craftd logs RUN",
    "result": "craftd show RUN",
    "question": "craftd answer TEXT",
    "held": "craftd approve",
}


@command("craftd inbox", "craftd inbox --clear")
@click.option("--clear", is_flag=True, help="Then drop the failures, results and alerts.")
def main(clear: bool) -> None:
    """List what waits for you: changes, failures, results, held files."""
    items = daemon().call("daemon.inbox", clear=clear)
    if not items:
        return output.answer(items, "Nothing is waiting for you.")
    if output.printed_json(items):
        return None
    if runs := [item for item in items if item["run"]]:
        output.table(("run", "kind", "task", "when", "verify", "summary"), [_row(item) for item in runs])
    for item in items:
        if not item["run"]:
            output.say(f"{item['repo'] or 'craftd'}: {item['summary']}", fg="yellow")
        elif question := item.get("question"):
            options = [f"  {n}. {option}" for n, option in enumerate(question["options"], 1)]
            fallback = f"Default, {output.relative(question['deadline'])}: {question['default'] or 'no'}"
            output.say("\n".join([f"\n{item['run']} asks: {question['text']}", *options, fallback]))
    if steps := dict.fromkeys(NEXT_STEPS[item["kind"]] for item in items if item["kind"] in NEXT_STEPS):
        output.hint(f"\nNext: {', '.join(steps)}")
    return None


def _row(item: Json) -> tuple[str | None, ...]:
    verdict = (item["verification"] or "none") if item["kind"] == "change" else None
    task, when = f"{item['repo']}/{item['task']}", output.relative(item["at"])
    return item["run"], item["kind"], task, when, verdict, _summary(item)


def _summary(item: Json) -> str:
    text: str = item["summary"]
    if item["kind"] == "failure" and item["count"] > 1:
        return f"{item['count']} times: {text}"
    if item["kind"] != "change":
        return text
    text = text or item["title"]
    if item["status"] != "succeeded":
        text = f"{item['status']}: {first_line(item['error']) or text}"
    return f"[{pull_in_words(item['pull'])}] {text}" if item["pull"] else text
