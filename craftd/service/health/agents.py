"""Is each agent there, and logged in? No model is asked, and none of an agent's files is changed."""

import asyncio
import os
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

from craftd.agents.registry import Found, find_agents, search_path
from craftd.core.errors import CraftError
from craftd.core.settings import BUILT_IN, Settings
from craftd.service.health.check import Check, Status
from craftd.service.health.programs import missing_interpreter, version_of
from craftd.system import sandbox


async def check_agents(
    settings: Settings,
    secrets: Mapping[str, str],
    wanted: Collection[tuple[str, ...]],
    refused: Collection[str],
    new_path: str,
) -> list[Check]:
    """`wanted` has each agent task's `agent`. An agent that nothing would use gets no more than a note."""
    installed = [name for name in BUILT_IN if _is_installed(name, settings)]
    default = settings.agent or installed[:1] or (["claude"] if () in wanted else [])
    used = {*default, *(name for names in wanted for name in names)}

    async def check(name: str) -> Check:
        status: Status = "problem" if name in used else "note"
        try:
            found = _runnable(name, settings, new_path)
        except CraftError as error:
            return Check(f"agent {name}", status, error.message, error.remedy)
        return _login(found, await _what(found), secrets, status, refused=name in refused)

    names = dict.fromkeys([*default, *sorted(used), *installed, *settings.agents])
    return await asyncio.gather(*map(check, names or ["claude"]))


def has_an_agent(settings: Settings) -> bool:
    return bool(settings.agents) or any(_is_installed(name, settings) for name in BUILT_IN)


def _is_installed(name: str, settings: Settings) -> bool:
    try:
        return bool(find_agents([name], settings))
    except CraftError:
        return False


def _runnable(name: str, settings: Settings, new_path: str) -> Found:
    elsewhere = f"If your shell finds it, give the daemon that PATH: {new_path}"
    try:
        [found] = find_agents([name], settings)
    except CraftError as error:
        if name not in BUILT_IN | settings.agents:
            raise
        raise CraftError(error.message, f"{error.remedy}\n{elsewhere}") from None
    path = search_path(found.agent)
    if found.command and (needed := missing_interpreter(found.command[0], path)):
        raise CraftError(
            f"{found.command[0]} needs {needed}, which is not on the PATH {path}",
            f"Install {needed}.\n{elsewhere}",
        )
    return found


async def _what(found: Found) -> str:
    if not found.command:
        return f"{found.agent.model} at its endpoint"
    program = found.command[0]
    if not found.driver.program or len(found.command) > 1:
        return program  # the user's own command might take `--version` for work to do
    with tempfile.TemporaryDirectory(prefix="craftd-") as scratch:
        # Some agents make their folders even for this. HOME stays, since version managers' shims need it.
        moved = dict.fromkeys(
            (*found.driver.variables, "XDG_CACHE_HOME", "XDG_STATE_HOME", "TMPDIR"), scratch
        )
        env = sandbox.environment(os.environ) | moved | {"PATH": search_path(found.agent)}
        return f"{await version_of(program, Path(scratch), env) or 'unknown version'} at {program}"


def _login(found: Found, what: str, secrets: Mapping[str, str], status: Status, *, refused: bool) -> Check:
    name, driver = f"agent {found.agent.name}", found.driver
    if refused:
        return Check(
            name, "problem", f"{what}; its login was refused", f"{driver.login} Then `craftd resume`."
        )
    if not driver.has_login:
        return Check(name, "ok", what)
    given = {it: secrets[it] for it in driver.credentials if it in secrets}
    try:
        if driver.has_login(found.env | found.agent.env | given):
            return Check(name, "ok", f"{what}; has a login")
    except (CraftError, OSError) as error:
        return Check(name, status, f"{what}; {error}", driver.login)
    return Check(name, status, f"{what}; no login that craftd can use", driver.login, driver.credentials)
