"""Pull requests, for people."""

from craftd.cli import output
from craftd.cli.parts import Json
from craftd.core.errors import CraftError
from craftd.core.wording import pull_in_words


def describe_pull(pull: Json | None) -> str | None:
    return (pull and "\n".join(filter(None, [pull_in_words(pull), pull["url"], pull["error"]]))) or None


def tell_delivery(pull: Json) -> None:
    """Exit 1 unless the work has reached GitHub."""
    if pull["delivery"]:
        then = "craftd keeps trying, and `craftd pr list` shows how it stands."
        why = pull["error"] or "It has not reached GitHub yet."
        raise CraftError(why, then if pull["delivery"] == "pending" else "")
    output.answer(pull, f"Pull request #{pull['number']} is {pull['state']}: {pull['url']}")
