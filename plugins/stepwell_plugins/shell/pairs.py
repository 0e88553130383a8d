"""Files of `name=value` lines."""

from collections.abc import Iterator

from stepwell import reading
from stepwell.api import backstage
from stepwell.api.step import Step
from stepwell.protocol import MAX_VARIABLES_BYTES

_BLANK = " \t\xa0\ufeff"  # a BOM lands inside a file when two are joined


def read(path: str, step: Step) -> list[tuple[int, str, str]]:
    """All the pairs of a UTF-8 file, or a ValueError."""
    with backstage.workspace_of(step).open(path, "rb") as file:
        content = file.read(MAX_VARIABLES_BYTES + 1)
    if len(content) > MAX_VARIABLES_BYTES:
        raise ValueError(reading.too_large(MAX_VARIABLES_BYTES))
    return list(parse(reading.decode(content)))


def parse(text: str) -> Iterator[tuple[int, str, str]]:
    """Yield each pair with its line number. Blank lines, and spaces around name and value, are ignored."""
    for number, line in enumerate(reading.lines(text), 1):
        name, equals, value = (part.strip(_BLANK) for part in line.partition("="))
        if name and equals:
            yield number, name, value
        elif name or equals:
            raise ValueError(f"line {number} is not of the form name=value")
