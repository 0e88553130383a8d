"""Errors that are shown to the user as they are, with no traceback."""

from collections.abc import Iterable
from typing import NamedTuple

_LONGEST_NAME = 200  # comparing two takes the product of their lengths
_MOST_LISTED = 100


class StepwellError(Exception):
    pass


class Place(NamedTuple):
    file: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class Problem(NamedTuple):
    """Something wrong in a user's file. A warning stops nothing."""

    place: Place
    cause: str
    warning: bool = False

    def __str__(self) -> str:
        return f"{self.place}: {'warning: ' if self.warning else ''}{self.cause}"


class ConfigurationError(StepwellError):
    def __init__(self, *problems: Problem) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems


class ScriptError(StepwellError):
    """A script failed or does not load. Where the line is known, the message reads `file:line: cause`."""


def did_you_mean(word: str, choices: Iterable[str], list_all: bool = True) -> str:
    """A suggestion to append to a message: the closest choice, or else all of them."""
    from difflib import get_close_matches

    known = {choice.lower(): choice for choice in sorted(choices)}
    if len(word) <= _LONGEST_NAME and (closest := get_close_matches(word.lower(), known, n=1)):
        return f"; did you mean '{known[closest[0]]}'?"
    listed = list(known.values())[:_MOST_LISTED] + ["and more"] * (len(known) > _MOST_LISTED)
    return f"; there is: {', '.join(listed)}" if known and list_all else ""
