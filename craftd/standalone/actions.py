"""A standalone run as a job of GitHub Actions."""

from collections.abc import Mapping
from pathlib import Path


def private(env: Mapping[str, str]) -> tuple[Path, ...]:
    """A runner keeps its own keys beside its work folder, and the job's files in its temp folder."""
    if env.get("GITHUB_ACTIONS") != "true" or not (temp := env.get("RUNNER_TEMP")):
        return ()
    keys = (key for folder in Path(temp).parents for key in folder.glob(".credentials*"))
    return (*keys, *Path(temp).glob("_*"), *Path(temp).glob("git-credentials-*"))
