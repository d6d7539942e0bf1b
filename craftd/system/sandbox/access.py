"""What a caller asks of the sandbox."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Footprint:
    """What an agent program needs of its own.

    Its `home` is swapped for a throwaway folder, since no list of read-only files could cover those that
    do not exist yet. Of the real one it sees only what `readable` and `writable` name.
    """

    home: Path | None = None
    home_variable: str = ""  # how the program is told where its home is
    parent_variable: str = ""  # or, for one that adds its own name, the folder above it
    temp_variable: str = ""  # for a program that ignores TMPDIR, since macOS has no private /tmp
    seeds: Mapping[str, bytes] = field(default_factory=dict, repr=False)  # the throwaway's first files
    folders: Mapping[str, Path] = field(default_factory=dict)  # real and writable, by their names in it
    links: Mapping[str, Path] = field(default_factory=dict)  # symlinks in it, which grant nothing
    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Access:
    """What one command may touch. The rest is read-only, less credentials and sockets.

    The deeper path wins; at the same path `readable` beats `writable`, which beats `hidden`. A Unix socket
    made outside answers only if it is named itself, or lies in `temp`.
    """

    cwd: Path
    temp: Path
    writable: tuple[Path, ...] = ()
    readable: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    overlays: Mapping[Path, Path] = field(default_factory=dict)  # target -> source, read-only
    footprint: Footprint = field(default_factory=Footprint)


def installation(program: Path, *others: str) -> tuple[Path, ...]:
    """The program, and what npm put beside it. `others` name the folders of its other installers."""
    return program, *(it for it in program.resolve().parents if it.name in ("node_modules", *others))
