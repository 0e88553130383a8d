import os
from contextlib import suppress

from stepwell import names, values
from stepwell.api.job.state import JobState, PayloadFacts
from stepwell.files.trees import walk_files


class Payload(JobState):
    """The job's file or folder."""

    __slots__ = ()

    @property
    def name(self) -> str:
        """The name of the file or folder, with its extension."""
        return names.readable(self._record.name)

    @property
    def name_proper(self) -> str:
        """The name without its extension."""
        return os.path.splitext(self.name)[0]

    @property
    def extension(self) -> str:
        """The extension without its dot, or empty text."""
        return os.path.splitext(self.name)[1][1:]

    @property
    def unique_name_prefix(self) -> str:
        """The letters and digits that set the payload's name on disk apart from all others."""
        return names.unique_prefix(self._record.id)

    @property
    def path(self) -> str:
        """Where the payload can be read, or empty text if the job has none."""
        if (
            self._record.payload and self._step._runs_programs and not self._snapshot
        ):  # they expect to change what they are given
            return self.writable_path()
        return self._current_path()

    def writable_path(self) -> str:
        """The path of a private copy of the payload, which takes its place if the step succeeds."""
        self._require_live()
        return self._step._workspace.private_copy(self._require_payload())

    @property
    def mac_type(self) -> str:
        """The classic Mac type code, which files on Linux do not have: always empty."""
        return ""

    @property
    def mac_creator(self) -> str:
        """The classic Mac creator code, which files on Linux do not have: always empty."""
        return ""

    def is_file(self) -> bool:
        """Whether the payload is a single file."""
        return self._snapshot.is_file if self._snapshot else os.path.isfile(self._current_path())

    def is_folder(self) -> bool:
        """Whether the payload is a folder."""
        return self._snapshot.is_folder if self._snapshot else os.path.isdir(self._current_path())

    def is_type(self, extension: str) -> bool:
        """Whether the file has this extension, in any case. For a folder: whether a file directly in it has."""
        candidates = self._snapshot.top_names if self._snapshot else self._top_names()
        return any(os.path.splitext(name)[1][1:].lower() == extension.lstrip(".").lower() for name in candidates)

    @property
    def file_count(self) -> int:
        """How many files the payload has, at any depth."""
        return len(self._file_sizes())

    @property
    def byte_count(self) -> int:
        """The size of the payload, with all its files."""
        return sum(self._file_sizes())

    def read_text(self, encoding: str | None = None) -> str:
        """The payload's text: UTF-8 unless another encoding is given. Line ends stay as they are."""
        return self._step.read_text(self._require_payload() and self._current_path(), encoding)

    def write_text(self, text: str, encoding: str | None = None) -> None:
        """Replace the payload's content."""
        self._require_live()
        values.text(text, "a file's content").encode(encoding or "utf-8")  # fail before the payload is touched
        self._step.write_text(self._step._workspace.private_copy(self._require_payload(), False), text, encoding)

    def create_path_with_name(self, name: str, create_folder: bool = False) -> str:
        """A new temporary path that ends in `name`. What is not sent is deleted when the step ends."""
        self._require_live()
        return self._step.create_path_with_name(name, create_folder)

    def create_path_with_extension(self, extension: str, create_folder: bool = False) -> str:
        """A new temporary path with the job's name and this extension, or none if it is empty."""
        name = f"{self.name_proper or 'job'}.{extension.lstrip('.')}".rstrip(".")
        return self.create_path_with_name(names.readable(names.decorate(name.encode())), create_folder)

    def _top_names(self) -> list[str]:
        if not self.is_folder():
            return [self.name]
        with os.scandir(self._current_path()) as entries:
            return [entry.name for entry in entries if entry.is_file()]

    def _file_sizes(self) -> list[int]:
        if self._snapshot:
            return self._snapshot.sizes
        path = self._current_path()
        return [status.st_size for _, status in walk_files(path)] if path else []

    def _freeze(self) -> None:
        """Make this a read-only view of a job that other steps may move at any moment."""
        facts = PayloadFacts(False, False, [], [])
        with suppress(FileNotFoundError):
            facts = PayloadFacts(self.is_file(), self.is_folder(), self._top_names(), self._file_sizes())
        self._snapshot = facts
