"""The job's steps. Whatever comes from an event reaches craftd in a file, and never a shell."""

import shlex
from collections.abc import Sequence
from typing import Any

import tomli_w
from msgspec import to_builtins

from craftd.agents.driver import Driver
from craftd.core.settings import BUILT_IN, Agent
from craftd.core.task import Task

Step = dict[str, Any]

TOKEN = "GITHUB_TOKEN"
KEPT = "work"  # in the job's temp folder: patches of what was not delivered
LONGEST_RUN = 345  # minutes. A job gets 360, and the rest is for keeping its work.

# The checkout leaves no credential in .git, which the agent can read.
CHECKOUT = {
    "uses": "actions/checkout@v5",
    "with": {
        "ref": "${{ github.event.repository.default_branch }}",
        "fetch-depth": 0,
        "persist-credentials": False,
    },
}
SANDBOX = {
    "name": "Prepare the sandbox",
    "if": "runner.environment == 'github-hosted' && runner.os == 'Linux'",
    "run": """\
sudo apt-get -qq update
sudo apt-get -qq install bubblewrap
# Ubuntu 24.04 denies bubblewrap its user namespace.
sudo sysctl --ignore -w kernel.apparmor_restrict_unprivileged_userns=0
""",
}
UPLOAD = {
    "uses": "actions/upload-artifact@v6",
    "if": "always()",
    "with": {"name": KEPT, "path": "${{ runner.temp }}/" + KEPT, "if-no-files-found": "ignore"},
}


def install(source: str, drivers: Sequence[Driver]) -> Step:
    """All of it goes into the job's temp folder, so a self-hosted runner is left as it was."""
    lines = [
        'python3 -m venv "$RUNNER_TEMP/venv"',
        f'"$RUNNER_TEMP/venv/bin/pip" install --quiet {shlex.quote(source)}',
        'mkdir -p "$RUNNER_TEMP/tools/bin"',
        'ln -s "$RUNNER_TEMP/venv/bin/craftd" "$RUNNER_TEMP/tools/bin/craftd"',
        'echo "$RUNNER_TEMP/tools/bin" >> "$GITHUB_PATH"',
        *dict.fromkeys(
            f'NPM_CONFIG_PREFIX="$RUNNER_TEMP/tools" {it.install}' for it in drivers if it.install
        ),
    ]
    return {"name": "Install craftd", "run": _script(lines)}


def configure(agents: Sequence[Agent], secrets: Sequence[str]) -> Step:
    """Secrets go to craftd's own file, which the sandbox hides. The step that runs the agent has none."""
    tables = {it.name: _table(it) for it in agents if it != BUILT_IN.get(it.name)}
    config = {"agent": [it.name for it in agents], "agents": tables}
    env = {"CRAFTD_CONFIG": tomli_w.dumps({key: value for key, value in config.items() if value})}
    env |= {TOKEN: "${{ github.token }}"} | {name: "${{ secrets." + name + " }}" for name in secrets}
    lines = [
        'export CRAFTD_HOME="$RUNNER_TEMP/craftd"',
        'echo "CRAFTD_HOME=$CRAFTD_HOME" >> "$GITHUB_ENV"',
        'mkdir -p "$CRAFTD_HOME"',
        """printf '%s\\n[github]\\napi_url = "%s"\\n' "$CRAFTD_CONFIG" "$GITHUB_API_URL" \\""",
        '  > "$CRAFTD_HOME/config.toml"',
        f"names=({' '.join([TOKEN, *secrets])})",
        'for name in "${names[@]}"; do',
        '  if [ -n "${!name}" ]; then printenv "$name" | craftd secret set "$name"; fi',
        "done",
    ]
    return {"name": "Configure craftd", "env": env, "run": _script(lines)}


def run(task: Task, folder: str) -> Step:
    lines = [
        "# What the agent prints is no command to the runner.",
        """echo "::stop-commands::$(od -An -N16 -tx1 /dev/urandom | tr -d ' \\n')\"""",
        "# With exec, a cancelled job's signal reaches craftd, which saves the work.",
        'exec craftd run --standalone --github-actions --yes -- "$CRAFT_EXPORTED"',
    ]
    env = {"CRAFT_EXPORTED": task.name}
    step = {"name": "Run the task", "timeout-minutes": LONGEST_RUN, "env": env, "run": _script(lines)}
    return step | ({"working-directory": folder} if folder != "." else {})


def _table(agent: Agent) -> dict[str, Any]:
    """Without its `env`, whose values may be keys."""
    return {key: value for key, value in to_builtins(agent).items() if value and key not in ("name", "env")}


def _script(lines: Sequence[str]) -> str:
    return "\n".join(lines) + "\n"
