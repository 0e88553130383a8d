"""Java's regular expressions, run by Python's engine."""

import re
from collections.abc import Iterator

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
_POSIX_CLASS = re.compile(r"\\Q.*?(?:\\E|\Z)|\\.|\[:(\w+):\]", re.DOTALL)
_RENAMED = {r"\z": r"\Z", r"\Z": r"(?=\n?\Z)", r"\R": r"(?:\r\n|[\n\r])", "(?<": "(?P<", ".": r"[^\n\r]"}


def compiled(java: str, flags: int = 0, posix: bool = False) -> re.Pattern[str]:
    """Raise ValueError for a wrong one, and for one that Python would read in another way.

    With `posix`, a class may hold `[:digit:]` and the like, and any other `[` in it stands for itself.
    """
    patterns.check_length(java)
    try:
        source = _POSIX_CLASS.sub(_in_javas_spelling, java) if posix else java
        return patterns.compiled("".join(_translated(source, posix)), flags)
    except ValueError as error:
        raise ValueError(f"the regular expression {java[:100]!r} is wrong or not supported: {error}") from None


def _in_javas_spelling(found: re.Match[str]) -> str:
    if found[1] is None:
        return found[0]
    if not (name := next((name for name in _CLASSES if name.lower() == found[1]), None)):
        raise ValueError(f"there is no class {found[0]}")
    return rf"\p{{{name}}}"


def _translated(java: str, posix: bool) -> Iterator[str]:
    within = ""  # the start of the class that is open
    dot_matches_all = re.search(r"\(\?[a-z]*s", java)
    for token in _TOKEN.findall(java):
        if within and (token == "&&" or (token == "[" and not posix)):
            raise ValueError("it nests or intersects classes")
        if token == "]" and within not in ("[", "[^"):
            within = ""
        elif within or token == "[":
            within = within[:2] + token
        if token.startswith(r"\Q"):
            yield re.escape(token[2:].removesuffix(r"\E"))
        elif token.startswith(r"\p{") and (members := _CLASSES.get(token[3:-1])):
            yield members if within else f"[{members}]"
        elif token.startswith(r"\k<"):
            yield f"(?P={token[3:-1]})"
        else:
            yield token if within or (token == "." and dot_matches_all) else _RENAMED.get(token, token)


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
