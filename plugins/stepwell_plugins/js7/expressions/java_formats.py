"""The regular expressions and time formats of Java, as JS7's expressions use them."""

import re
from collections.abc import Callable
from datetime import datetime
from functools import lru_cache

from stepwell.protocol import MAX_VARIABLES_BYTES
from stepwell.reading import patterns

TOO_LONG = f"the replacement makes a text of more than {MAX_VARIABLES_BYTES >> 20} MiB"
_CLASSES = {
    "Alpha": "a-zA-Z",
    "Digit": "0-9",
    "Alnum": "a-zA-Z0-9",
    "Upper": "A-Z",
    "Lower": "a-z",
    "ASCII": r"\x00-\x7f",
    "Space": r"\s",
    "Blank": r" \t",
    "XDigit": "0-9a-fA-F",
    "Punct": r"!-/:-@\[-`{-~",
}
_TOKEN = re.compile(r"\\Q.*?(?:\\E|\Z)|\\p\{\w+\}|\\k<\w+>|\\.|\(\?<(?=\w)|&&|.", re.DOTALL)
_RENAMED = {r"\z": r"\Z", r"\Z": r"(?=\n?\Z)", r"\R": r"(?:\r\n|[\n\r])", "(?<": "(?P<", ".": r"[^\n\r]"}


@lru_cache(maxsize=256)
def pattern(java: str) -> patterns.Bounded:
    """Raise ValueError for a wrong one, and for one that Python would read in another way."""
    patterns.check_length(java)
    translated, in_class = [], False
    dot_matches_all = re.search(r"\(\?[a-z]*s", java)
    for token in _TOKEN.findall(java):
        if in_class and token in ("[", "&&"):
            raise ValueError(f"the regular expression {java!r} nests or intersects classes, which is not supported")
        in_class = token == "[" or (in_class and token != "]")
        if token.startswith(r"\Q"):
            token = re.escape(token[2:].removesuffix(r"\E"))
        elif token.startswith(r"\p{") and token[3:-1] in _CLASSES:
            token = _CLASSES[token[3:-1]] if in_class else f"[{_CLASSES[token[3:-1]]}]"
        elif token.startswith(r"\k<"):
            token = f"(?P={token[3:-1]})"
        elif not in_class and not (token == "." and dot_matches_all):
            token = _RENAMED.get(token, token)
        translated.append(token)
    try:
        return patterns.Bounded(patterns.compiled("".join(translated), re.ASCII))
    except ValueError as error:
        raise ValueError(f"the regular expression {java[:100]!r} is wrong or not supported: {error}") from None


def replacement(java: str, found: re.Match[str]) -> str:
    """`$1` and `${name}` stand for groups, and a backslash quotes."""

    def fill(part: re.Match[str]) -> str:
        quoted, name, digits = part.groups()
        rest = ""
        while digits and digits[1:] and int(digits) > found.re.groups:
            digits, rest = digits[:-1], digits[-1] + rest
        try:
            return quoted or (found[name or int(digits or -1)] or "") + rest
        except IndexError:
            raise ValueError(f"the replacement {java!r} names a group that the pattern lacks") from None

    if java.count("$") * len(found[0]) > MAX_VARIABLES_BYTES:
        raise ValueError(TOO_LONG)
    return re.sub(r"\\(.)|\$(?:\{(\w+)\}|(\d{1,9}))?", fill, java, flags=re.DOTALL)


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


_FIELDS: dict[str, Callable[[datetime, int], str]] = {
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
_TIME_TOKEN = re.compile(r"'((?:[^']|'')*)'|([A-Za-z])\2*+|[\[\]]")


def format_time(java: str, time: datetime) -> str:
    def fill(token: re.Match[str]) -> str:
        if token[2] is None:
            return "'" if token[0] == "''" else (token[1] or "").replace("''", "'")
        if token[2] not in _FIELDS:  # weeks and their years depend on an agent's locale
            raise ValueError(f"the time format {java!r} has the letter {token[2]}, which is not supported")
        return _FIELDS[token[2]](time, len(token[0]))

    return _TIME_TOKEN.sub(fill, java)


def check_time_format(java: str) -> None:
    format_time(java, datetime.now().astimezone())
