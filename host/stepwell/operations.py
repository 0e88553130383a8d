"""What an operator can do to the jobs in a state folder, whether a host is running on it or not."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from stepwell import names, values
from stepwell.errors import StepwellError
from stepwell.files import durable, trees
from stepwell.flow.model import Flow
from stepwell.protocol import JobRecord
from stepwell.store.database import Database
from stepwell.store.transaction import Transaction, transaction

HALT = "halt"  # the topic of the marks that `resume` clears
ASSUMPTION = "assumption"  # and of what an element has learnt about the machine, which it clears too
_ROWS_IN_MEMORY = 10_000


class NewJob(NamedTuple):
    variables: bytes = b"{}"
    file: Path | None = None  # copied, and left as it is
    priority: int = 0


class Operations:
    def __init__(self, database: Database) -> None:
        self._database = database

    @contextmanager
    def _changing(self, now: float | None = None) -> Iterator[Transaction]:
        with transaction(self._database, time.time() if now is None else now) as changes:
            yield changes
        self._database.folder.ring()

    def submit(self, flow: Flow, jobs: Iterable[NewJob], element: str | None = None, now: float | None = None) -> range:
        """Add all the jobs or none, and return their ids."""
        folder, start = self._database.folder, flow.elements[element or flow.first]
        with folder.staging_area() as area:
            try:
                staged = [(job, _stage(job.file, f"{area}/{n}") if job.file else None) for n, job in enumerate(jobs)]
                durable.sync_trees(copy for _, copy in staged if copy)
            except BaseException:
                trees.remove(area)
                raise
            with self._changing(now) as changes:
                first = changes.database.last_job_id() + 1
                for new, copy in staged:
                    job = changes.add(
                        JobRecord(0, flow.name, start.name, variables=new.variables, priority=new.priority)
                    )
                    start.admit(job, changes.now)
                    if new.file:
                        job.name = os.fsencode(os.path.basename(os.path.abspath(new.file)))
                        changes.give_payload(job, copy)
                    changes.record(job, start.name, "submitted")
                    if len(changes.events) >= _ROWS_IN_MEMORY:
                        changes.flush_and_forget()
                changes.discard(area)
        return range(first, first + len(staged))

    def job(self, job_id: int) -> JobRecord:
        if job := self._database.job(job_id):
            return job
        raise StepwellError(f"there is no job {job_id}")

    def retry(self, job_id: int) -> JobRecord:
        """Run a failed or held job, or one that waits for its next attempt, now."""
        with self._changing() as changes:
            job = self.job(job_id)
            if job.status not in ("failed", "held") and job.due is None:
                raise StepwellError(f"job {job_id} is {job.status}; only a failed, held or delayed job can be retried")
            if job.status == "failed":
                job.attempt = 1
            job.status, job.due = "waiting", None
            changes.record(job, job.element, "retried")
        return job

    def cancel(self, job_id: int) -> JobRecord:
        """Take a job out of its flow. It keeps its payload, and can be retried."""
        with self._changing() as changes:
            job = self.job(job_id)
            if job.status in ("done", "failed"):
                raise StepwellError(f"job {job_id} is {job.status} already")
            job.status, job.due, job.error = "failed", None, "cancelled"
            changes.record(job, job.element, "cancelled")
        return job

    def resume(self, flow: Flow, element: str) -> bool:
        """Let a halted element go on, and have it take the machine as it now is. Return whether it was halted."""
        with self._changing() as changes:
            was_halted = bool(changes.database.marks(HALT, *flow.halt_key(element)))
            changes.mark(HALT, *flow.halt_key(element), b"", None)
            for key in changes.database.marks(ASSUMPTION, flow.name, element):
                changes.mark(ASSUMPTION, flow.name, element, key, None)
        return was_halted


def _stage(file: Path, target: str) -> str:
    try:
        names.check(os.fsencode(os.path.basename(os.path.abspath(file))))
        source = os.path.realpath(file, strict=True)  # a link that the user names is meant
        if target.startswith(os.path.join(source, "")):
            raise ValueError("it holds the state folder")
        durable.copy(source, target)
    except (OSError, ValueError) as error:
        raise StepwellError(f"{file}: {getattr(error, 'strerror', None) or error}") from None
    return target


def describe(job: JobRecord) -> Mapping[str, Any]:
    """A job as `--json` shows it."""
    return {
        "id": job.id,
        "name": names.readable(job.name),
        "flow": job.flow,
        "element": job.element,
        "status": job.status,
        "variables": values.decode_object(job.variables),
        "error": job.error,
        "priority": job.priority,
        "attempt": job.attempt,
        "parent": job.parent,
    }
