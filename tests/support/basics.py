"""What nearly every test needs."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROGRAMS = ROOT / "tests" / "programs" / "node_modules" / ".bin"
PASSED_ON = ("PATH", "LANG", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "CI")


def isolated_environment(home):
    """Variables that lead to a scratch home, and to no bus, config or key of the machine's."""
    (home / ".gitconfig").write_text(
        "[user]\nname = Test User\nemail = user@example.com\n[init]\ndefaultBranch = main\n"
    )
    return {name: os.environ[name] for name in PASSED_ON if name in os.environ} | {
        "HOME": str(home),
        "GIT_CONFIG_NOSYSTEM": "1",
        "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={home}/no-bus",
    }


def need(program):
    """A system program's path, or skip."""
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def own(program):
    """A program from the suite's own install, never the machine's, or skip."""
    if not (PROGRAMS / program).exists():
        pytest.skip(f"{program} is not installed: run `make programs`")
    return PROGRAMS / program


def until(condition, timeout=30):
    """The condition's first true value."""
    start = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - start
        assert waited < timeout, f"still waiting for {condition}"
        time.sleep(min(0.01 + waited / 8, 0.15))  # asking costs the CPU that the answer is waiting for
    return value


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def git(folder, *args, check=True):
    done = subprocess.run(["git", "-C", folder, *args], capture_output=True, text=True)
    assert done.returncode == 0 or not check, done.stderr
    return done.stdout.rstrip("\n")


def commit(folder, files=None, message="Change things"):
    write(folder, files or {})
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", message)
    return git(folder, "rev-parse", "HEAD")


def make_repo(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q")
    commit(folder, files, "Start")
    return folder
