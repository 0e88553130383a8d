"""Durations and sizes as people write them."""

import re

from stepwell.protocol import MAX_DELAY

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_NUMBER = r"\d{1,15}(?:\.\d{1,15})?"
_DURATION_PART = re.compile(rf"({_NUMBER}) ?(ms|min|[smhd]) ?")
_SIZE = re.compile(rf"({_NUMBER}) ?([kmgt])(i?)(b?)")


def seconds(value: object) -> float:
    """Read `90`, `500ms`, `2s` or `1h30m`."""
    text = str(value).strip().lower()
    if re.fullmatch(_NUMBER, text):
        total = float(text)
    elif re.fullmatch(f"(?:{_DURATION_PART.pattern})+", text):
        total = sum(float(number) * _SECONDS[unit] for number, unit in _DURATION_PART.findall(text))
    else:
        raise ValueError(f"'{value}' is not a duration; write it like 500ms, 30s, 5m, 1h30m or 2d")
    if total > MAX_DELAY:
        raise ValueError(f"'{value}' is longer than 100 years")
    return total


def size(value: object) -> int:
    """Read `512MiB`, `2GB` or `1g`, which is binary as in Java and Docker."""
    if not (parts := _SIZE.fullmatch(str(value).strip().lower())):
        raise ValueError(f"'{value}' is not a size; write it like 512MiB or 2GiB")
    number, unit, binary, byte = parts.groups()
    return min(int(float(number) * (1000 if byte and not binary else 1024) ** ("kmgt".index(unit) + 1)), 1 << 62)
