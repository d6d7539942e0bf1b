"""Diffs to read, and patches that are exact and yet safe to pipe to a terminal."""

import base64
import re
import string
import zlib

from craftd.system.git import Git

_FILE = re.compile(rb"^(?=diff --git )", re.MULTILINE)
_BLOBS = re.compile(rb"^index (\w+)\.\.(\w+).*\n", re.MULTILINE)
_LENGTHS = (string.ascii_uppercase + string.ascii_lowercase).encode()  # 1 to 52 bytes on a line
# Control characters that text files have no use for, and in UTF-8 those that reorder a line.
_ACTIVE = re.compile(
    rb"[\x00-\x08\x0b\x0e-\x1f]|\r(?!\n)|\xc2[\x80-\x9f]|\xe2\x80[\xaa-\xae]|\xe2\x81[\xa6-\xa9]"
)


async def diff_between(git: Git, base: str, tip: str, *options: str) -> bytes:
    safe = ("--no-ext-diff", "--no-textconv", "--find-renames")
    return await git.raw("diff-tree", "-r", *safe, *options, base, tip)


async def patch_between(git: Git, base: str, tip: str) -> bytes:
    """A file whose lines could drive a terminal comes in git's binary form, which applies the same."""
    quoting = git.using(GIT_CONFIG_COUNT="1", GIT_CONFIG_KEY_0="core.quotePath", GIT_CONFIG_VALUE_0="true")
    files = _FILE.split(await diff_between(quoting, base, tip, "--binary", "--full-index"))
    return b"".join([await _as_binary(git, it) if _ACTIVE.search(it) else it for it in files])


async def _as_binary(git: Git, file: bytes) -> bytes:
    """Git has no option for this that a repo's attributes could not override."""
    if not (blobs := _BLOBS.search(file)):
        return file
    lines = [file[: blobs.end()] + b"GIT binary patch"]
    for blob in (blobs[2], blobs[1]):  # forward, then in reverse
        content = await git.raw("cat-file", "blob", blob.decode()) if blob.strip(b"0") else b""
        packed, width = zlib.compress(content), len(_LENGTHS)
        rows = (packed[start : start + width] for start in range(0, len(packed), width))
        lines.append(b"literal %d" % len(content))
        lines += [*(b"%c%s" % (_LENGTHS[len(it) - 1], base64.b85encode(it, pad=True)) for it in rows), b""]
    return b"\n".join(lines) + b"\n"
