"""Keep a state folder of a commit's ledger format: python -m tests.formats COMMIT"""

import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from tests.formats.place import HERE, with_folder_in_place
from tests.support.basics import ROOT, isolated_environment

# Such a path would tie the folder to the machine that made it.
LOCAL = (str(ROOT), sys.prefix, tempfile.gettempdir() + "/")


def neutral(entry):
    """Less what a daemon makes afresh."""
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return None if entry.name.endswith((".git/hooks", "craftd/tmp", "craftd/bin", "-shm")) else entry


def main(commit):
    with tempfile.TemporaryDirectory() as scratch:
        code, folder = Path(scratch, "code"), Path(scratch, "folder")
        code.mkdir()
        (folder / "home").mkdir(parents=True)
        source = subprocess.check_output(["git", "archive", commit, "craftd"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", code], input=source, check=True)
        live = [*with_folder_in_place(folder), sys.executable, "-m", "tests.formats.night", code]
        subprocess.run(live, cwd=ROOT, env=isolated_environment(folder / "home"), check=True)
        with tarfile.open(draft := Path(scratch, "draft"), "w:xz") as archive:
            for name in ("craftd", "shop", "answers.json"):
                archive.add(folder / name, name, filter=neutral)
        with tarfile.open(draft) as archive:
            for entry in filter(tarfile.TarInfo.isfile, archive):
                content = archive.extractfile(entry).read()
                if local := [path for path in LOCAL if path.encode() in content]:
                    sys.exit(f"{entry.name} names {local[0]}")
        with closing(sqlite3.connect(folder / "craftd/craftd.db")) as ledger:
            (version,) = ledger.execute("PRAGMA user_version").fetchone()
        if (kept := HERE / f"format-{version}.tar.xz").exists():
            sys.exit(f"{kept} is there already. A released format's folder is never made again.")
        kept.write_bytes(draft.read_bytes())
        print(f"Wrote {kept}")


main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
