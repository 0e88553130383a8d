"""Changes a file's mode, owner or times on behalf of a confined process, which Landlock would let do so anywhere.

The warden makes the call itself, on a descriptor that it has checked: letting the original call go on would
leave the process time to swap the path.
"""

import ctypes
import errno
import os
import stat
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from stepwell_sandbox import libc
from stepwell_sandbox.policy import lies_in

_AT_FDCWD = -100
_AT_SYMLINK_NOFOLLOW = 0x100
_AT_EMPTY_PATH = 0x1000
_PATH_MAX = 4096
_TWO_TIMESPECS = 32


def change(
    call: str, arguments: Sequence[int], caller: int, writable: Sequence[str], still_waiting: Callable[[], None]
) -> None:
    """Raise OSError with the errno that the caller is to see."""
    folder, address, values, flags = _in_at_form(call, arguments)
    with ExitStack() as cleanup:

        def opened(path: str | bytes, mode: int, parent: int | None = None) -> int:
            descriptor = os.open(path, mode, dir_fd=parent)
            cleanup.callback(os.close, descriptor)
            return descriptor

        memory = opened(f"/proc/{caller}/mem", os.O_RDONLY)
        path = os.pread(memory, _PATH_MAX, address).partition(b"\0")[0] if address else b""
        if address and not path and not flags & _AT_EMPTY_PATH:
            raise OSError(errno.ENOENT, "empty path")
        if path.startswith(b"/proc/self/"):  # how glibc names a descriptor
            path = b"/proc/%d/%s" % (caller, path.removeprefix(b"/proc/self/"))
        start = "cwd" if folder == _AT_FDCWD or path.startswith(b"/") else f"fd/{folder}"
        target = opened(f"/proc/{caller}/{start}", os.O_PATH)
        if path:
            target = opened(path, os.O_PATH | (os.O_NOFOLLOW if flags & _AT_SYMLINK_NOFOLLOW else 0), target)
        still_waiting()  # or the process id might be someone else's by now

        pinned = f"/proc/self/fd/{target}"
        if not lies_in(os.readlink(pinned), writable):
            raise OSError(errno.EACCES, "outside the writable folders")
        if "chmod" in call:
            kept = 0 if stat.S_ISDIR(os.fstat(target).st_mode) else stat.S_ISUID | stat.S_ISGID
            os.chmod(pinned, values[0] & 0o7777 & ~kept)
        elif "chown" in call:
            _change_owner(pinned, *(ctypes.c_int(value).value for value in values))
        else:
            times = os.pread(memory, _TWO_TIMESPECS, values[0]).ljust(_TWO_TIMESPECS, b"\0") if values[0] else None
            libc.call("utimensat", _AT_FDCWD, pinned.encode(), times, 0)


def _change_owner(path: str, user: int, group: int) -> None:
    """As far as an ordinary user could, even if we are root."""
    status = os.stat(path)
    if user not in (-1, status.st_uid) or group not in (-1, status.st_gid, os.getegid(), *os.getgroups()):
        raise OSError(errno.EPERM, "a file cannot be given away")
    os.chown(path, user, group)


def _in_at_form(call: str, arguments: Sequence[int]) -> tuple[int, int, Sequence[int], int]:
    """Return the folder descriptor, the path's address, the new values and the flags."""
    count = 2 if "chown" in call else 1
    descriptor = ctypes.c_int(arguments[0]).value
    if call.endswith("at"):
        flags = 0 if call == "fchmodat" else arguments[2 + count]
        return descriptor, arguments[1], arguments[2 : 2 + count], flags
    if call.startswith("f"):
        return descriptor, 0, arguments[1 : 1 + count], 0
    return _AT_FDCWD, arguments[0], arguments[1 : 1 + count], _AT_SYMLINK_NOFOLLOW if call == "lchown" else 0
