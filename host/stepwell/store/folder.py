"""The layout of a state folder, and who may use which part."""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import blake2b
from pathlib import Path

from stepwell.errors import StepwellError
from stepwell.files import durable, trees
from stepwell.files.mounts import mount_of

_NEARLY_FULL = 1 << 20  # a write that failed has given back what it took


class StateFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.path.realpath(path)
        self.as_given = Path(path).absolute()
        self.database = os.path.join(self.path, "jobs.db")
        self.staging = os.path.join(self.path, "staging")  # nothing here is the only copy, unless a move names it
        self.work = os.path.join(self.path, "work")  # the workers' scratch folders
        self.data = os.path.join(self.path, "data")  # for scripts to keep files in
        self._payloads = os.path.join(self.path, "payloads")
        self._doorbell = os.path.join(self.path, "doorbell")

    def create(self) -> None:
        if (mount := mount_of(self.path)).is_remote:
            raise StepwellError(
                f"{self.path}: the state folder is on a network mount ({mount.kind}), where SQLite cannot keep "
                "its promises; put it on a local disk with --state"
            )
        if os.path.exists(self.database) and os.path.getsize(self.database):
            return
        if holder := next(
            (each for each in (self._payloads, self.staging) if os.path.isdir(each) and any(trees.walk_files(each))),
            None,
        ):
            raise StepwellError(
                f"{self.database} is missing or empty, but {holder} still holds the files of jobs; "
                "restore the database, or move those files to a safe place"
            )
        os.makedirs(self.path, mode=0o700, exist_ok=True)
        for folder in (self.staging, self.work, self._payloads):
            os.makedirs(folder, exist_ok=True)
        durable.sync([self.path, os.path.dirname(self.path)])

    def disk_trouble(self) -> str | None:
        with suppress(OSError):
            disk = os.statvfs(self.path)
            if disk.f_flag & os.ST_RDONLY:
                return "its disk is read-only"
            if disk.f_bavail * disk.f_frsize < _NEARLY_FULL or (disk.f_files and not disk.f_favail):
                return "its disk is full"
        return None

    def payloads(self, flow: str) -> str:
        return f"{self._payloads}/{folder_name(flow)}"

    def private(self, element_id: str) -> str:
        """A folder that an element may keep files in. Nothing but the element ever empties it."""
        return durable.ensure_folder(os.path.join(self.path, "elements", element_id))

    def new_staging_path(self) -> str:
        return os.path.join(self.staging, os.urandom(12).hex())

    @contextmanager
    def staging_area(self) -> Iterator[str]:
        """A folder for another process than the host's, which `abandoned` spares while the block runs."""
        with locked(durable.ensure_folder(self.staging), fcntl.LOCK_SH):
            yield durable.ensure_folder(self.new_staging_path())

    def abandoned(self) -> list[str]:
        """What an earlier host left. Only true in a transaction that has finished all promised moves."""
        found = [entry.path for entry in os.scandir(durable.ensure_folder(self.work))]
        with suppress(BlockingIOError), locked(durable.ensure_folder(self.staging), fcntl.LOCK_EX | fcntl.LOCK_NB):
            found += (entry.path for entry in os.scandir(self.staging))
        return found

    @contextmanager
    def hosting(self) -> Iterator[int]:
        """Be the one host of this folder. Yields a descriptor that is readable after each `ring`."""
        with open(os.path.join(self.path, "host.lock"), "a+") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                lock.seek(0)
                raise StepwellError(f"a host is already running on {self.path} (process {lock.read()})") from None
            lock.truncate(0)
            print(os.getpid(), end="", file=lock, flush=True)
            with suppress(FileExistsError):
                os.mkfifo(self._doorbell, 0o600)
            with open(os.open(self._doorbell, os.O_RDWR | os.O_NONBLOCK), "rb", buffering=0) as doorbell:
                yield doorbell.fileno()

    def ring(self) -> bool:
        """Tell the host that the database has changed. Return whether one is running."""
        try:
            with open(os.open(self._doorbell, os.O_WRONLY | os.O_NONBLOCK), "wb", buffering=0) as doorbell:
                doorbell.write(b"!")
        except OSError:
            return False
        return True


@cache
def folder_name(name: str) -> str:
    """Readable, and different for every name."""
    return (
        re.sub(r"\W", "-", name, flags=re.ASCII)[:40]
        + "-"
        + blake2b(name.encode(errors="replace"), digest_size=6).hexdigest()
    )


@contextmanager
def locked(folder: str, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)
