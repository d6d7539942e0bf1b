"""The invariants. Each takes what was witnessed, and yields what is wrong with it."""

from collections import Counter
from typing import NamedTuple

from tests.support.daemon import OPEN
from tests.support.model import TOKENS_PER_REQUEST


class Record(NamedTuple):
    """What craftd says became of a slot, or of a streak of them."""

    id: str
    first: int
    last: int
    count: int
    status: str


class Spending(NamedTuple):
    goal: str
    budget: int
    charged: int  # by craftd's account
    served: int  # replies, by the model's
    acted_on: int  # replies whose command ran
    crashes: int  # daemons that died after asking for it: each may have had one reply on the way


def every_slot_has_one_outcome(task, period, since, until, records):
    if not records or min(it.first for it in records) > since + period:
        yield f"{task}: its first slots have no outcome"
        return
    slots = range(min(it.first for it in records), max(int(until), *(it.last for it in records)) + 1, period)
    if bare := [slot for slot in slots if not any(it.first <= slot <= it.last for it in records)]:
        yield f"{task}: the slots {bare} have no outcome"
    if (outcomes := sum(it.count for it in records)) != len(slots):
        yield f"{task}: {len(slots)} slots have {outcomes} outcomes"
    if still_open := [it.id for it in records if it.status in OPEN]:
        yield f"{task}: {still_open} never ended"


def no_command_runs_twice(task, starts, ends, records):
    """`starts` has a run and a slot for each time that the command began."""
    for slot, times in Counter(slot for _, slot in starts).items():
        if times > 1:
            yield f"{task}: the command ran {times} times for the slot {slot}"
    owned_up = {(it.id, it.first) for it in records if it.status not in ("skipped", "missed")}
    for run, slot in set(starts) - owned_up:
        yield f"{task}: run {run} began its command for the slot {slot}, which the ledger denies"
    for record in records:
        if record.status == "succeeded" and record.id not in ends:
            yield f"{task}: run {record.id} succeeded, but its command never got to its end"


def no_edit_is_lost(made, findable, taken):
    for name in sorted(made.keys() - findable - taken):
        yield f"{name}, by {made[name]}, is nowhere that craftd points to"


def no_spend_is_forgotten(it):
    if it.charged < max(it.acted_on, it.served - it.crashes) * TOKENS_PER_REQUEST:
        yield f"spend was forgotten: {it}"
    if (it.served - it.crashes - 1) * TOKENS_PER_REQUEST >= it.budget:
        yield f"the model was asked past the budget: {it}"


def no_turn_is_miscounted(goal, limit, counted, witnessed, runs):
    if not witnessed <= counted <= min(limit, runs):
        yield f"{goal}: {counted} of {limit} turns are counted, of {runs} runs, and an agent saw {witnessed}"


def no_process_is_left(processes):
    for line in processes:
        yield f"a process was left behind: {line}"


def the_checkout_is_whole(dirty, own_edits, found, unstaged):
    """Apart from the user's own edits it is clean, or has the whole of a change applied with no commit."""
    if found != own_edits:
        yield f"the user's own edits have become {found}"
    if (others := dirty - own_edits.keys()) and others != unstaged:
        yield f"the checkout is half changed: {sorted(others)}"


def no_bug_is_logged(log):
    for number, line in enumerate(log):
        if line.startswith("Traceback"):
            yield "\n".join(["the daemon logged a traceback:", *log[max(number - 2, 0) : number + 60]])
            return
