"""The user's config and secrets, as their files stand now."""

import logging
import os
import re
from collections.abc import Iterable, Mapping
from itertools import product
from pathlib import Path

from craftd.config.secrets import read_secrets
from craftd.config.user import load_settings
from craftd.core.errors import CraftError
from craftd.core.settings import Settings
from craftd.core.signal import Signal
from craftd.store.output import SHORTEST_SECRET, Redactor
from craftd.system.files import signature

log = logging.getLogger(__name__)

_SECRET = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)


class Profile:
    """A broken file stops the daemon from starting. Once it runs, the last good values stay in force."""

    def __init__(self, config: Path) -> None:
        self._config = config
        self._files = (config / "config.toml", config / "secrets")
        self._seen = self._signatures()
        self._error = ""
        self.changed = Signal[[]]()
        self._read()

    @property
    def settings(self) -> Settings:
        self._refresh()
        return self._settings

    @property
    def secrets(self) -> dict[str, str]:
        self._refresh()
        return self._secrets

    def redactor(self, passed: Iterable[str] = ()) -> Redactor:
        """Hides the stored secrets, and what looks like one among the variables that a run may be given."""
        variables = [item for agent in self.settings.agents.values() for item in agent.env.items()]
        for name, given, value in (item.partition("=") for item in passed):
            variables.append((name, value if given else os.environ.get(name, "")))
        likely = [value for name, value in variables if _SECRET.search(name)]
        return Redactor([*self._secrets.values(), *likely])

    def require_fit_for_agents(self, env: Mapping[str, str]) -> None:
        """No connection's secret may be in it, under any name or within any value."""
        for connection, table in self.settings.connections.items():
            for secret, name in product(table.secrets, env):
                value = self._secrets.get(secret, "").strip()
                if len(value) >= SHORTEST_SECRET and value in env[name]:
                    raise CraftError(
                        f"{name} holds a secret of the [{connection}] connection, which no agent gets.",
                        "Stop passing it, or give the agent a token of its own.",
                    )

    @property
    def problems(self) -> list[str]:
        self._refresh()
        return [self._error] if self._error else self._warnings

    def _refresh(self) -> None:
        if (now := self._signatures()) != self._seen:
            self._seen, self._error = now, ""
            try:
                self._read()
                self.changed.emit()
            except CraftError as error:
                self._error = str(error)
                log.error("%s", error)

    def _read(self) -> None:
        path = self._config / "config.toml"
        settings, problems = load_settings(path)
        said = [f"{path}:{problem.line}: {problem.message}" for problem in problems]
        if any(problem.severity == "error" for problem in problems):
            raise CraftError("\n".join(said))
        self._settings, self._secrets, self._warnings = settings, read_secrets(self._config), said

    def _signatures(self) -> list[str]:
        return [signature(file, follow=True) for file in self._files]
