"""What a dialect may do to a job or a step, and a script may not.

These are functions, because every public member of the API's classes is shown to scripts.
"""

from collections.abc import Collection, Mapping, Sequence

import msgspec

from stepwell import values
from stepwell.api.connection import Connection
from stepwell.api.job import Job
from stepwell.api.job.state import Fate
from stepwell.api.logger import Logger
from stepwell.api.step import Step
from stepwell.api.workspace import Workspace
from stepwell.protocol import JobRecord, Level, Link, LogEntry
from stepwell.values import Json


def record_of(job: Job) -> JobRecord:
    """The job as the step was given it."""
    return job._record


def fate_of(job: Job) -> Fate | None:
    """What the step has decided for the job so far."""
    return job._fate


def has_failed(job: Job) -> bool:
    """In this step."""
    return job._error is not None


def variables_of(job: Job) -> Mapping[str, Json]:
    """Not a copy, so the values must not be changed or handed to a script."""
    return job._open_variables()


def read_note[Note: msgspec.Struct](job: Job, name: str, kind: type[Note]) -> Note:
    """A note that a dialect keeps as a struct. A job without it has the defaults."""
    note = job._open_notes().get(name)
    return kind() if note is None else msgspec.convert(note, kind)


def write_note(job: Job, name: str, note: msgspec.Struct) -> None:
    """The struct holds JSON's values only. One that comes out empty is removed."""
    if content := msgspec.to_builtins(note):
        job._step._refuse_secrets(name, content)
        job._open_notes()[name] = content
    else:
        job._open_notes().pop(name, None)


def amend_sends(job: Job, variables: Collection[str], note: str) -> None:
    """Give the sends so far these variables and this note as they are now, not as they were at each call."""
    for position, send in enumerate(job._sends):
        ticket = msgspec.structs.replace(
            send.ticket,
            variables=values.pack(values.decode_object(send.ticket.variables) | {n: job.get(n) for n in variables}),
            notes=values.pack(values.decode_object(send.ticket.notes) | {note: job.get_note(note)}),
        )
        job._sends[position] = send._replace(ticket=ticket)


def jobs_of(step: Step) -> Sequence[Job]:
    """Its own, and those that it has made or asked for."""
    return step._jobs()


def workspace_of(step: Step) -> Workspace:
    return step._workspace


def remove_after_commit(step: Step, path: str) -> None:
    """Have something in a write grant deleted once the step is committed, unless it fails."""
    step._remove_after_commit(path)


def start_over(step: Step) -> None:
    """Forget all that the step has done, but for its log."""
    step._start_over()


def entries_of(logger: Logger) -> Sequence[LogEntry]:
    """It grows as the step logs."""
    return logger._entries


def has_logged(logger: Logger, level: Level) -> bool:
    """Also after the log was cut."""
    return level in logger._levels


def link_of(connection: Connection) -> Link:
    return connection._link
