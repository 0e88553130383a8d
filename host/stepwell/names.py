"""The names of jobs, and of their payloads on disk."""

import os
import re
from collections.abc import Callable, Mapping

from stepwell.protocol import MAX_NAME_BYTES

_DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_PREFIX_LENGTH = 5


def unique_prefix(job_id: int) -> str:
    prefix = ""
    while job_id:
        job_id, digit = divmod(job_id, len(_DIGITS))
        prefix = _DIGITS[digit] + prefix
    return prefix.rjust(_PREFIX_LENGTH, "0")


def without_prefix(name: bytes) -> bytes:
    return re.sub(rb"^_[0-9A-Z]{5,6}_(?=.)", b"", name)


def readable(name: bytes) -> str:
    return name.decode(errors="replace")


def with_bytes_of(original: bytes, derived: bytes) -> bytes:
    """A script sees a name as text. Where it has made another of it, put back the bytes that text could not hold."""
    for part in (original, os.path.splitext(original)[0]):
        if (shown := readable(part).encode()) != part and shown in derived:
            return derived.replace(shown, part)
    return derived


def on_disk(job_id: int, name: bytes) -> str:
    """Always valid UTF-8, because Java and JavaScript could not open it otherwise. The job keeps the real name."""
    return decorate(readable(name).encode(), before=f"_{unique_prefix(job_id)}_").decode(errors="ignore")


def decorate(name: bytes, before: str = "", after: str = "") -> bytes:
    """Put text around the stem, and shorten the stem if the result would be too long for a file name."""
    stem, extension = os.path.splitext(name)
    if len(extension) > MAX_NAME_BYTES // 2:
        stem, extension = name, b""
    room = MAX_NAME_BYTES - len(before) - len(after) - len(extension)
    if len(stem) > room:
        stem = stem[:room].decode(errors="ignore").encode()
    return before.encode() + stem + after.encode() + extension


def check(name: bytes) -> bytes:
    if name in (b"", b".", b"..") or b"/" in name or b"\0" in name:
        raise ValueError(f"{readable(name)!r} cannot be the name of a file")
    if len(name) > MAX_NAME_BYTES:
        raise ValueError(f"the name {readable(name[:40])!r}... is longer than {MAX_NAME_BYTES} bytes")
    return name


def mapped_path(path: str, path_map: Mapping[str, str]) -> str:
    """Apply `--map-path`. A Windows prefix matches in any case and with either slash."""
    for prefix in sorted(path_map, key=len, reverse=True):
        fold: Callable[[str], str] = str if prefix.startswith("/") else lambda text: text.replace("\\", "/").lower()
        start = fold(prefix).rstrip("/")
        if (fold(path) + "/").startswith(start + "/"):
            rest = path[len(start) :]
            return path_map[prefix] + (rest if prefix.startswith("/") else rest.replace("\\", "/"))
    return path
