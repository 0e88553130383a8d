"""The worker's scratch folder, and the way that scripts' paths lead to files."""

import hashlib
import io
import os
import shutil
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import IO, Any
from weakref import WeakSet

from stepwell import names
from stepwell.api.refusals import Refusals
from stepwell.files.durable import remove_unless_changed
from stepwell.files.trees import fingerprint, remove
from stepwell.protocol import Setup
from stepwell_sandbox.policy import lies_in

_real_open, _real_stat = io.open, os.stat  # a Python script's own lead through `locate`
_MOST_SPARES = 8
_HASHED_UP_TO = 1 << 20


@dataclass
class Sent:
    """A file or folder that has been sent. It is taken when the step ends, from wherever its content is by then."""

    path: str
    state: str = ""


class Workspace:
    def __init__(self, setup: Setup) -> None:
        self.temporary = os.path.join(setup.scratch, "tmp")
        self.lasting = os.path.join(setup.scratch, "lasting")  # for a runtime's own files, which outlast a step
        self.workdir = setup.workdir or self.temporary
        self.refusals = Refusals(setup)
        self._outputs = os.path.join(setup.scratch, "out")
        self._payloads = os.path.join(setup.payloads, "")
        self._path_map = setup.path_map
        self._numbers = count(1)
        self._parents: list[str] = []  # of this step's new paths
        self._spare_parents: list[str] = []
        self._folder_mode = os.stat(self.temporary).st_mode
        self._copies: dict[str, str] = {}
        self._sent: dict[str, Sent] = {}
        self._granted = setup.grants.write
        self.removals: dict[str, str] = {}  # what to delete once the step is committed, with its fingerprint
        self._writers: WeakSet[IO[Any]] = WeakSet()

    def stored(self, payload: str) -> str:
        return self._payloads + payload

    def new_path(self, name: str, create_folder: bool = False) -> str:
        parent = os.path.join(self.temporary, f".{next(self._numbers)}")
        path = os.path.join(parent, os.fsdecode(names.check(os.fsencode(name))))
        try:
            os.rename(self._spare_parents.pop(), parent)
        except IndexError, OSError:
            os.makedirs(parent)
        self._parents.append(parent)
        if create_folder:
            os.mkdir(path)
        return path

    def _spare_empty_parents(self) -> None:
        """Making and removing a folder takes longer than all else in a step that rewrites a small file."""
        for parent in self._parents[: _MOST_SPARES - len(self._spare_parents)]:
            with suppress(OSError):
                if os.lstat(parent).st_mode == self._folder_mode and not os.listdir(parent):
                    os.rename(parent, spare := os.path.join(self.lasting, os.path.basename(parent)))
                    self._spare_parents.append(spare)
        self._parents.clear()

    @property
    def has_copies(self) -> bool:
        return bool(self._copies)

    @property
    def has_sent(self) -> bool:
        return bool(self._sent)

    def is_payload(self, path: str) -> bool:
        return os.path.dirname(path) + "/" == self._payloads or path in self._copies.values()

    def copy_of(self, original: str) -> str | None:
        return self._copies.get(original)

    def private_copy(self, original: str, keep_content: bool = True) -> str:
        """The step's own copy of a file or folder. It is made on the first call."""
        if original not in self._copies:
            path = self.new_path(os.path.basename(original))
            if keep_content or os.path.isdir(original):
                _copy(original, path)
            self._copies[original] = path
        return self._copies[original]

    def locate(self, path: str, mode: str = "r") -> str:
        """Where a script's path leads: through the path map, and to the private copy of a stored payload."""
        path = self.mapped(path)
        if not path.startswith(self._payloads):
            return path
        payload, slash, inner = os.path.normpath(path).removeprefix(self._payloads).partition("/")
        original = self.stored(payload)
        if mode.strip("rbt") and payload and os.path.exists(original):
            self.private_copy(original, keep_content="w" not in mode)
        return self._copies.get(original, original) + slash + inner

    def mapped(self, path: str) -> str:
        return names.mapped_path(path, self._path_map) if self._path_map else path

    def open(self, file: Any, mode: str = "r", *arguments: Any, **options: Any) -> IO[Any]:
        """Python's `open`, which copies a payload before the first write and names the grant that is missing."""
        if not isinstance(file, int):
            file = self.locate(os.fsdecode(file), mode)
        writing = bool(mode.strip("rbt"))
        if writing and isinstance(file, str):
            self.before_write(file)
        try:
            opened: IO[Any] = _real_open(file, mode, *arguments, **options)
        except (PermissionError, FileNotFoundError) as error:
            if isinstance(file, str) and (advice := self.refusals.file(file, writing)):
                raise PermissionError(advice) from error
            raise
        if writing:
            self._writers.add(opened)
        return opened

    def flush(self) -> None:
        """A file that the script left open must not go out with its end missing."""
        for file in list(self._writers):
            if not file.closed:
                file.flush()

    def resolve(self, path: str) -> str:
        """The one name of a script's path. A link at its end stays a link."""
        folder, name = os.path.split(os.path.abspath(self.locate(os.fspath(path))))
        return os.path.join(os.path.realpath(folder), name)

    def note_sent(self, path: str) -> Sent:
        if advice := self.refusals.file(os.path.dirname(path) if os.path.islink(path) else path, writing=False):
            raise PermissionError(advice)
        self.flush()
        sent = self._sent.setdefault(path, Sent(path, state := _state_of(path)))
        if sent.state != state:  # by a write that we could not see coming, so the earlier content is lost
            raise ValueError(f"{path} has changed since it was sent; take a new path for each output")
        return sent

    def before_write(self, path: str) -> None:
        """A send takes the content of its moment, so set that aside if it is about to change."""
        path = self.resolve(path) if self._sent else "/"
        while path != "/":
            if sent := self._sent.pop(path, None):
                self.flush()
                sent.path = self.new_path(os.path.basename(path))
                _copy(path, sent.path)
                self._sent[sent.path] = sent
            path = os.path.dirname(path)

    def plan_removals(self, paths: Iterable[str]) -> None:
        """Only what lies inside a write grant is ever deleted."""
        inside = (path for path in paths if lies_in(os.path.dirname(path), self._granted) and os.path.lexists(path))
        self.removals = {path: fingerprint(path) for path in inside}

    def carry_out_removals(self) -> None:
        for path, state in self.removals.items():
            with suppress(FileNotFoundError):
                if fingerprint(path) == state:  # or someone has put something new there
                    remove_unless_changed(path, state)

    def hand_over_copy(self, path: str) -> int:
        self.flush()
        number = next(self._numbers)
        _copy(path, os.path.join(self._outputs, str(number)))
        return number

    def hand_over(self, paths: Iterable[str]) -> dict[str, int]:
        """Put each file or folder where the host collects it. Only what lies in scratch is moved."""
        self.flush()
        numbers = dict.fromkeys(sorted(paths, reverse=True), 0)  # a file before the folder that holds it
        for path in numbers:
            numbers[path] = next(self._numbers)
            target = os.path.join(self._outputs, str(numbers[path]))
            if not os.path.lexists(path):
                raise FileNotFoundError(f"{path} was sent, but is gone at the end of the step")
            if lies_in(os.path.dirname(path), [self.temporary]) and not _has_ancestor_in(path, numbers):
                os.rename(path, target)
            else:
                _copy(path, target)
        return numbers

    def forget_copies(self) -> None:
        self._copies.clear()

    def clear(self) -> None:
        """Leave nothing of one job for the next to find."""
        self.forget_copies()
        self._sent.clear()
        os.chdir(self.workdir)
        if _real_stat(self.temporary).st_mtime_ns:  # far cheaper than listing it
            has_written = bool(self._parents)
            self._spare_empty_parents()
            for name in os.listdir(self.temporary):
                with suppress(FileNotFoundError):
                    remove(os.path.join(self.temporary, name))
            if not has_written:  # a trip to the warden, which does not pay while steps keep writing
                os.utime(self.temporary, ns=(0, 0))


def _state_of(path: str) -> str:
    """Times can be too coarse to tell two quick writes apart, so a small file's content counts too."""
    status = os.lstat(path)
    if not stat.S_ISREG(status.st_mode) or status.st_size > _HASHED_UP_TO:
        return fingerprint(path)
    with _real_open(path, "rb") as file:
        return hashlib.file_digest(file, "blake2b").hexdigest()


def _has_ancestor_in(path: str, others: dict[str, int]) -> bool:
    while (path := os.path.dirname(path)) != "/":
        if path in others:
            return True
    return False


def _copy(source: str, target: str) -> None:
    """Links are copied as links, for the host to refuse."""
    if os.path.isdir(source) and not os.path.islink(source):
        os.mkdir(target)
        for name in os.listdir(source):
            _copy(os.path.join(source, name), os.path.join(target, name))
    else:
        shutil.copyfile(source, target, follow_symlinks=False)
        if not os.path.islink(target):
            status = os.stat(source)
            os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
