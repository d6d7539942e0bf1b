"""The comment that marks a workflow as craftd's, and tells when it or its task has changed since."""

import hashlib

import msgspec

from craftd.config.inputs import inputs_of
from craftd.core.task import Task

FOLDER = ".github/workflows"
PATTERN = "craftd-*.yml"
_MARK = "# craftd: "
_ADVICE = (
    "# Written by `craftd export github-actions`, which reads the next line. Export again to update it.\n"
)


class Stamp(msgspec.Struct, frozen=True, kw_only=True):
    task: str
    folder: str  # the repo's, from the top of the checkout
    terms: str
    source: str
    runs_on: tuple[str, ...]
    body: str = ""


def terms_of(task: Task) -> str:
    """All that a workflow takes from its task. The rest is read from the repository at each run."""
    names = sorted(item for item in task.env if "=" not in item)
    when = task.schedule, task.timezone, task.window, task.on
    what = task.is_agent, task.agent, task.workspace, task.base, names, inputs_of(task)
    return _digest(msgspec.json.encode((when, what)))


def stamped(stamp: Stamp, body: str) -> str:
    line = msgspec.json.encode(msgspec.structs.replace(stamp, body=_digest(body.encode()))).decode()
    return f"{_ADVICE}{_MARK}{line}\n{body}"


def read(content: bytes) -> tuple[Stamp | None, bool]:
    """A file's stamp, and whether somebody has edited the file."""
    text = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    before, _, rest = text.partition(_MARK)
    line, _, body = rest.partition("\n")
    try:
        stamp = msgspec.json.decode(line, type=Stamp)
    except msgspec.DecodeError:
        return None, True
    return stamp, before != _ADVICE or stamp.body != _digest(body.encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
