"""`make chaos`: many rounds, a table of what they did, and the evidence of any violation."""

import argparse
import math
import os
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.chaos.rounds import play

KILLS_PER_ROUND = 50


def play_and_report(seed, kills):
    folder = Path(tempfile.mkdtemp(prefix=f"chaos-{seed}-"))
    figures, violation = play(folder, seed, kills)
    if violation:
        again = f"make chaos ARGS='--seed {seed} --kills {kills}'"
        print(f"Seed {seed}: VIOLATION\n{violation}\nKept in {folder}. Again: {again}\n", flush=True)
    else:
        print(f"Seed {seed}: all held", flush=True)
        shutil.rmtree(folder)
    return Counter(figures, violations=bool(violation))


def main():
    parser = argparse.ArgumentParser(prog="make chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of the first round")
    parser.add_argument("--kills", type=int, default=1000, help="at least this many, over all rounds")
    parser.add_argument("--jobs", type=int, default=min(os.cpu_count(), 4), help="rounds at once")
    parser.add_argument("--minutes", type=float, default=math.inf, help="start no round after this long")
    options = parser.parse_args()
    if (
        sys.platform != "linux"
        or not shutil.which("bwrap")
        or min(options.kills, options.jobs, options.minutes) < 1
    ):
        parser.error("it needs Linux, bubblewrap, and counts of 1 or more")
    rounds, began = math.ceil(options.kills / KILLS_PER_ROUND), time.monotonic()
    seeds, each = range(options.seed, options.seed + rounds), min(options.kills, KILLS_PER_ROUND)
    figures, played = Counter(), []

    def in_time(seed):
        if time.monotonic() - began > 60 * options.minutes:
            return {}
        played.append(seed)
        return play_and_report(seed, each)

    with ThreadPoolExecutor(options.jobs) as pool:
        for counted in pool.map(in_time, seeds):
            figures.update(counted)
    kills = sum(count for name, count in figures.items() if name.startswith("kills"))
    print(
        f"\n{kills:,} kills in {time.monotonic() - began:.0f} s, with seeds {min(played)} to {max(played)}\n"
    )
    print("| What | Count |\n|---|---|")
    for name, count in sorted(figures.items()):
        print(f"| {name.capitalize()} | {count:,} |")
    return bool(figures["violations"])


sys.exit(main())
