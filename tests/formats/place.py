"""A state folder names absolute paths, so it is made and opened at one place, in a mount namespace."""

from pathlib import Path

PLACE = Path("/srv")
HERE = Path(__file__).parent


def with_folder_in_place(folder):
    """The start of a command line."""
    mount = f'mount --bind "$0" {PLACE} && exec "$@"'
    return ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, str(folder)]
