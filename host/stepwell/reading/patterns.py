"""Users' regular expressions. One such as `(a+)+b` can take for ever, and `re` has no time limit."""

import math
import re
import warnings
from collections.abc import Callable
from typing import Any

MAX_LENGTH = 10_000
MAX_SECONDS = 1.0
_MAX_REPEATS = 1_000_000
_COUNT = re.compile(r"(\))?\{(\d+)")


class TooSlow(ValueError):
    pass


def check_length(source: str) -> None:
    if len(source) > MAX_LENGTH:
        raise ValueError(f"a regular expression may have {MAX_LENGTH:,} characters at most")


def compiled(source: str, flags: int = 0) -> re.Pattern[str]:
    """Raise ValueError with the cause."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(source, flags)
    except (re.error, OverflowError) as error:
        raise ValueError(getattr(error, "msg", error)) from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


class Bounded:
    """The pattern on an engine that has a time limit. Each method raises TooSlow past it."""

    def __init__(self, pattern: re.Pattern[str]) -> None:
        import regex

        self.source = pattern.pattern
        counts = [(group, max(int(count[:10]), 1)) for group, count in _COUNT.findall(self.source)]
        if sum(count for _, count in counts) * math.prod(count for group, count in counts if group) > _MAX_REPEATS:
            raise ValueError("the counts of its repeats are too large")  # that engine writes them out
        try:
            self._pattern = regex.compile(self.source, regex.ASCII * bool(pattern.flags & re.ASCII))
        except (regex.error, RecursionError) as error:
            raise ValueError(getattr(error, "msg", "it is nested too deeply")) from None

    def search(self, text: str) -> re.Match[str] | None:
        found: re.Match[str] | None = self._timed(self._pattern.search, text)
        return found

    def fullmatch(self, text: str) -> re.Match[str] | None:
        found: re.Match[str] | None = self._timed(self._pattern.fullmatch, text)
        return found

    def sub(self, replace: Callable[[re.Match[str]], str], text: str) -> str:
        return str(self._timed(self._pattern.sub, replace, text))

    def _timed(self, method: Callable[..., Any], *arguments: Any) -> Any:
        seconds = MAX_SECONDS * (1 + len(arguments[-1]) / 100_000)  # long texts take their time with any pattern
        try:  # the limit is on the process's CPU time, so other threads must rest
            return method(*arguments, timeout=seconds, concurrent=False)
        except TimeoutError:
            cause = (
                f"the regular expression {self.source[:100]!r} takes too long; avoid a repeat of a repeat, as in (a+)+"
            )
            raise TooSlow(cause) from None
