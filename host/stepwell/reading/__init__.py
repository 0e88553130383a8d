"""What all readers of users' files share: limits, bytes to text, and errors that know their line."""

import errno
import os
import re
import stat
from collections.abc import Callable

MAX_FILE_BYTES = 16 << 20
MAX_PROBLEMS = 100  # of one file; a suggestion for each costs as much as reading all its names

_LINE_END = re.compile(r"\r\n?|\n")  # splitlines would also cut at U+2028
_WIDE = re.compile(rb"\xff\xfe|\xfe\xff|(?:[^\0]\0){2}|(?:\0[^\0]){2}")
_LOOK_ALIKE = re.compile("(?P<space>[\xa0\u2007\u202f])|(?P<quote>[\u2018-\u201f])")


class Unreadable(ValueError):
    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(f"line {line}: {cause}" if line else cause)
        self.cause, self.line = cause, line

    def at(self, name: str) -> str:
        return f"{name}:{self.line}: {self.cause}" if self.line else f"{name}: {self.cause}"


def read_bytes(
    path: str | os.PathLike[str], limit: int = MAX_FILE_BYTES, opener: Callable[[str, int], int] = os.open
) -> bytes:
    """Raise OSError, whose `strerror` is the cause. A pipe or a device is refused, because it may never end."""
    with open(path, "rb", opener=lambda name, flags: opener(name, flags | os.O_NONBLOCK)) as file:
        if not stat.S_ISREG((status := os.fstat(file.fileno())).st_mode):
            raise OSError(errno.EINVAL, "it is not a file", os.fspath(path))
        content = file.read(status.st_size + 1) if status.st_size <= limit else b""
        if len(content) > status.st_size:  # it grows, or has no size, as in /proc
            content += file.read(limit)
    if max(status.st_size, len(content)) > limit:
        raise OSError(errno.EFBIG, too_large(limit), os.fspath(path))
    return content


def too_large(limit: int) -> str:
    return f"it is larger than {limit >> 20} MiB"


def decode(content: bytes, encoding: str | None = None, advice: str = "save it as UTF-8") -> str:
    """UTF-8, with or without a BOM, unless an encoding is named. Line ends stay as they are. Raise Unreadable."""
    if not encoding and _WIDE.match(content):  # with no BOM it may pass for UTF-8, full of NULs
        raise Unreadable(f"the file is UTF-16, not UTF-8; {advice}", 1)
    try:
        return content.decode(encoding or "utf-8-sig")
    except UnicodeDecodeError as error:
        raise undecodable(error, encoding, advice) from None


def undecodable(error: UnicodeDecodeError, encoding: str | None = None, advice: str = "save it as UTF-8") -> Unreadable:
    before = error.object[: error.start].decode("latin-1").replace("\0", "")
    cause = f"the file is not {(encoding or error.encoding).upper()}; {advice}"
    return Unreadable(cause, with_plain_line_ends(before).count("\n") + 1)


def lines(text: str) -> list[str]:
    return _LINE_END.split(text)


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def look_alike(text: str) -> str:
    """To append to a syntax error about this text: what a word processor leaves there, and no editor shows."""
    if not (found := _LOOK_ALIKE.search(text)):
        return ""
    if found["space"]:
        return "; there is a non-breaking space here, which must be a plain one"
    return f"; there is a typographic quote ({found[0]}) here, which must be a straight one"
