"""Gets a complete item out of a hot folder so that, whenever the host dies, it is in exactly one place."""

import ctypes
import errno
import os
import struct
from contextlib import suppress

from stepwell import names
from stepwell.files import durable, trees
from stepwell_plugins.folders.settling import Item
from stepwell_sandbox import libc

REMOVING = ".stepwell-removing-"

_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_STATX_INO, _STATX_BTIME = 0x100, 0x800
_STATX = struct.Struct("=I28xQ40xqI")  # mask, inode, birth time


def claim(item: Item, claims: str) -> str | None:
    """Move the item into the state folder, where recovery would find it. None if it has to be copied.

    Raise BlockingIOError, with the item back in its place, if someone began to write to it at the last moment.
    """
    if any(status.st_nlink > 1 for _, status in item.files):  # the other name would stay a way to change it
        return None
    target = os.path.join(claims, item.name)
    try:
        os.rename(item.path, target)
    except OSError as error:
        if error.errno in (errno.EXDEV, errno.EACCES, errno.EPERM, errno.EROFS):
            return None
        raise
    moved = (target + path[len(item.path) :] for path, _ in item.files)
    if trees.fingerprint(target) != item.fingerprint or any(map(durable.has_writer, moved)):
        try:
            durable.rename_new(target, item.path)
        except FileExistsError:  # its name is taken again
            durable.rename_new(target, os.fsdecode(_beside(item.path)))
        raise BlockingIOError
    return target


def _beside(path: str) -> bytes:
    folder, name = os.path.split(os.fsencode(path))
    return os.path.join(folder, names.decorate(name, after=f"-{os.urandom(3).hex()}"))


def copy(item: Item, target: str) -> str:
    """Raise BlockingIOError if the item changed meanwhile."""
    try:
        durable.copy(item.path, target)
        if trees.fingerprint(item.path) != item.fingerprint:
            raise BlockingIOError
    except OSError:
        with suppress(OSError):
            trees.remove(target)
        raise
    return target


def remove_original(item: Item) -> None:
    """After its copy is committed. A folder goes in one move, or a crash could leave half of it to be taken again."""
    if os.path.isdir(item.path):
        hidden = os.path.join(os.path.dirname(item.path), REMOVING + os.urandom(6).hex())
        os.rename(item.path, hidden)
        trees.remove(hidden)
    else:
        os.unlink(item.path)


def identity(path: str) -> str:
    """Stays the same while a file is written to, and differs for a new file, even one that gets the same inode."""
    answer = ctypes.create_string_buffer(256)
    libc.call("statx", _AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_INO | _STATX_BTIME, answer)
    known, inode, *birth = _STATX.unpack_from(answer.raw)
    return str(birth if known & _STATX_BTIME else inode)
