"""The file system as a legacy script sees it: Windows paths, refusals that name the grant, and careful removal."""

import errno
import os
import re
import stat
from collections.abc import Container, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from stepwell import Job
from stepwell.files import durable, trees
from stepwell.worker import Environment
from stepwell_plugins.switch.classes.text import text
from stepwell_sandbox.policy import lies_in

_WINDOWS_PATH = re.compile(r"[A-Za-z]:(?:[\\/]|$)|\\\\")


class Refused(PermissionError):
    """By the sandbox. Functions that report failure as `false` let this one through."""


class Disk:
    """Scripts delete a file and then send the job that they made of it, which a failure in between would lose.

    So a file that was there before the step only seems to be gone, and is deleted once the step is committed.
    """

    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._workspace = environment.workspace
        self._made: set[str] = set()
        self._writers: set[IO[bytes]] = set()
        self.refusals = self._workspace.refusals
        self.current = self._start = os.path.realpath(self._workspace.workdir)
        self._until_end: ExitStack | None = None
        self.removed: dict[str, Job | None] = {}  # each with the job that was made last at the time
        self.newest_job: Job | None = None
        self.defers = False  # only jobArrived and timerFired end in a commit

    @property
    def until_end(self) -> ExitStack:
        """What to undo when the entry point has returned."""
        self._until_end = self._until_end or ExitStack()
        return self._until_end

    def finish(self) -> None:
        """The entry point has returned."""
        self.removed, self.newest_job, self.current = {}, None, self._start
        self._made.clear()
        if self._writers or self._until_end:
            with self.until_end:
                self._until_end = None
                for file in list(self._writers):
                    self.close(file)

    def warn(self, message: str) -> None:
        self._environment.log("warning", message)

    def absolute(self, path: object, folder: str | None = None) -> str:
        """A backslash is a separator, unless the path works with it as part of a name."""
        if not (given := self._workspace.mapped(text(path))) or _WINDOWS_PATH.match(given):
            return given.replace("\\", "/") if given[1:2] == ":" else given
        start = self.current if folder is None else folder
        if _WINDOWS_PATH.match(start):
            return f"{start}/{given}"
        literal, joined = (os.path.abspath(os.path.join(start, each)) for each in (given, given.replace("\\", "/")))
        return literal if literal != joined and os.path.lexists(literal) else joined

    def to_read(self, path: object) -> str:
        located = self._locate(path, "r")
        if advice := self.refusals.file(located, writing=False):
            raise Refused(advice)
        if self._is_removed(located):
            raise FileNotFoundError(f"{located} has been removed")
        return located

    def to_change(self, path: object, mode: str = "r+") -> str:
        located = self._locate(path, mode)
        if advice := self.refusals.file(located, writing=True):
            raise Refused(advice)
        if gone := self._is_removed(located):
            self._remove_now(gone)
        if os.path.lexists(located):
            self._workspace.before_write(located)
        else:
            self._made.add(located)
        return located

    def as_seen(self, path: str) -> str:
        """For what reads the disk directly: first remove for good what only seems to be gone there."""
        if gone := self._is_removed(path):
            self._remove_now(gone)
        elif self.removed and os.path.isdir(path):
            inside = os.path.join(path, "")
            for gone in [each for each in self.removed if each.startswith(inside)]:
                self._remove_now(gone)
        return path

    def for_others(self, word: str) -> str:
        """An argument for a program or for the Job class, which may or may not be a path."""
        mapped = self._workspace.mapped(word)
        if not mapped.startswith("/"):
            return mapped
        if "\\" in mapped and os.path.isdir(os.path.dirname(self.absolute(mapped))):
            mapped = self.absolute(mapped)
        return self.as_seen(self._workspace.locate(mapped))

    def status(self, path: object) -> os.stat_result | None:
        if not text(path):
            return None
        try:
            located = self._locate(path, "r")
            # Scripts test each folder on the way down to theirs.
            return os.stat(located if os.path.isdir(located) and not self.removed else self.to_read(path))
        except FileNotFoundError, NotADirectoryError:
            return None

    def is_file(self, path: object) -> bool:
        status = self.status(path)
        return status is not None and stat.S_ISREG(status.st_mode)

    def is_folder(self, path: object) -> bool:
        status = self.status(path)
        return status is not None and stat.S_ISDIR(status.st_mode)

    def permits(self, path: str, access: int) -> bool:
        if self.status(path) is None:
            return False
        located = self._locate(path, "r")
        if access != os.X_OK and lies_in(located, [self._environment.setup.payloads]):
            return True
        return not self.refusals.file(located, writing=access == os.W_OK) and os.access(located, access)

    def names_in(self, path: str) -> list[str]:
        folder = self.to_read(path)
        with self.explaining():
            return [name for name in os.listdir(folder) if os.path.join(folder, name) not in self.removed]

    def open(self, path: object, mode: str) -> IO[bytes]:
        located = self.to_read(path) if mode == "rb" else self.to_change(path, mode)
        with self.explaining():
            file = self._workspace.open(located, mode)
        if mode != "rb":
            self._writers.add(file)
        return file

    def flush(self) -> None:
        self._workspace.flush()

    def close(self, file: IO[bytes]) -> None:
        wrote = file in self._writers
        self._writers.discard(file)
        file.close()
        if wrote and os.path.exists(file.name):
            self.secure(file.name)

    def secure(self, path: str) -> None:
        """The job may be deleted on the strength of this copy, so it must survive a power cut."""
        if not self._is_scratch(path):
            durable.sync_trees([path])

    @contextmanager
    def replacing(self, path: object) -> Iterator[str]:
        """Yield a path to fill, which takes the place of `path` only when it is whole."""
        target = self.to_change(path, "w")
        if not os.path.isdir(os.path.dirname(target)):
            raise FileNotFoundError(f"there is no folder {os.path.dirname(target)}")
        with durable.beside(target) as partial, self.explaining():
            yield partial
            self.secure(partial)
            os.replace(partial, target)
        self.secure(target)

    def copy(self, source: object, target: object) -> None:
        """A folder merges into one that is there."""
        origin = self.as_seen(self.to_read(source))
        self.flush()
        with self.explaining():
            entries = durable.plain_entries(os.path.realpath(origin))
            destination = self.to_change(target)
            if lies_in(os.path.realpath(destination), [entries[0][0]]):
                raise OSError(f"{origin} cannot be copied into itself")
            os.makedirs(os.path.dirname(destination), exist_ok=True)
            if not (os.path.isdir(origin) and os.path.isdir(destination)):
                with self.replacing(destination) as partial:
                    durable.copy(entries[0][0], partial)
                return
            for name in os.listdir(origin):
                self.copy(os.path.join(origin, name), os.path.join(destination, name))

    def move(self, source: object, target: object, overwrite: bool) -> None:
        if self.status(source) is None:
            raise FileNotFoundError(f"there is no {self.absolute(source)}")
        if not overwrite and self.status(target):
            raise FileExistsError(f"{self.absolute(target)} is there already")
        origin, destination = self.to_change(source), self.to_change(target)
        if self._is_scratch(origin) == self._is_scratch(destination):
            try:
                os.replace(self.as_seen(origin), destination)
            except OSError as error:
                if error.errno not in (errno.EXDEV, errno.ENOTEMPTY, errno.ENOENT):
                    raise
            else:
                return self.secure(destination)
        self.copy(origin, destination)
        return self.remove(origin)

    def remove_file(self, path: object) -> None:
        if not self.is_file(path):
            raise FileNotFoundError(f"there is no file {self.absolute(path)}")
        self.remove(path)

    def remove(self, path: object) -> None:
        located = self.to_change(path, "w")
        if advice := self.refusals.file(os.path.dirname(located), writing=True):
            raise Refused(advice)
        if not self.defers or self._is_scratch(located) or _at_or_above(located, self._made):
            self._remove_now(located)
        else:
            self.removed[located] = self.newest_job

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if not error.filename:
                raise
            raise OSError(f"{error.filename2 or error.filename}: {error.strerror}") from None

    def _locate(self, path: object, mode: str) -> str:
        if not (absolute := self.absolute(path)):
            raise FileNotFoundError("the path is empty")
        if _WINDOWS_PATH.match(absolute):
            raise Refused(f"{absolute} is a Windows path; say where it leads with `map_path:` or --map-path")
        return self._workspace.locate(absolute, mode)

    def _is_scratch(self, path: str) -> bool:
        return lies_in(path, [self._environment.setup.scratch])

    def _is_removed(self, path: str) -> str | None:
        return _at_or_above(path, self.removed) if self.removed else None

    def _remove_now(self, path: str) -> None:
        self.removed.pop(path, None)
        if os.path.lexists(path):
            trees.remove(path)


def _at_or_above(path: str, paths: Container[str]) -> str | None:
    while path not in paths:
        if path == (path := os.path.dirname(path)):
            return None
    return path
