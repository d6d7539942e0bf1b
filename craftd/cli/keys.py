"""Keys that an agent lacks and the user has. They are passed on only if the user says so."""

import os
import sys
from collections.abc import Iterable

from craftd.agents.claude.login import TOKEN
from craftd.cli import output
from craftd.cli.asking import agrees, ask_unseen

KEYCHAIN = "On a Mac, Claude Code keeps its login in the Keychain, which the sandbox hides."
SETTINGS = ("_URL", "_PROJECT", "_LOCATION")  # of a provider's variables, those that are no key by themselves


def from_environment(names: Iterable[str], question: str, *, yes: bool) -> dict[str, str]:
    """A key goes together with the address that it is meant for."""
    if not (present := in_environment(names)):
        return {}
    output.say(f"Your environment has {' and '.join(present)}, which craftd does not pass on by itself.")
    return present if agrees(question, yes=yes) else {}


def in_environment(names: Iterable[str]) -> dict[str, str]:
    present = {name: os.environ[name] for name in names if os.environ.get(name)}
    return {} if all(name.endswith(SETTINGS) for name in present) else present


def why_claude_has_no_login() -> str:
    return KEYCHAIN if sys.platform == "darwin" else "Claude Code is not logged in."


def pasted_token(prompt: str) -> dict[str, str]:
    output.say(f"{why_claude_has_no_login()}\nRun `claude setup-token` in another terminal to get a token.")
    token = ask_unseen(f"{prompt}, or press Enter to skip")
    return {TOKEN: token} if token else {}
