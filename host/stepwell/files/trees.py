"""Looks at and removes a payload, which is a file or a folder. Links are never followed."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import blake2b

from stepwell.files.pins import pinned

MAX_DEPTH = 200


def walk(path: str) -> Iterator[tuple[str, os.stat_result]]:
    """Yield `path` and everything beneath it. A folder is listed only after it has been yielded."""
    pending = [(path, 0)]
    while pending:
        current, depth = pending.pop()
        status = os.lstat(current)
        yield current, status
        if stat.S_ISDIR(status.st_mode):
            if depth >= MAX_DEPTH:
                raise OSError(f"folders are nested more than {MAX_DEPTH} deep")
            pending += ((os.path.join(current, name), depth + 1) for name in sorted(os.listdir(current), reverse=True))


def walk_files(path: str) -> Iterator[tuple[str, os.stat_result]]:
    return ((each, status) for each, status in walk(path) if stat.S_ISREG(status.st_mode))


def fingerprint(path: str, entries: Iterable[tuple[str, os.stat_result]] | None = None) -> str:
    """Changes when anything is added, removed or written to, but not when the whole is renamed."""
    digest = blake2b(digest_size=16)
    for each, status in entries or walk(path):
        facts = (status.st_size, status.st_mtime_ns, status.st_ino) if stat.S_ISREG(status.st_mode) else ()
        digest.update(ascii((each[len(path) :], facts)).encode())
    return digest.hexdigest()


def remove(path: str) -> None:
    """Remove whatever is at `path`, however deep it is nested and whatever modes a script gave it."""
    try:
        os.unlink(path)
        return
    except IsADirectoryError:
        with suppress(OSError):
            os.rmdir(path)
            return
    # Subfolders are lifted to the top one by one, so that no path grows past what the kernel takes.
    path = path.rstrip("/")
    with _unlocked(path) as top:
        while entries := os.listdir(top):
            for name in entries:
                try:
                    os.unlink(entry := f"{top}/{name}")
                except IsADirectoryError:
                    _empty_into(entry, top)
    os.rmdir(path)


def _empty_into(folder: str, top: str) -> None:
    with _unlocked(folder) as pin:
        for name in os.listdir(pin):
            try:
                os.unlink(entry := f"{pin}/{name}")
            except IsADirectoryError:
                with _unlocked(entry):
                    os.rename(entry, f"{top}/{os.urandom(8).hex()}")
    os.rmdir(folder)


@contextmanager
def _unlocked(folder: str) -> Iterator[str]:
    with pinned(folder, os.path.dirname(folder)) as pin:
        if ~os.stat(pin).st_mode & 0o700:  # in a worker, chmod is a trip to the warden
            os.chmod(pin, 0o700)
        yield pin
