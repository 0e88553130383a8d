"""The calls of the JSON API. The server and the client both go by this table."""

from datetime import datetime
from typing import Annotated, Any, ClassVar

from msgspec import Meta, Struct

from stepwell.protocol import MAX_PRIORITY, Status

DEFAULT_PORT = 8780
MAX_REQUEST_BYTES = 32 << 20

JobId = Annotated[int, Meta(ge=1, le=2**63 - 1)]


class Call(Struct, forbid_unknown_fields=True, kw_only=True):
    """Its fields come from the path, and from the query of a GET or the body of a POST."""

    route: ClassVar[tuple[str, str]]


class GetStatus(Call):
    route = "GET", "/api/status"


class Filtered(Call, kw_only=True):
    flow: str | None = None
    element: str | None = None
    status: Status | None = None
    since: str | None = None
    until: str | None = None
    search: Annotated[str, Meta(max_length=1000)] | None = None


class ListJobs(Filtered, kw_only=True):
    route = "GET", "/api/jobs"
    before: JobId | None = None
    limit: Annotated[int, Meta(ge=1, le=1000)] = 50


class GetJob(Call):
    route = "GET", "/api/jobs/{id}"
    id: JobId


class GetEnding(Call):
    route = "GET", "/api/jobs/{id}/outcome"
    id: JobId


class GetFile(Call):
    route = "GET", "/api/jobs/{id}/file"
    id: JobId
    name: str | None = None


class Submission(Call, kw_only=True):
    flow: str | None = None
    order: str | None = None
    priority: Annotated[int, Meta(ge=-MAX_PRIORITY, le=MAX_PRIORITY)] = 0


class Submit(Submission, kw_only=True):
    route = "POST", "/api/jobs"
    variables: dict[str, Any] = {}


class SubmitMany(Submission, kw_only=True):
    route = "POST", "/api/batches"
    jobs: list[dict[str, Any]]


class SubmitFile(Submission, kw_only=True):
    """The body is the file, so the fields are in the query."""

    route = "POST", "/api/files"
    name: str
    variables: str = "{}"


class Change(Filtered, kw_only=True):
    ids: list[JobId] | None = None


class Retry(Change, kw_only=True):
    route = "POST", "/api/retry"
    at: str | None = None


class Cancel(Change):
    route = "POST", "/api/cancel"


class Pause(Call):
    route = "POST", "/api/pause"
    flow: str | None = None
    element: str | None = None


class Resume(Pause):
    route = "POST", "/api/resume"


def instant(text: str, now: float) -> float:
    """Read an ISO date or time, or a duration before `now`. Raises ValueError."""
    from stepwell.flow import units

    try:
        return now - units.seconds(text) if text[-1:].isalpha() and "-" not in text else _timestamp(text)
    except ValueError, OverflowError:
        raise ValueError(f"'{text}' is not a time; write it like 2027-03-01, 2027-03-01T09:30 or 2h") from None


def _timestamp(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()
