"""Files of `name=value` lines."""

import re
from collections.abc import Iterator


def parse(text: str) -> Iterator[tuple[int, str, str]]:
    """Yield each pair with its line number. Blank lines, and spaces around name and value, are ignored."""
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1):  # splitlines would also cut at U+2028
        name, equals, value = (part.strip(" \t") for part in line.partition("="))
        if name and equals:
            yield number, name, value
        elif name or equals:
            raise ValueError(f"line {number} is not of the form name=value")
