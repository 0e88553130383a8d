"""`[Job...]`: the payload, the ticket and the trail."""

import os
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from stepwell import names
from stepwell.files.trees import walk
from stepwell.variables.definitions import Arguments, Definition, Kind, Scope

if TYPE_CHECKING:
    from stepwell.api.job import Job


def _of_job(kind: Kind, read: Callable[[Job], object]) -> Definition:
    return Definition(kind, lambda scope, _: read(scope.job))


def _of_last(occurrence: str, attribute: str, kind: Kind = Kind.TEXT) -> Definition:
    return _of_job(kind, lambda job: (last := job.get_most_recent_occurrence(occurrence)) and getattr(last, attribute))


def _size(job: Job) -> str:
    size, unit = float(job.byte_count), "bytes"
    for larger in ("KB", "MB", "GB", "TB"):
        if round(size, 1) >= 1024:
            size, unit = size / 1024, larger
    return f"{round(size, 1):g} {unit}"


def _created(job: Job) -> datetime | None:
    """A copy keeps the time of the last write, but not that of creation."""
    path = job._current_path()
    return datetime.fromtimestamp(os.stat(path).st_mtime, UTC) if path else None


def _nested_names(scope: Scope, arguments: Arguments) -> list[str]:
    root, indent = scope.job._current_path(), arguments.get("Indent", "    ")
    if not root:
        return []
    paths = (names.readable(os.fsencode(path[len(root) + 1 :])).split("/") for path, _ in walk(root) if path != root)
    ordered = sorted(paths, key=lambda parts: [(part.casefold(), part) for part in parts])
    return [scope.job.name, *(indent * len(parts) + parts[-1] for parts in ordered)]


DEFINITIONS = {
    "Job.ByteCount": _of_job(Kind.INTEGER, lambda job: job.byte_count),
    "Job.EmailAddress": _of_job(Kind.LIST, lambda job: job.email_addresses),
    "Job.EmailBody": _of_job(Kind.TEXT, lambda job: job.email_body),
    "Job.Extension": _of_job(Kind.TEXT, lambda job: job.extension),
    "Job.FailElement": _of_last("Failed", "element"),
    "Job.FailFlow": _of_last("Failed", "flow"),
    "Job.FailMessage": _of_last("Failed", "localized_message"),
    "Job.FailModule": _of_last("Failed", "module"),
    "Job.FailTime": _of_last("Failed", "time_stamp", Kind.DATE),
    "Job.FileCount": _of_job(Kind.INTEGER, lambda job: job.file_count),
    "Job.FileCreationDate": _of_job(Kind.DATE, _created),
    "Job.Hierarchy": _of_job(Kind.LIST, lambda job: job.hierarchy_path),
    "Job.IsFile": _of_job(Kind.BOOLEAN, lambda job: job.is_file()),
    "Job.IsFolder": _of_job(Kind.BOOLEAN, lambda job: job.is_folder()),
    "Job.JobState": _of_job(Kind.TEXT, lambda job: job.job_state),
    "Job.Name": _of_job(Kind.TEXT, lambda job: job.name),
    "Job.NameProper": _of_job(Kind.TEXT, lambda job: job.name_proper),
    "Job.NestedName": Definition(Kind.LIST, _nested_names, optional=("Indent",)),
    "Job.Origin": _of_last("Produced", "origin"),
    "Job.Path": _of_job(Kind.TEXT, lambda job: job.path),
    "Job.Priority": _of_job(Kind.INTEGER, lambda job: job.priority),
    "Job.PrivateData": Definition(Kind.TEXT, lambda scope, given: scope.job.get_private_data(given["Key"]), ("Key",)),
    "Job.Size": _of_job(Kind.TEXT, _size),
    "Job.UniqueNamePrefix": _of_job(Kind.TEXT, lambda job: job.unique_name_prefix),
    "Job.UserEmail": _of_job(Kind.TEXT, lambda job: job.user_email),
    "Job.UserFullName": _of_job(Kind.TEXT, lambda job: job.user_full_name),
    "Job.UserName": _of_job(Kind.TEXT, lambda job: job.user_name),
}
