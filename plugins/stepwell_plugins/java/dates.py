"""Writes a time by one of Java's patterns, such as `yyyy-MM-dd`, without a JVM."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime

type Letters = Mapping[str, Callable[[datetime, int], str]]  # each is given how often its letter is repeated

_TOKEN = re.compile(r"'((?:[^']|'')*)'|([A-Za-z])\2*+|[\[\]]")


def _offset(time: datetime, letter: str, width: int) -> str:
    plain = time.strftime("%z")[:5]
    with_colon = f"{plain[:3]}:{plain[3:]}"
    if plain == "+0000" and (letter == "X" or (letter, width) == ("Z", 5)):
        return "Z"
    if letter == "Z":
        return plain if width < 4 else "GMT" + with_colon.removesuffix("+00:00") if width == 4 else with_colon
    return plain.removesuffix("00") if width == 1 else with_colon if width % 2 else plain


def _year(year: int, width: int) -> str:
    return f"{year % 100:02}" if width == 2 else str(year).zfill(width)


def _padded(number: Callable[[datetime], int]) -> Callable[[datetime, int], str]:
    return lambda time, width: str(number(time)).zfill(width)


# The letters of each class. DateTimeFormatter's weeks are left out, because they depend on a machine's locale.
DATE_TIME_FORMATTER: Letters = {
    **dict.fromkeys("yu", lambda time, width: _year(time.year, width)),
    **dict.fromkeys(
        "ML", lambda time, n: str(time.month).zfill(n) if n < 3 else time.strftime("%b" if n == 3 else "%B")
    ),
    "d": _padded(lambda time: time.day),
    "D": _padded(lambda time: time.timetuple().tm_yday),
    "H": _padded(lambda time: time.hour),
    "k": _padded(lambda time: time.hour or 24),
    "K": _padded(lambda time: time.hour % 12),
    "h": _padded(lambda time: time.hour % 12 or 12),
    "m": _padded(lambda time: time.minute),
    "s": _padded(lambda time: time.second),
    "S": lambda time, width: f"{time.microsecond // 1000:03}".ljust(width, "0")[:width],
    "E": lambda time, width: time.strftime("%a" if width < 4 else "%A"),
    "a": lambda time, _: time.strftime("%p"),
    "V": lambda time, _: str(time.tzinfo),
    "z": lambda time, _: time.tzname() or "",
    "X": lambda time, width: _offset(time, "X", width),
    "x": lambda time, width: _offset(time, "x", width),
    "Z": lambda time, width: _offset(time, "Z", width),
}
SIMPLE_DATE_FORMAT: Letters = {
    **{letter: DATE_TIME_FORMATTER[letter] for letter in "yMdDHkKhmsEa"},
    "S": _padded(lambda time: time.microsecond // 1000),
    "w": _padded(lambda time: time.isocalendar().week),
}


def formatted(time: datetime, pattern: str, letters: Letters = DATE_TIME_FORMATTER) -> str:
    """Raise ValueError."""

    def fill(token: re.Match[str]) -> str:
        if token[2] is None:
            return "'" if token[0] == "''" else (token[1] or "").replace("''", "'")
        if token[2] not in letters:
            raise ValueError(f"the time format {pattern!r} has the letter {token[2]}, which is not supported")
        return letters[token[2]](time, len(token[0]))

    return _TOKEN.sub(fill, pattern)
