"""`make bench`: craftd beside Python's floor and its peers. It asserts nothing about the figures."""

import argparse
import os
import platform
import shutil
import subprocess
import sys
import traceback
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.bench.rows import COLUMNS, ROWS
from tests.bench.subjects import PEERS
from tests.bench.witness import figure, scratch_home, table

VERSIONS = {"Hermes": "--version", "Dagu": "version", "watchexec": "--version"}
# A peer may call home, so it runs only where there is no network but loopback.
OFFLINE = [
    *("unshare", "--net", *(("--map-root-user",) if os.getuid() else ())),
    *("sh", "-c", 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"', "sh"),
]


def main():
    parser = argparse.ArgumentParser(description="Measure craftd beside Python's floor and its peers.")
    parser.add_argument(
        "only", nargs="*", help="measure the rows that have any of these words (default: all)"
    )
    parser.add_argument("--peers", type=Path, help="a folder to search for peers, besides PATH")
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    parser.add_argument("--offline", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    rows = [row for row in ROWS if any(word.lower() in row.title.lower() for word in options.only or [""])]
    if not rows:
        parser.error("no row has such a word. The rows are:\n" + "\n".join(row.title for row in ROWS))
    found = {} if options.alone else find_peers(options.peers)
    if options.offline:
        PEERS.update(found)
    elif found and shutil.which("unshare") and subprocess.run([*OFFLINE, "true"]).returncode == 0:
        os.execvp(OFFLINE[0], [*OFFLINE, sys.executable, "-m", "tests.bench", "--offline", *sys.argv[1:]])
    elif found:
        print("The peers are left out: no network namespace can be made for them.", file=sys.stderr)
    with scratch_home():
        print(f"Python {platform.python_version()} on {platform.system()}, {os.cpu_count()} cores.")
        print(*(f"{name}: {version(name)}." for name in PEERS))
        figures = measure(rows)
    lines = [cells(row, figures[row.title]) for row in rows]
    print("\n" + table(["Measure", *COLUMNS, "Target", "Result"], lines, words=(0, 6, 7)))


def find_peers(folder):
    path = os.pathsep.join([*map(str, folder.resolve().rglob("bin") if folder else ()), os.environ["PATH"]])
    return {name: found for name in VERSIONS if (found := shutil.which(name.lower(), path=path))}


def version(name):
    done = subprocess.run([PEERS[name], VERSIONS[name]], capture_output=True, text=True, check=True)
    return (done.stdout + done.stderr).splitlines()[0]


def measure(rows):
    figures, groups = defaultdict(dict), defaultdict(list)

    def take(row, column):
        try:
            value = row.measures[column]()
        except Exception:  # the other figures are still worth having
            traceback.print_exc()
            return
        taken = dict(zip((column, "Floor"), value if isinstance(value, tuple) else (value,), strict=False))
        figures[row.title].update(taken)
        print(f"{row.title}:", *(f"{name} {figure(it)}" for name, it in taken.items()), file=sys.stderr)

    for row in rows:
        for column in row.measures:
            if column in ("craftd", "Floor", *PEERS):
                sleeps = row.wait and column not in row.alone
                groups[row.wait].append((row, column)) if sleeps else take(row, column)
    for group in groups.values():
        with ThreadPoolExecutor(len(group)) as pool:
            list(pool.map(take, *zip(*group, strict=True)))
    return figures


def cells(row, figures):
    targets, results = [], []
    for target in row.targets:
        if lacking := {"craftd", target.column} - {None, *figures}:
            targets.append(target.words)
            results.append(f"no figure for {min(lacking)}")
        else:
            targets.append(" = ".join(filter(None, [target.words, figure(target.limit(figures))])))
            results.append("met" if target.is_met(figures) else "**missed**")
    shown = [figure(figures[column]) if column in figures else "" for column in COLUMNS]
    return [row.title, *shown, "; ".join(targets), "; ".join(results)]


main()
