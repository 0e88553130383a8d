"""Names for folders that stay true while someone swaps parts of their paths for symbolic links.

The host is not confined, and works in folders that scripts may be able to change.
"""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

_FOLDER = os.O_PATH | os.O_DIRECTORY


@contextmanager
def pinned(folder: str, trusted: str = "/") -> Iterator[str]:
    """Yield a name for the folder that holds within the block. Links are followed only in its start, `trusted`."""
    descriptor = _open(folder, trusted)
    try:
        with _named(descriptor, folder) as pin:
            yield pin
    finally:
        os.close(descriptor)


@contextmanager
def pinned_entry(path: str, trusted: str = "/") -> Iterator[str]:
    """The same for whatever is at `path`. That may itself be a link, which the caller must not follow."""
    folder, name = os.path.split(path)
    with pinned(folder, trusted) as pin:
        yield f"{pin}/{name}"


class Pins:
    """`pinned_entry` for many entries of a few folders. Close it when the batch is done, or a share cannot unmount."""

    def __init__(self) -> None:
        self._held: dict[str, tuple[int, os.stat_result]] = {}

    @contextmanager
    def entry(self, path: str) -> Iterator[str]:
        folder, _, name = path.rpartition("/")
        held = self._held.get(folder)
        if not (held and os.path.samestat(held[1], os.stat(folder or "/"))):  # one that was moved away gets no more
            descriptor = _open(folder, "/")
            if held:
                os.close(held[0])
            held = self._held[folder] = descriptor, os.fstat(descriptor)
        with _named(held[0], folder) as pin:
            yield f"{pin}/{name}"

    def close(self) -> None:
        while self._held:
            os.close(self._held.popitem()[1][0])


def open_pinned(path: str, flags: int) -> int:
    """An opener for `open` that follows no link at all."""
    with pinned_entry(path) as entry:
        return os.open(entry, flags | os.O_NOFOLLOW)


@contextmanager
def _named(descriptor: int, folder: str) -> Iterator[str]:
    """Errors get the folder's own name."""
    pin = f"/proc/self/fd/{descriptor}"
    try:
        yield pin
    except OSError as error:
        for key in ("filename", "filename2"):
            if isinstance(path := getattr(error, key), str) and f"{path}/".startswith(f"{pin}/"):
                setattr(error, key, folder + path.removeprefix(pin))
        raise


def _open(folder: str, trusted: str) -> int:
    descriptor, reached = os.open(trusted or ".", _FOLDER), trusted
    for name in filter(None, folder.removeprefix(trusted).split("/")):
        parent, reached = descriptor, os.path.join(reached, name)
        try:
            descriptor = os.open(name, _FOLDER | os.O_NOFOLLOW, dir_fd=parent)
        except OSError as error:
            if os.path.islink(reached):
                raise OSError(errno.ELOOP, "it has become a symbolic link, which is not followed", reached) from None
            raise OSError(error.errno, error.strerror, reached) from None
        finally:
            os.close(parent)
    return descriptor
