"""Takes what a step has made out of the worker's reach, and makes sure that it stays as it is."""

import os
import stat

from stepwell.files import durable, trees


def _default_modes() -> int:
    with open("/proc/self/status") as status:  # os.umask could only be read by changing it
        return 0o777 & ~next(int(line.split()[1], 8) for line in status if line.startswith("Umask:"))


_OPEN_MODE = _default_modes()


def adopt(source: str, target: str) -> int:
    """Return its size. Raise OSError unless the output is made of plain files and folders. The caller syncs it."""
    size = 0
    os.rename(source, target)  # follows no link, and from here on the worker can open nothing in it
    for path, status in trees.walk(target):
        durable.check_plain(path[len(target) :].lstrip("/"), status)
        size += status.st_size
        # A temporary file is private by default, which a delivered one should not be.
        mode = _OPEN_MODE if stat.S_ISDIR(status.st_mode) or status.st_mode & 0o100 else _OPEN_MODE & 0o666
        if stat.S_IMODE(status.st_mode) != mode:
            os.chmod(path, mode)
        if stat.S_ISREG(status.st_mode) and (status.st_nlink > 1 or durable.has_writer(path) is not False):
            replacement = f"{target}.copy"
            durable.copy_file(path, replacement)
            os.replace(replacement, path)
    return size
