"""Files of `name=value` lines."""

import re
from collections.abc import Iterator

from stepwell.api.step import Step
from stepwell.protocol import MAX_VARIABLES_BYTES

_LINE_END = re.compile(r"\r\n|\r|\n")  # splitlines would also cut at U+2028


def read(path: str, step: Step) -> list[tuple[int, str, str]]:
    """All the pairs of a UTF-8 file, or a ValueError."""
    with step._workspace.open(path, "rb") as file:
        content = file.read(MAX_VARIABLES_BYTES + 1)
    if len(content) > MAX_VARIABLES_BYTES:
        raise ValueError(f"it is larger than {MAX_VARIABLES_BYTES >> 20} MiB")
    try:
        return list(parse(content.decode("utf-8-sig")))
    except UnicodeDecodeError as error:
        line = len(_LINE_END.split(error.object[: error.start].decode()))
        raise ValueError(f"line {line} is not UTF-8; save the file as that") from None


def parse(text: str) -> Iterator[tuple[int, str, str]]:
    """Yield each pair with its line number. Blank lines, and spaces around name and value, are ignored."""
    for number, line in enumerate(_LINE_END.split(text), 1):
        name, equals, value = (part.strip(" \t") for part in line.partition("="))
        if name and equals:
            yield number, name, value
        elif name or equals:
            raise ValueError(f"line {number} is not of the form name=value")
