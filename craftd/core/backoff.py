"""How long to wait before trying again."""


def backoff(first: float, failures: int, longest: float) -> float:
    """`first`, doubled for each earlier failure in a row."""
    return min(first * 2.0 ** min(failures, 20), longest)
