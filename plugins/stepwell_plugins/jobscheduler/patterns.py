"""The vendor's regular expressions are POSIX's or Java's."""

import re

from stepwell.reading.patterns import Bounded
from stepwell_plugins.java import regexes


def compiled(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Raise ValueError."""
    return regexes.compiled(pattern, flags, posix=True)


def bounded(pattern: str) -> Bounded:
    """For the host, where no step's timeout would end a match. Raise ValueError."""
    return Bounded(compiled(pattern))
