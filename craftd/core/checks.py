"""Which files decide what a verify command proves, rather than being the work that it judges."""

import json
import posixpath
import re
import shlex
from functools import lru_cache
from typing import Any

from craftd.core import toml

TESTS = (
    *("test/", "tests/", "__tests__/", "spec/", "testdata/", "__snapshots__/"),
    *("test_*.py", "*_test.*", "tests.py", "*.test.*", "*.spec.*", "*_spec.rb", "*Test.java", "*Test.kt"),
)
SETTINGS = (
    *(f"/{runner}{end}" for runner in ("pytest", "_pytest", "unittest") for end in (".py", "/")),  # stand-ins
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "tox.toml"),
    *("noxfile.py", "sitecustomize.py", "usercustomize.py", "*.pth", ".coveragerc"),
    *("jest.config.*", "jest.setup.*", "vitest.config.*", "vitest.workspace.*", ".mocharc*"),
    *("playwright.config.*", "karma.conf.*", ".rspec", "phpunit.xml*", "nextest.toml"),
)
# Folders that hold installed packages, or the output of a tool that itself knows what is stale.
DEPENDENCIES = (
    "node_modules",
    ".venv",
    "venv",
    ".tox",
    ".nox",
    ".yarn",
    "vendor",
    "Pods",
    "target",
    ".gradle",
)
MANIFESTS = ("pyproject.toml", "package.json", "setup.cfg")

_INTERPRETER = re.compile(r"(ba|z|da)?sh|python[\d.]*|node|deno|bun|tsx|ruby|perl|php|source")
_WRAPPERS = {"env", "exec", "time", "!", "uv", "poetry", "pdm", "npx", "run", "if", "then", "else", "do"}
_RUNNERS = {"make": ("Makefile", "makefile", "GNUmakefile"), "just": ("justfile", "Justfile")}


def scripts(command: str) -> set[str]:
    """The files that a command runs. Those that it only reads, as `grep x app.py` does, are left out."""
    return {path for path, runs in _paths(command) if runs}


def runs_file(command: str, path: str, *, executable: bool) -> bool:
    """Any mention of an executable file counts, since no list could hold every wrapper."""
    return any(named == path and (runs or executable) for named, runs in _paths(command))


@lru_cache(maxsize=64)
def _paths(command: str) -> tuple[tuple[str, bool], ...]:
    """Each word as a path, and whether it stands where a program or a script does."""
    found: list[tuple[str, bool]] = []
    folders, previous, runs = [""], "", True
    for word in _words(command):
        if previous in ("cd", "-C", "--directory", "--prefix"):
            folders.append(posixpath.join(folders[-1], word))
            found += [(posixpath.join(folders[-1], name), True) for name in _RUNNERS["make"]]
        if previous == "-c" and word != command:
            found += _paths(word)
        is_program = runs and not (word in _WRAPPERS or word.startswith("-") or "=" in word)
        is_script = is_program or word.startswith("./") or word.endswith((".sh", ".mk"))
        # `python -m pytest` would run a pytest.py placed in the folder.
        names = _module(word) if previous == "-m" else _RUNNERS.get(word, (word,))
        is_script = is_script or names != (word,)
        found += [(posixpath.join(folder, name), is_script) for folder in folders for name in names]
        if is_program or _INTERPRETER.fullmatch(posixpath.basename(word)):
            runs = bool(_INTERPRETER.fullmatch(posixpath.basename(word)))
        runs, previous = runs or (word != "" and set(word) <= set(";&|()")), word
    return tuple((posixpath.normpath(path), runs) for path, runs in found)


def _module(name: str) -> tuple[str, ...]:
    return tuple(name.replace(".", "/") + ending for ending in (".py", "/__init__.py", "/__main__.py"))


def _words(command: str) -> list[str]:
    lexer = shlex.shlex(command.replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:
        return command.split()


def with_base_settings(name: str, base: str, tip: str, command: str) -> str | None:
    """The tip's manifest with the base's test settings, or None where they already agree."""
    try:
        if name == "package.json":
            return _package_json(base, tip, command)
        return _pyproject(base, tip) if name == "pyproject.toml" else _setup_cfg(base, tip)
    except (ValueError, AttributeError, TypeError, RecursionError):
        return base  # one side does not parse, so its settings cannot be told apart


def _restore(base: dict[str, Any], tip: dict[str, Any], keys: list[str]) -> bool:
    differing = [key for key in keys if base.get(key) != tip.get(key)]
    for key in differing:
        tip.pop(key, None)
        if key in base:
            tip[key] = base[key]
    return bool(differing)


def _pyproject(base: str, tip: str) -> str | None:
    import tomli_w

    old, new = toml.loads(base), toml.loads(tip)
    changed = _restore(old.get("tool", {}), new.setdefault("tool", {}), ["pytest", "tox", "coverage"])
    return tomli_w.dumps(new) if changed else None


def _package_json(base: str, tip: str, command: str) -> str | None:
    old, new = json.loads(base or "{}"), json.loads(tip or "{}")
    before, after = old.get("scripts", {}), new.setdefault("scripts", {})
    named = [name for name in before | after if "test" in name or name in command.split()]
    changed = [_restore(before, after, named), _restore(old, new, ["jest", "mocha", "ava"])]
    return json.dumps(new, indent=2) if any(changed) else None


def _setup_cfg(base: str, tip: str) -> str | None:
    section = re.compile(r"^\[(?:tool:pytest|tox:|testenv|coverage:).*\n(?:(?!\[).*\n?)*", re.MULTILINE)
    old, new = ([part.strip() for part in section.findall(text)] for text in (base, tip))
    return None if old == new else "\n".join([section.sub("", tip), *old, ""])
