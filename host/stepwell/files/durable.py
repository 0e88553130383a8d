"""Moves and copies that never overwrite, and syncs that make them last."""

import errno
import fcntl
import os
import shutil
import signal
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from stepwell import names
from stepwell.files.mounts import mount_of
from stepwell.files.pins import pinned, pinned_entry
from stepwell.files.trees import fingerprint, remove, walk
from stepwell_sandbox import libc

_AT_FDCWD = -100
_RENAME_NOREPLACE = 1
_SYNC_FILE_SYSTEM_FROM = 32  # one flush of the file system is then cheaper than one for each file


class NotPlain(OSError):
    """A payload is made of files and folders alone."""


def rename_new(source: str, target: str) -> None:
    """Rename, or raise FileExistsError."""
    try:
        libc.call("renameat2", _AT_FDCWD, os.fsencode(source), _AT_FDCWD, os.fsencode(target), _RENAME_NOREPLACE)
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise OSError(error.errno, error.strerror, source, None, target) from None
        _rename_new_without_flag(source, target)


def _rename_new_without_flag(source: str, target: str) -> None:
    """NFS has no RENAME_NOREPLACE, but its links never overwrite, and a folder only ever replaces an empty one."""
    if os.path.lexists(target):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), target)
    try:
        os.link(source, target, follow_symlinks=False)
    except PermissionError:  # a folder, or a file system without links
        os.rename(source, target)
    else:
        os.unlink(source)


def put_back(moved: str, path: str) -> str:
    """Give a file its name again or, if that is taken by now, one beside it. Return the name."""
    folder, name = os.path.split(path)
    try:
        rename_new(moved, path)
    except FileExistsError:
        name = os.fsdecode(names.decorate(os.fsencode(name), after=f"-{os.urandom(3).hex()}"))
        rename_new(moved, os.path.join(folder, name))
    return name


@contextmanager
def beside(target: str) -> Iterator[str]:
    """Yield a path to fill and then rename to `target`. Hot folders ignore it, and what is left there is removed."""
    partial = os.path.join(os.path.dirname(target), f".{os.urandom(8).hex()}.part")
    try:
        yield partial
    finally:
        if os.path.lexists(partial):
            remove(partial)


def remove_unless_changed(path: str, expected: str) -> bool:
    """Only once it has left its name can we be sure, by its fingerprint, that no other has just taken its place."""
    os.rename(path, aside := os.path.join(os.path.dirname(path), f".{os.urandom(8).hex()}.removed"))
    is_same = False
    try:
        is_same = fingerprint(aside) == expected
    finally:
        if not is_same:
            put_back(aside, path)
    if is_same:
        remove(aside)
    return is_same


def plain_entries(path: str) -> list[tuple[str, os.stat_result]]:
    entries = list(walk(path))
    for each, status in entries:
        check_plain(each[len(path) :].lstrip("/"), status)
    return entries


def check_plain(inner_name: str, status: os.stat_result) -> None:
    if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
        kind = "a link" if stat.S_ISLNK(status.st_mode) else "neither a file nor a folder"
        raise NotPlain(f"{f'{inner_name!r} in it' if inner_name else 'it'} is {kind}")


def copy(source: str, target: str, link: bool = False) -> None:
    """Copy a payload, streamed, with its times. With `link`, files share their content where they can."""
    (_, status), *inner = plain_entries(source)
    _copy_entry(source, status, target, link)
    for path, status in inner:
        destination = f"{target}/{path.removeprefix(source).lstrip('/')}"
        with (
            pinned_entry(path, os.path.dirname(source)) as original,
            pinned_entry(destination, os.path.dirname(target)) as duplicate,
        ):
            _copy_entry(original, status, duplicate, link)


def _copy_entry(source: str, status: os.stat_result, target: str, link: bool) -> None:
    if stat.S_ISDIR(status.st_mode):
        os.mkdir(target)
    elif not (link and _linked(source, target)):
        copy_file(source, target)


def _linked(source: str, target: str) -> bool:
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.EMLINK, errno.ENOTSUP):
            raise
        return False
    return True


def copy_file(source: str, target: str) -> None:
    # The flags matter when someone swaps the file for a link or a pipe after it was looked at.
    with open(os.open(source, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0) as reader:
        status = os.fstat(reader.fileno())
        check_plain("", status)
        mode = 0o600 | status.st_mode & 0o777
        with open(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as writer:
            shutil.copyfileobj(reader, writer, 1 << 20)
            writer.flush()
            with suppress(PermissionError):  # some shares give new files to another user
                os.utime(writer.fileno(), ns=(status.st_atime_ns, status.st_mtime_ns))


def sync(paths: Iterable[str]) -> None:
    """Flush files and folders of one file system."""
    unique = list(dict.fromkeys(paths))
    many = len(unique) >= _SYNC_FILE_SYSTEM_FROM
    # A network or FUSE file system may do nothing on syncfs.
    whole = many and _flushes_whole(unique[0])
    for path in unique[:1] if whole else unique:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            libc.call("syncfs" if whole else "fsync", descriptor)
        except OSError as error:
            if error.errno != errno.EINVAL:  # some shares cannot sync a folder
                raise
        finally:
            os.close(descriptor)


def _flushes_whole(path: str) -> bool:
    return mount_of(path).kind in ("ext4", "xfs", "btrfs", "tmpfs", "overlay")


def sync_trees(roots: Iterable[str]) -> None:
    """Flush payloads of one file system, with the folders that hold them."""
    sync(path for root in roots for path in (*(each for each, _ in walk(root)), os.path.dirname(root)))


def ensure_folder(folder: str) -> str:
    """Create a folder and its parents so that they survive a power cut."""
    if not os.path.isdir(folder):
        parent = ensure_folder(os.path.dirname(folder))
        with suppress(FileExistsError):
            os.mkdir(folder)
        sync([parent])
    return folder


def ensure_real_folder(folder: str) -> str:
    """The same for a real path that scripts may be able to change. Raise OSError if a link has appeared in it."""
    with suppress(FileNotFoundError), pinned(folder):
        return folder
    with pinned(ensure_real_folder(os.path.dirname(folder))) as parent:
        with suppress(FileExistsError):
            os.mkdir(f"{parent}/{os.path.basename(folder)}")
        sync([parent])
    return folder


def has_writer(path: str) -> bool | None:
    """Whether a process has the file open for writing; None if the kernel will not tell, as for others' files."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        # Someone who opens the file while we hold the lease raises a signal: pick one that is ignored by default.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return True if error.errno == errno.EAGAIN else None
    finally:
        os.close(descriptor)
    return False
