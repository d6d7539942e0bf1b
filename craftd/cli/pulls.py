"""Pull requests, for people."""

from craftd.cli import output
from craftd.cli.parts import Json
from craftd.core.errors import CraftError
from craftd.core.text import counted, listed


def pull_in_words(pull: Json) -> str:
    state, parts = pull["checkState"], [f"#{pull['number']} {pull['state']}"] if pull["number"] else []
    if pull["delivery"]:
        parts.append("delivery failed" if pull["delivery"] == "stuck" else "on its way to GitHub")
    if pull["state"] == "open":
        names = listed([it["name"] for it in pull["checks"] if it["state"] == state], 5)
        parts += ["checks passed" if state == "passed" else f"checks {state}: {names}"] if state else []
        parts += [f"changes requested by {listed(who)}"] if (who := pull["changesRequestedBy"]) else []
        parts += [counted(pull["newComments"], "new comment")] if pull["newComments"] else []
    return "; ".join(parts)


def describe_pull(pull: Json | None) -> str | None:
    return (pull and "\n".join(filter(None, [pull_in_words(pull), pull["url"], pull["error"]]))) or None


def tell_delivery(pull: Json) -> None:
    """Exit 1 unless the work has reached GitHub."""
    if pull["delivery"]:
        then = "craftd keeps trying, and `craftd pr list` shows how it stands."
        why = pull["error"] or "It has not reached GitHub yet."
        raise CraftError(why, then if pull["delivery"] == "pending" else "")
    output.answer(pull, f"Pull request #{pull['number']} is {pull['state']}: {pull['url']}")
