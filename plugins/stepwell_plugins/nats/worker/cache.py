"""Files that a worker has had, by content, so that a jar or a payload that comes again need not travel again."""

import os
import shutil
import threading
import time
from contextlib import suppress

from stepwell_plugins.nats.messages import Entry

_SMALLEST = 64 << 10  # a smaller file is fetched as fast as it is looked up
_UNUSED_SECONDS = 600  # jobs' files should not linger on a worker


class Cache:
    def __init__(self, folder: str, capacity: int) -> None:
        os.mkdir(folder)
        self._folder = folder
        self._capacity = capacity
        self._size = 0
        self._used: dict[tuple[bytes, int], float] = {}  # by digest and size, the longest unused first
        self._lock = threading.Lock()

    def _path(self, key: tuple[bytes, int]) -> str:
        return os.path.join(self._folder, f"{key[0].hex()}-{key[1]}")

    def keep(self, entry: Entry, path: str | bytes) -> None:
        """The file must have the entry's digest, and be where no script can change it."""
        key = entry.digest, entry.size
        with self._lock, suppress(OSError):
            if _SMALLEST <= entry.size <= self._capacity and key not in self._used:
                os.link(path, self._path(key))
                self._used[key] = time.monotonic()
                self._size += entry.size
        self.trim()

    def place(self, entry: Entry, path: bytes) -> bool:
        key = entry.digest, entry.size
        with self._lock:
            if self._used.pop(key, None) is None:
                return False
            self._used[key] = time.monotonic()
            try:
                if os.stat(self._path(key)).st_nlink == 1:  # links share their times, so only one at a time
                    os.link(self._path(key), path)
                    return True
                source = open(self._path(key), "rb")  # noqa: SIM115
            except FileNotFoundError:  # someone has cleared the disk
                return False
        with source, open(path, "xb") as target:
            shutil.copyfileobj(source, target, 1 << 20)
        return True

    def trim(self) -> None:
        with self._lock:
            while self._used:
                key, used = next(iter(self._used.items()))
                if self._size <= self._capacity and time.monotonic() - used < _UNUSED_SECONDS:
                    break
                del self._used[key]
                self._size -= key[1]
                with suppress(FileNotFoundError):
                    os.unlink(self._path(key))
