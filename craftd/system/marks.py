"""The variable by which craftd knows its own processes. Their children inherit it."""

import os

MARK = "CRAFT_PROCESS"
# Every mark that this daemon gives out starts with this, so the next one can find all that it left.
FAMILY = os.urandom(8).hex()


def new_mark() -> str:
    return FAMILY + os.urandom(8).hex()
