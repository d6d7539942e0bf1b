"""The same few examples on every run, or with CRAFTD_FUZZ=N that many new ones for each property."""

import os
import tempfile

from hypothesis import HealthCheck, configuration, settings

_LONG = int(os.environ.get("CRAFTD_FUZZ", 0))
_FOLDER = tempfile.TemporaryDirectory()

configuration.set_hypothesis_home_dir(_FOLDER.name)
settings.register_profile(
    "craftd",
    max_examples=_LONG or 40,
    derandomize=not _LONG,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("craftd")
