"""Gather `doctor`'s findings: the daemon's own where there is one, and those about the daemon itself."""

import asyncio
import sys

import msgspec
from msgspec import structs

from craftd import __version__
from craftd.agents.claude.login import TOKEN
from craftd.cli import keys
from craftd.cli.parts import Json
from craftd.client import Client, NotRunning
from craftd.config.secrets import read_secrets, write_secrets
from craftd.core.errors import CraftError
from craftd.service.base import Service
from craftd.service.health.check import Check, failed
from craftd.service.health.survey import RESTART, survey_alone
from craftd.service.here import service_for
from craftd.system.paths import Paths

PATIENCE = 60.0  # seconds for one answer; the daemon's own checks all give up sooner


def examine(paths: Paths) -> list[Check]:
    pid = None
    try:
        daemon, pid, found = _ask_the_daemon(paths)
    except CraftError as error:
        detail = f"{error.message} The rest is what this shell finds, which may differ."
        daemon, found = Check("daemon", "problem", detail, error.remedy), asyncio.run(survey_alone(paths))
    return [daemon, *_check_service(service_for(paths), pid), *map(_with_keys_at_hand, found)]


def offer_keys(paths: Paths, checks: list[Check], *, yes: bool) -> bool:
    """Say whether any was stored."""
    given: dict[str, str] = {}
    for check in checks:
        if check.secrets and not given.keys() & check.secrets:
            given |= _offer(check, yes=yes)
    if given:
        paths.create()
        write_secrets(paths.config, read_secrets(paths.config) | given)
    return bool(given)


def _offer(check: Check, *, yes: bool) -> dict[str, str]:
    given = keys.from_environment(check.secrets, f"Store that in a private file, for {check.name}?", yes=yes)
    if not given and _is_keychain(check) and not yes:
        return keys.pasted_token("Paste it here to store it")
    return given


def _ask_the_daemon(paths: Paths) -> tuple[Check, int, list[Check]]:
    try:
        with Client(paths.socket, PATIENCE) as client:
            status = client.call("daemon.status")
            if client.outdated:
                raise CraftError(
                    f"The daemon is {status['version']}, older than this {__version__}.", RESTART
                )
            found = [*msgspec.convert(client.call("doctor.check"), list[Check]), *_lost_notifications(status)]
    except NotRunning as error:
        raise CraftError(error.message, "craftd start") from None
    except TimeoutError:
        raise CraftError("The daemon does not answer.", f"See {paths.daemon_log}, then: {RESTART}") from None
    return Check("daemon", "ok", f"{status['version']}, process {status['pid']}"), status["pid"], found


def _lost_notifications(status: Json) -> list[Check]:
    fix = "Mend that, then read what you missed with `craftd inbox --clear`."
    return [
        Check("notifications", "problem", f"{it['channel']} refused {it['failed']:,}: {it['error']}", fix)
        for it in status["notifications"]
        if it["failed"]
    ]


def _check_service(service: Service, pid: int | None) -> list[Check]:
    install = "craftd service install"
    if not service.installed:
        return [Check("service", "note", "not installed, so craftd will not start at login", install)]
    try:
        state = service.state()
    except CraftError as error:
        return [failed("service", error)]
    if not state.enabled:
        found = Check("service", "problem", "disabled, so craftd will not start at login", install)
    elif pid and state.pid != pid:
        found = Check("service", "problem", "the daemon was started by hand, so nothing restarts it", install)
    else:
        found = Check("service", "ok", f"{service.system} starts craftd at login")
    if linger := service.linger_command():
        return [found, Check("logout", "note", "lingering is off, so logging out stops craftd", linger)]
    return [found]


def _with_keys_at_hand(check: Check) -> Check:
    if names := keys.in_environment(check.secrets):
        fix = "\n".join(f"printenv {name} | craftd secret set {name}" for name in names)
        return structs.replace(check, detail=f"{check.detail}. Its key is only in this shell", fix=fix)
    if _is_keychain(check):
        fix = f"Run `claude setup-token`, then `craftd secret set {TOKEN}`."
        return structs.replace(check, detail=f"{check.detail}. {keys.KEYCHAIN}", fix=fix)
    return check


def _is_keychain(check: Check) -> bool:
    return sys.platform == "darwin" and TOKEN in check.secrets
