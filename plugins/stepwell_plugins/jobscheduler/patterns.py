"""The vendor's regular expressions are POSIX's or Java's. Python's differ in how they name classes."""

import re
import string

from stepwell.reading import patterns

_CLASSES = {
    "digit": "0-9",
    "xdigit": "0-9a-fA-F",
    "alpha": "a-zA-Z",
    "alnum": "a-zA-Z0-9",
    "upper": "A-Z",
    "lower": "a-z",
    "space": r"\s",
    "blank": r" \t",
    "punct": re.escape(string.punctuation),
}
_FOREIGN = re.compile(r"\[:(?P<posix>\w+):\]|\\p\{(?P<java>\w+)\}|\\Q(?P<quoted>.*?)(?:\\E|$)|\(\?<(?=\w)|\\.")


def compiled(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Raise ValueError."""
    patterns.check_length(pattern)
    try:
        return patterns.compiled(_FOREIGN.sub(_translated, pattern), flags)
    except (ValueError, KeyError) as error:
        raise ValueError(f"not a regular expression that can be used here: {error}") from None


def bounded(pattern: str) -> patterns.Bounded:
    """For the host, where no step's timeout would end a match. Raise ValueError."""
    return patterns.Bounded(compiled(pattern))


def _translated(found: re.Match[str]) -> str:
    if found["posix"]:
        return _CLASSES[found["posix"]]
    if found["java"]:
        before, members = re.sub(r"\\.", "", found.string[: found.start()]), _CLASSES[found["java"].lower()]
        return members if before.count("[") > before.count("]") else f"[{members}]"
    if found["quoted"] is not None:
        return re.escape(found["quoted"])
    return "(?P<" if found[0] == "(?<" else found[0]
