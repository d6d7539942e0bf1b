"""The last step: the user's own agent fixes the sample's bug, if there is one and they agree."""

import asyncio
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from craftd.agents.registry import Found, find_agents
from craftd.cli import output
from craftd.cli.asking import agrees
from craftd.cli.demo import tour
from craftd.cli.demo.keys import secrets_for
from craftd.cli.demo.sample import AGENT_TASK
from craftd.cli.demo.stage import Stage
from craftd.cli.parts import Json
from craftd.config.secrets import read_secrets, write_secrets
from craftd.config.user import load_settings
from craftd.core.errors import CraftError
from craftd.core.settings import Settings
from craftd.system import sandbox
from craftd.system.paths import Paths


def fix_the_bug(stage: Stage, *, yes: bool) -> Json:
    tour.heading("5. An agent fixes a bug")
    output.say(f"split() loses cents, so a test fails. `{AGENT_TASK}` hands that to a coding agent.")
    config = Paths.find().config
    try:
        found = _agreed_agent(_settings(config), yes=yes)
        secrets = secrets_for(found, read_secrets(config), yes=yes)
    except CraftError as obstacle:
        output.say(f"\nSkipped: {obstacle.message}", fg="yellow")
        output.say(obstacle.remedy)
        return {"name": None, "run": None, "skipped": str(obstacle)}
    if found.agent.driver in ("command", "acp"):
        output.say("Not every such agent can run the sample's hooks, so this goes without them.")
        (stage.repo / ".craft" / "hooks.json").unlink()
        stage.call("repo.list")  # returns once that has taken effect
    with _lent(stage, config, secrets):
        run = tour.run_and_review(stage, AGENT_TASK)
    output.say("\nThe bug is fixed. craftd ran the tests itself before it called the change verified.")
    return {"name": found.agent.name, "run": run, "skipped": None}


def _settings(config: Path) -> Settings:
    settings, problems = load_settings(config / "config.toml")
    for it in problems:
        if it.severity == "error":
            raise CraftError("Your config has an error.", f"{it.file}:{it.line}: {it.message}")
    return settings


def _agreed_agent(settings: Settings, *, yes: bool) -> Found:
    try:
        found = find_agents((), settings)[0]
    except CraftError as error:
        if settings.agent or settings.agents:
            raise  # its message spells out the whole PATH, which helps only someone who set an agent up
        remedy = f"craftd works with Claude Code, Codex, opencode and Gemini CLI. {error.remedy}"
        raise CraftError("No coding agent was found.", remedy) from None
    if settings.sandbox:
        asyncio.run(sandbox.require())
    where = "in a sandbox" if settings.sandbox else "with no sandbox, as your config says"
    output.say(f"\nFound {found.agent.name} ({found.command[0]}). It would work {where}.")
    if not agrees("Let it fix the bug? That spends tokens on your account.", yes=yes):
        raise CraftError("The agent was not started, and nothing was spent.", "`craftd demo --yes` agrees.")
    return found


@contextmanager
def _lent(stage: Stage, config: Path, secrets: dict[str, str]) -> Iterator[None]:
    """Give the scratch daemon the user's settings and keys. A kept folder holds neither."""
    try:
        if (config / "config.toml").exists():
            shutil.copyfile(config / "config.toml", stage.home / "config.toml")
        write_secrets(stage.home, secrets)
        yield
    finally:
        for name in ("config.toml", "secrets"):
            (stage.home / name).unlink(missing_ok=True)
