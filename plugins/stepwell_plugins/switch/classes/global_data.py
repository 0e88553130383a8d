"""Global data: texts that all scripts of a host share, and that last. A change shows at once, as in Switch."""

import fcntl
import os
from hashlib import sha256

from stepwell.files import durable
from stepwell_plugins.switch.classes.disk import Disk


class GlobalData:
    """One file for each value, in a folder for each scope."""

    def __init__(self, disk: Disk, folder: str) -> None:
        self._disk = disk
        self._folder = folder
        self._lock: int | None = None

    def get(self, scope: str, tag: str) -> str:
        try:
            with open(os.path.join(self._folder, _name(scope), _name(tag)), "rb") as file:
                return file.read().decode()
        except FileNotFoundError:
            return ""

    def set(self, scope: str, tag: str, value: str) -> None:
        with self._disk.replacing(os.path.join(self._scope(scope), _name(tag))) as partial, open(partial, "wb") as file:
            file.write(value.encode())

    def lock(self, scope: str) -> None:
        """A script has one lock at most, so that two cannot wait for each other."""
        self.unlock()
        self._disk.until_end.callback(self.unlock)
        self._lock = os.open(self._scope(scope), os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)

    def unlock(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
        self._lock = None

    def _scope(self, scope: str) -> str:
        return durable.ensure_folder(os.path.join(self._folder, _name(scope)))


def _name(text: str) -> str:
    return sha256(text.encode()).hexdigest()
