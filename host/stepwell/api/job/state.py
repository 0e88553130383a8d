import os
from typing import TYPE_CHECKING, Literal, NamedTuple

from stepwell import values
from stepwell.api.workspace import Sent
from stepwell.protocol import JobRecord, Ticket
from stepwell.values import Json

if TYPE_CHECKING:
    from stepwell.api.step import Step
    from stepwell.metadata.dataset import Dataset

Fate = Literal["move", "hold", "stay", "retry", "fail"]


class PendingSend(NamedTuple):
    route: str
    ticket: Ticket
    output: Sent | Literal["stored"] | None = None  # None: the job's payload, as it is when the step ends
    name: bytes | None = None
    target: str | None = None  # one of the route's elements, or all
    awaits_log: tuple[str, str] | None = None  # the level whose log is to go with it, and the tag for that


class PayloadFacts(NamedTuple):
    is_file: bool
    is_folder: bool
    top_names: list[str]
    sizes: list[int]


class JobState:
    """What a step has done to a job so far. The parts of `Job` share it."""

    __slots__ = (
        "_arrival",
        "_attachments",
        "_delay",
        "_error",
        "_family",
        "_fate",
        "_notes",
        "_priority",
        "_record",
        "_sends",
        "_snapshot",
        "_step",
        "_variables",
    )

    def __init__(self, record: JobRecord, step: Step) -> None:
        self._record = record
        self._step = step
        self._priority = record.priority
        self._arrival = record.arrival
        self._family = record.family
        self._attachments = record.attachments
        self._variables: dict[str, Json] | None = None
        self._notes: dict[str, Json] | None = None
        self._sends: list[PendingSend] = []
        self._fate: Fate | None = None
        self._error: str | None = None
        self._delay: float | None = None
        self._snapshot: PayloadFacts | None = None

    @property
    def id(self) -> int:
        """The number that `stepwell jobs` shows. 0 for a job that this step created."""
        return self._record.id

    @property
    def error(self) -> str | None:
        """Why the job's last step failed, if it did. This is what a script on an error route reads."""
        return self._record.error

    @property
    def _embedded(self) -> Dataset | None:
        rare = self._step._rarities
        return rare.embedded.get(self) if rare else None

    def _require_live(self) -> None:
        if self._snapshot:
            raise ValueError(f"job {self.id} is a read-only view of a family member")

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
        raise FileNotFoundError(
            "the job has no payload; for a new file, send a path from job.create_path_with_name (createPathWithName)"
        )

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
            self._arrival,
            self._family,
            self._attachments,
        )
