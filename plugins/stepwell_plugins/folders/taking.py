"""Gets a complete item out of a hot folder so that, whenever the host dies, it is in exactly one place."""

import ctypes
import errno
import os
import struct
from collections.abc import Callable, Mapping
from contextlib import suppress
from hashlib import blake2b

from stepwell.files import durable, trees
from stepwell.files.pins import Pins, pinned
from stepwell_plugins.folders.settling import Item
from stepwell_sandbox import libc

_ASIDE = ".stepwell-aside-"  # perhaps a newcomer, which must go back
_REMOVING = ".stepwell-removing-"

_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_STATX_INO, _STATX_BTIME = 0x100, 0x800
_STATX = struct.Struct("=I28xQ40xqI")  # mask, inode, birth time


def claim(item: Item, claims: str, pins: Pins) -> str | None:
    """Move the item into the state folder, where recovery would find it. None if it has to be copied.

    Raise BlockingIOError, with the item back in its place, if someone began to write to it at the last moment.
    """
    if any(status.st_nlink > 1 for _, status in item.files):  # the other name would stay a way to change it
        return None
    target = os.path.join(claims, item.name)
    with pins.entry(item.path) as original:
        try:
            os.rename(original, target)
        except OSError as error:
            if error.errno in (errno.EXDEV, errno.EACCES, errno.EPERM, errno.EROFS):
                return None
            raise
        _put_back_if_changed(item, target, original)
    return target


def _put_back_if_changed(item: Item, moved: str, original: str) -> None:
    """Only once it has left its name can we be sure that it is what we have looked at."""
    with suppress(OSError):
        files = (moved + path[len(item.path) :] for path, _ in item.files)
        is_same = trees.fingerprint(moved, durable.plain_entries(moved)) == item.fingerprint
        if is_same and not any(map(durable.has_writer, files)):
            return
    durable.put_back(moved, original)
    raise BlockingIOError


def copy(item: Item, target: str, pins: Pins) -> str:
    """Raise BlockingIOError if the item changed meanwhile."""
    try:
        with pins.entry(item.path) as original:
            durable.copy(original, target)
        if trees.fingerprint(item.path) != item.fingerprint:
            raise BlockingIOError
    except OSError:
        with suppress(OSError):
            trees.remove(target)
        raise
    return target


def remove_original(item: Item, pins: Pins) -> None:
    """After its copy is committed. Raise BlockingIOError, and remove nothing, if it is no longer what was copied."""
    with pins.entry(item.path) as original:
        os.rename(original, aside := f"{os.path.dirname(original)}/{_aside(item.name)}")
        _put_back_if_changed(item, aside, original)
        _discard(aside)


def list_and_tidy(folder: str, taken: Mapping[bytes, bytes], complain: Callable[[str, OSError], None]) -> list[str]:
    """List a hot folder, once it is rid of what a crash has left of `remove_original`. `taken` has the fingerprints."""
    with pinned(folder) as pin:
        present = os.listdir(pin)
        leftovers = [name for name in present if name.startswith((_ASIDE, _REMOVING))]
        owners = {_aside(os.fsdecode(name)): name for name in taken} if leftovers else {}
        for leftover in leftovers:
            path, owner = f"{pin}/{leftover}", owners.get(leftover)
            try:
                if owner and trees.fingerprint(path).encode() != taken[owner]:
                    present.append(durable.put_back(path, f"{pin}/{os.fsdecode(owner)}"))
                elif owner or leftover.startswith(_REMOVING):
                    _discard(path)
            except OSError as error:
                complain(leftover, error)
    return present


def _discard(path: str) -> None:
    """A folder goes in one move, or a crash could leave half of it to be taken again."""
    if os.path.isdir(path) and not os.path.basename(path).startswith(_REMOVING):
        os.rename(path, path := f"{os.path.dirname(path)}/{_REMOVING}{os.urandom(6).hex()}")
    trees.remove(path)


def _aside(name: str) -> str:
    return _ASIDE + blake2b(os.fsencode(name), digest_size=12).hexdigest()


def identity(path: str) -> str:
    """Stays the same while a file is written to, and differs for a new file, even one that gets the same inode."""
    answer = ctypes.create_string_buffer(256)
    libc.call("statx", _AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_INO | _STATX_BTIME, answer)
    known, inode, *birth = _STATX.unpack_from(answer.raw)
    return str(birth if known & _STATX_BTIME else inode)
