"""Diffs to read, and patches that are exact and yet safe to pipe to a terminal."""

import re

from craftd.system.git import Git

_FILE = re.compile(rb"^(?=diff --git )", re.MULTILINE)
# Control characters that text files have no use for, and in UTF-8 those that reorder a line.
_ACTIVE = re.compile(
    rb"[\x00-\x08\x0b\x0e-\x1f]|\r(?!\n)|\xc2[\x80-\x9f]|\xe2\x80[\xaa-\xae]|\xe2\x81[\xa6-\xa9]"
)


async def diff_between(git: Git, base: str, tip: str, *options: str) -> bytes:
    safe = ("--no-ext-diff", "--no-textconv", "--find-renames")
    return await git.raw("diff-tree", "-r", *safe, *options, base, tip)


async def patch_between(git: Git, base: str, tip: str) -> bytes:
    """A file whose lines could drive a terminal comes in git's binary form, which applies the same."""
    patch = await diff_between(git, base, tip, "--binary")
    if not _ACTIVE.search(patch):
        return patch
    all_binary = git.using(
        GIT_CONFIG_COUNT="1", GIT_CONFIG_KEY_0="core.bigFileThreshold", GIT_CONFIG_VALUE_0="0"
    )
    encoded = await diff_between(all_binary, base, tip, "--binary")
    files = zip(_FILE.split(patch), _FILE.split(encoded), strict=True)
    return b"".join(binary if _ACTIVE.search(text) else text for text, binary in files)
