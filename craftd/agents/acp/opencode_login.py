"""opencode's login file can also name a server to take settings from, so the sandbox gets a copy of it.

All runs share the copy, so that each sees a login that another has refreshed. Only tokens come back.
"""

import json
from pathlib import Path

from craftd.agents.driver import Json
from craftd.system.files import write_atomically

REAL, COPY = "auth.json", "craftd-auth.json"


def lend(data: Path) -> Path | None:
    """The copy, up to date. None if there is no login."""
    if not (data / REAL).is_file():
        (data / COPY).unlink(missing_ok=True)
        return None
    take_back(data)
    copy, content = data / COPY, (data / REAL).read_bytes()
    if not copy.exists() or copy.read_bytes() != content:
        copy.touch(0o600)
        copy.write_bytes(content)  # in place, since running sandboxes have it mounted
    return copy


def take_back(data: Path) -> None:
    real, copy = data / REAL, data / COPY
    if real.is_file() and copy.is_file() and copy.stat().st_mtime_ns >= real.stat().st_mtime_ns:
        logins, lent = _read(real), _read(copy)
        renewed = {name: _renewed(login, lent.get(name)) for name, login in logins.items()}
        if renewed != logins:
            write_atomically(real.resolve(), json.dumps(renewed, indent=2).encode())


def _renewed(login: object, lent: object) -> object:
    match login, lent:
        case (
            dict({"type": "oauth", "expires": int(old) | float(old)} as whole),
            {"access": str(access), "refresh": str(refresh), "expires": int(new) | float(new)},
        ) if new > old:
            return {**whole, "access": access, "refresh": refresh, "expires": new}
    return login


def _read(path: Path) -> Json:
    try:
        logins = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        return {}
    return logins if isinstance(logins, dict) else {}
