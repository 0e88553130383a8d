import os
from typing import TYPE_CHECKING, Literal, NamedTuple

from stepwell import names, values
from stepwell.errors import did_you_mean
from stepwell.files.trees import fingerprint, walk_files
from stepwell.protocol import MAX_DELAY, MAX_PRIORITY, MAX_SENDS, JobRecord, Ticket
from stepwell.values import Json

if TYPE_CHECKING:
    from stepwell.api.step import Step


class PendingSend(NamedTuple):
    route: str
    ticket: Ticket
    path: str | None  # None: the job's payload, as it is when the step ends
    name: bytes | None


class Job:
    """A file, a folder or just variables, on its way through a flow.

    Nothing that a script does to a job takes effect until the step has ended.
    """

    __slots__ = (
        "_delay",
        "_error",
        "_fate",
        "_notes",
        "_priority",
        "_record",
        "_sends",
        "_sent_as",
        "_step",
        "_variables",
    )

    def __init__(self, record: JobRecord, step: "Step") -> None:
        self._record = record
        self._step = step
        self._priority = record.priority
        self._variables: dict[str, Json] | None = None
        self._notes: dict[str, Json] | None = None
        self._sends: list[PendingSend] = []
        self._sent_as: dict[str, str] = {}
        self._fate: Literal["move", "hold", "retry", "fail"] | None = None
        self._error: str | None = None
        self._delay: float | None = None

    def __repr__(self) -> str:
        return f"<Job {self.id} {self.name}>"

    @property
    def id(self) -> int:
        """The number that `stepwell jobs` shows. 0 for a job that this step created."""
        return self._record.id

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
        if self._record.payload and self._step._runs_programs:  # they expect to change what they are given
            return self.writable_path()
        return self._current_path()

    def writable_path(self) -> str:
        """The path of a private copy of the payload, which takes its place if the step succeeds."""
        return self._step._workspace.private_copy(self._require_payload())

    def is_file(self) -> bool:
        """Whether the payload is a single file."""
        return os.path.isfile(self._current_path())

    def is_folder(self) -> bool:
        """Whether the payload is a folder."""
        return os.path.isdir(self._current_path())

    def is_type(self, extension: str) -> bool:
        """Whether the file has this extension, in any case. For a folder: whether a file directly in it has."""
        if self.is_folder():
            with os.scandir(self._current_path()) as entries:
                candidates = [entry.name for entry in entries if entry.is_file()]
        else:
            candidates = [self.name]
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
        return self._step.read_text(self._require_payload(), encoding)

    def write_text(self, text: str, encoding: str | None = None) -> None:
        """Replace the payload's content."""
        self._step.write_text(self._step._workspace.private_copy(self._require_payload(), False), text, encoding)

    def create_path_with_name(self, name: str, create_folder: bool = False) -> str:
        """A new temporary path that ends in `name`. What is not sent is deleted when the step ends."""
        return self._step.create_path_with_name(name, create_folder)

    def create_path_with_extension(self, extension: str, create_folder: bool = False) -> str:
        """A new temporary path with the job's name and this extension, or none if it is empty."""
        name = f"{self.name_proper or 'job'}.{extension.lstrip('.')}".rstrip(".")
        return self.create_path_with_name(names.readable(names.decorate(name.encode())), create_folder)

    @property
    def variables(self) -> dict[str, Json]:
        """A copy of all the job's variables."""
        copy: dict[str, Json] = values.plain(self._open_variables(), depth=-1)
        return copy

    def get(self, name: str, default: Json = None) -> Json:
        """A copy of a variable's value, or `default` if it is not set."""
        variables = self._open_variables()
        return values.plain(variables[name]) if name in variables else default

    def set(self, name: str, value: Json) -> None:
        """Set a variable to a JSON value. Earlier sends keep the value that they saw."""
        self._open_variables()[values.text(name, "a variable's name")] = self._step._storable(name, value)

    def unset(self, name: str) -> None:
        """Remove a variable, if it is set."""
        self._open_variables().pop(name, None)

    def get_note(self, name: str, default: Json = None) -> Json:
        """A value that travels with the job like a variable, but is not listed among them."""
        return values.plain(self._open_notes().get(name, default))

    def set_note(self, name: str, value: Json) -> None:
        """Set such a value, or remove it with null."""
        if value is None:
            self._open_notes().pop(name, None)
        else:
            self._open_notes()[values.text(name, "a note's name")] = self._step._storable(name, value)

    @property
    def priority(self) -> int:
        """Jobs with a higher priority go first. It starts at 0."""
        return self._priority

    @priority.setter
    def priority(self, priority: float) -> None:
        self._priority = max(-MAX_PRIORITY, min(round(priority), MAX_PRIORITY))

    @property
    def error(self) -> str | None:
        """Why the job's last step failed, if it did. This is what a script on an error route reads."""
        return self._record.error

    def send(self, route: str | None = None, path: str | None = None, name: str | None = None) -> None:
        """Send the payload, or the file or folder at `path`, along a route (by default `success`).

        Each call makes one output, with the variables as they are at the call.
        """
        if self._is_settled("send"):
            return
        route = "success" if route is None else values.text(route, "a route")
        routes = self._step._element.routes
        if routes and route != "success" and route not in routes:
            raise ValueError(f"element '{self._step.element}' has no route '{route}'{did_you_mean(route, routes)}")
        if len(self._sends) >= MAX_SENDS:
            raise ValueError(f"a step may send {MAX_SENDS:,} outputs at most")
        output = self._output_at(os.fspath(path)) if path else None
        if name is None and output:
            name = os.path.basename(output)
        given = None if name is None else names.check(os.fsencode(name).rstrip(b"/").rpartition(b"/")[2])
        self._sends.append(PendingSend(route, self._ticket(), output, given))
        self._fate = self._fate or "move"

    def send_to_null(self) -> None:
        """End the job here with no output. Its payload is deleted."""
        if not self._is_settled("send_to_null"):
            self._fate = self._fate or "move"

    def fail(self, message: str) -> None:
        """Fail the job, as an exception would. The script goes on, but none of its sends takes effect."""
        if not self._is_settled("fail"):
            self._fate, self._error = "fail", self._step._message(message)

    def retry(self, message: str, seconds: float = 0) -> None:
        """Give up this attempt and run again after `seconds`, whatever the element's `retry` says."""
        if not self._is_settled("retry"):
            self._delay = checked_delay(seconds)
            self._fate, self._error = "retry", self._step._message(message)

    def hold(self, seconds: float | None = None) -> None:
        """Keep the job at this element until another step sends it, an operator retries it or `seconds` pass."""
        if not self._is_settled("hold"):
            self._fate, self._delay = "hold", None if seconds is None else checked_delay(seconds)

    def _is_settled(self, call: str) -> bool:
        if self._error is not None:
            self._step.logger.warn(f"{call} is ignored, because the job has failed")
        return self._error is not None

    def _original_path(self) -> str:
        if self._record.payload:
            return self._step._workspace.stored(self._record.payload)
        return os.fsdecode(self._record.reference or b"")

    def _current_path(self) -> str:
        original = self._original_path()
        return self._step._workspace.copy_of(original) or original

    def _require_payload(self) -> str:
        if path := self._original_path():
            return path
        raise FileNotFoundError("the job has no payload")

    def _file_sizes(self) -> list[int]:
        path = self._current_path()
        return [status.st_size for _, status in walk_files(path)] if path else []

    def _output_at(self, path: str) -> str | None:
        """Resolve a path given to a send; None if it is the job's own payload."""
        workspace = self._step._workspace
        folder, name = os.path.split(os.path.abspath(workspace.locate(path)))
        path = os.path.join(os.path.realpath(folder), name)
        if path in (self._original_path(), self._current_path()):
            return None
        if advice := workspace.refusals.file(os.path.dirname(path) if os.path.islink(path) else path, writing=False):
            raise PermissionError(advice)
        # Content is taken when the step ends, so a path that is filled anew would send its last content twice.
        workspace.flush()
        state = fingerprint(path)
        if self._sent_as.setdefault(path, state) != state:
            raise ValueError(f"{path} has changed since it was sent; take a new path for each output")
        return path

    def _open_variables(self) -> dict[str, Json]:
        if self._variables is None:
            self._variables = values.decode_object(self._record.variables)
        return self._variables

    def _open_notes(self) -> dict[str, Json]:
        if self._notes is None:
            self._notes = values.decode_object(self._record.notes)
        return self._notes

    def _ticket(self) -> Ticket:
        record = self._record
        return Ticket(
            record.variables if self._variables is None else values.pack(self._variables),
            record.notes if self._notes is None else values.pack(self._notes),
            self._priority,
        )


def checked_delay(seconds: float) -> float:
    if not 0 <= seconds <= MAX_DELAY:
        raise ValueError(f"a delay must lie between 0 seconds and 100 years, not {seconds}")
    return float(seconds)
