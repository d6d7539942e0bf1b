"""What any scheduler can be asked. Most of these take the subject's class."""

import contextlib
import subprocess
import time

from craftd.client import Client
from craftd.core.text import iso
from tests.bench.subjects import CRAFTD, STORED, Dagu, Hermes, Ours, add_history, daemon
from tests.bench.witness import (
    Bell,
    cpu_seconds,
    in_turns,
    median_ms,
    quietly,
    resident_mib,
    timed,
    to_the_end,
)

SETTLE = 20  # seconds
IDLE = 60  # seconds, so that it holds one tick of a scheduler that looks once a minute


def idle_memory(kind):
    with kind().serving() as pid:
        time.sleep(SETTLE + IDLE)
        return resident_mib(pid)


def idle_cpu(kind):
    with kind().serving() as pid:
        time.sleep(SETTLE)
        before = cpu_seconds(pid)
        time.sleep(IDLE)
        return (cpu_seconds(pid) - before) * 60_000 / IDLE


def start_up(kind):
    subject = kind()

    def sample():
        start = time.perf_counter()
        with subject.serving():
            return time.perf_counter() - start

    return median_ms(sample, 7)


def spawning(count=1):
    def spawn():
        for process in [subprocess.Popen(["/bin/sh", "-c", ":"]) for _ in range(count)]:
            process.wait()

    return median_ms(lambda: timed(spawn), 9)


def _await_second(first, last):
    while not first <= time.time() % 60 < last:
        time.sleep(0.5)


def lateness(kind, count):
    """Of the last of `count` jobs. Each scheduler has its own part of the minute, so none slows another."""
    subject, bell, names = kind(), Bell(), [f"due{n}" for n in range(count)]
    if kind is Ours:

        def sample():
            due = int(time.time()) + 4
            subject.add(names, bell.command, iso(due))
            return bell.hear(count) - due

        with subject.serving():
            time.sleep(SETTLE)
            _await_second(4, 7)
            return median_ms(sample, 5)
    # Hermes looks once a minute, counted from its start: half a minute off is its average case.
    _await_second(29, 31) if kind is Hermes else _await_second(2, 50)
    subject.add(names, bell.command, "* * * * *")
    with subject.serving():
        if kind is Dagu:  # as it starts, it runs the minute that is under way
            while bell.rang(3):
                pass
        return median_ms(lambda: bell.hear(count) % 60, 1 if kind is Hermes else 3)


def status(kind):
    subject = kind()
    subject.add(["once"], "true")
    with subject.serving():
        to_the_end(subject.run("once"), subject.env)
        return median_ms(lambda: timed(lambda: to_the_end(subject.status("once"), subject.env)))


def run_to_command(kind):
    subject, bell = kind(), Bell()
    subject.add(["ring"], bell.command)

    def sample():
        start = time.time()
        with quietly(subject.run("ring"), subject.env):
            return bell.hear() - start

    with subject.serving():
        return median_ms(sample, 11)


def runs_a_second(kind):
    subject = kind()
    with subject.serving():
        if kind is not Ours:
            return 1000 / median_ms(lambda: timed(lambda: to_the_end(subject.run("t1"), subject.env)), 11)
        with contextlib.closing(Client(f"{subject.env['CRAFTD_HOME']}/craftd.sock")) as client:
            return 1000 / median_ms(
                lambda: timed(lambda: client.call("run.start", task="t1", wait=True)), 700
            )


def with_history(sample):
    """With 100,000 past runs, and with none."""
    with daemon() as old, daemon() as new:
        add_history(old, 100_000, [(old.repo, f"t{n}") for n in range(STORED)])
        old.restart()
        return in_turns(lambda: sample(old), lambda: sample(new))


def command(*args):
    return lambda craftd: timed(lambda: to_the_end([CRAFTD, *args], craftd.env))


def restart(craftd):
    craftd.stop()
    return timed(craftd.start)
