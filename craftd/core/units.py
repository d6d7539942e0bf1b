"""Durations, token counts and sizes, as people write and read them."""

import re

from craftd.core.errors import CraftError

MAX_DURATION = 3650 * 86400

_NUMBER = r"(\d{1,15}(?:\.\d{1,9})?|\.\d{1,9})"
_MILLISECONDS = {
    name: size
    for names, size in (
        ("ms msec millisecond milliseconds", 1),
        ("s sec secs second seconds", 1000),
        ("m min mins minute minutes", 60_000),
        ("h hr hrs hour hours", 3_600_000),
        ("d day days", 86_400_000),
        ("w wk week weeks", 604_800_000),
    )
    for name in names.split()
}
_TOKENS = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}
_BYTES = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("", 1000), ("b", 1000), ("ib", 1024))
}


def parse_duration(text: str) -> float:
    """Seconds. A bare number is refused: some read `30` as seconds and others as minutes."""
    plain = text.strip().lower()
    part = rf"{_NUMBER}\s*([a-z]+)(?:\s+and\s+|\s*)"
    parts = re.findall(part, plain) if re.fullmatch(f"(?:{part}){{1,6}}", plain) else []
    if plain != "0" and not (parts and all(unit in _MILLISECONDS for _, unit in parts)):
        raise CraftError(f"`{text}` is not a duration.", "Give a number and a unit: 90s, 15m, 1h30m or 2d.")
    seconds = round(sum(float(number) * _MILLISECONDS[unit] for number, unit in parts), 3) / 1000
    if seconds > MAX_DURATION:
        raise CraftError(f"`{text}` is too long.", "Use ten years or less.")
    return seconds


def parse_tokens(text: str) -> int:
    count = _scaled(text.lower().strip().removesuffix("tokens"), _TOKENS)
    if count is None:
        raise CraftError(f"`{text}` is not a number of tokens.", "Write it like 300k, 1.5M or 10000.")
    return count


def parse_size(text: str) -> int:
    """Bytes."""
    size = _scaled(text.lower(), _BYTES)
    if size is None:
        raise CraftError(f"`{text}` is not a size.", "Write it like 500MB, 1GB or 2GiB.")
    return size


def _scaled(text: str, units: dict[str, int]) -> int | None:
    if grouped := re.fullmatch(r"\s*([1-9]\d{0,2}(?:[,\s]\d{3})+)\s*", text):
        text = re.sub(r"\D", "", grouped[1])
    match = re.fullmatch(rf"{_NUMBER}\s*([a-z]*)", text.strip().replace("_", ""))
    # With no unit, 300.000 is a thousand times more to some readers than to others.
    if not match or match[2] not in units or ("." in match[1] and not match[2]):
        return None
    value = round(float(match[1]) * units[match[2]])
    return value if value < 2**53 else None


def format_duration(seconds: float, *, exact: bool = False) -> str:
    """The two largest units, such as `1h 30m`, or all of them if `exact`."""
    rest = round(max(seconds, 0) * 1000)
    if rest >= 1000 and not exact:
        rest = round(seconds) * 1000
    parts: list[str] = []
    for unit in ("d", "h", "m", "s", "ms"):
        count, rest = divmod(rest, _MILLISECONDS[unit])
        if count or parts:
            parts.append(f"{count}{unit}" if count else "")
    return " ".join(filter(None, parts if exact else parts[:2])) or "0s"


def format_tokens(n: int) -> str:
    """Three significant digits: 950, 12.3k, 1.5M."""
    rounded = float(f"{n:.3g}")
    for suffix, size in (("B", 10**9), ("M", 10**6), ("k", 10**3)):
        if abs(rounded) >= size:
            return f"{rounded / size:g}{suffix}"
    return str(n)


def format_cost(dollars: float) -> str:
    return f"${dollars:,.2f}"
