"""What an operator can do to the jobs in a state folder, whether a host is running on it or not."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Literal, NamedTuple

from stepwell import names
from stepwell.clock import Clock
from stepwell.errors import StepwellError, did_you_mean
from stepwell.files import durable, trees
from stepwell.flow.model import Flow
from stepwell.protocol import JobRecord
from stepwell.store.database import Database
from stepwell.store.search import Selection, search, with_offspring
from stepwell.store.topics import ASSUMPTION, HALT, PAUSED, TIMED_HALT
from stepwell.store.transaction import Transaction, transaction

GIVEN_UP = "given up"
_ROWS_IN_MEMORY = 10_000
_PORTION = 500  # jobs to a commit, in bulk

type Action = Callable[[Transaction, JobRecord], None]  # raises NotApplicable, having changed nothing
Ending = Literal["success", "failed"]


class NotFound(StepwellError):
    pass


class NotApplicable(StepwellError):
    """The job's status does not allow it."""


class Upload(NamedTuple):
    name: bytes
    content: Iterable[bytes]


class NewJob(NamedTuple):
    variables: bytes = b"{}"
    file: Path | Upload | None = None  # copied, and left as it is
    priority: int = 0


class Operations:
    def __init__(self, database: Database, clock: Clock | None = None) -> None:
        self._database = database
        self._now = clock.now if clock else time.time

    @contextmanager
    def _changing(self, now: float | None = None) -> Iterator[Transaction]:
        with transaction(self._database, self._now() if now is None else now) as changes:
            yield changes
        self._database.folder.ring()

    def submit(self, flow: Flow, jobs: Iterable[NewJob], element: str | None = None, now: float | None = None) -> range:
        """Add all the jobs or none, and return their ids."""
        start, area = flow.elements[element or flow.first], None
        with ExitStack() as stack:
            staged: list[tuple[NewJob, bytes, str | None]] = []
            try:
                for new in jobs:
                    if new.file is None:
                        staged.append((new, b"", None))
                        continue
                    area = area or stack.enter_context(self._database.folder.staging_area())
                    target = f"{area}/{len(staged)}"
                    staged.append((new, _stage(new.file, target), target))
                durable.sync_trees(copy for _, _, copy in staged if copy)
            except BaseException:
                if area:
                    trees.remove(area)
                raise
            with self._changing(now) as changes:
                first = changes.database.last_job_id() + 1
                for new, name, copy in staged:
                    job = JobRecord(0, flow.name, start.name, name=name, variables=new.variables, priority=new.priority)
                    start.admit(changes.add(job), changes.now)
                    if copy:
                        changes.give_payload(job, copy)
                    changes.record(job, start.name, "submitted")
                    if len(changes.events) >= _ROWS_IN_MEMORY:
                        changes.flush_and_forget()
                if area:
                    changes.discard(area)
        return range(first, first + len(staged))

    def job(self, job_id: int) -> JobRecord:
        if job := self._database.job(job_id):
            return job
        pruned = 0 < job_id <= self._database.last_job_id()
        raise NotFound(f"there is no job {job_id}" + (" any more: it was done, and has been pruned" if pruned else ""))

    def ending(self, job_id: int) -> Ending | None:
        """How a job and those split from it have ended; None until all have. An error that no step cleared counts."""
        members = with_offspring(self._database, self.job(job_id).id)
        if any(status not in ("done", "failed") for status, _ in members):
            return None
        return "failed" if any(status == "failed" or error for status, error in members) else "success"

    def retry(self, job_id: int) -> JobRecord:
        return self.apply(retry, [job_id])[0]

    def cancel(self, job_id: int) -> JobRecord:
        return self.apply(cancel, [job_id])[0]

    def apply(self, action: Action, ids: Iterable[int]) -> list[JobRecord]:
        """To all of them or to none."""
        with self._changing() as changes:
            jobs = [self.job(job_id) for job_id in dict.fromkeys(ids)]
            for job in jobs:
                action(changes, job)
        return jobs

    def apply_to_matching(self, action: Action, selection: Selection) -> Iterator[JobRecord]:
        """To those that it fits, a portion at a time. Jobs that come after the start are left alone."""
        last = self._database.last_job_id()
        for stretch in search(self._database, selection, _PORTION):
            if seen := list(takewhile(lambda job: job.id <= last, stretch.jobs)):
                yield from self._apply_to_unchanged(action, seen)
            if stretch.next is None or stretch.next >= last:
                return

    def _apply_to_unchanged(self, action: Action, seen: Sequence[JobRecord]) -> list[JobRecord]:
        changed = []
        with self._changing() as changes:
            for earlier in seen:
                job = self._database.job(earlier.id)
                if job and (job.element, job.status) == (earlier.element, earlier.status):
                    try:
                        action(changes, job)
                    except NotApplicable:
                        continue
                    changed.append(job)
        return changed

    def pause(self, flow: Flow, element: str | None = None) -> list[str]:
        """Let an element, or all of a flow, start nothing new. Return those that were going."""
        with self._changing() as changes:
            halted = changes.database.marked(HALT)
            going = [each for each in _chosen(flow, element) if flow.halt_key(each) not in halted]
            for each in going:
                changes.mark(HALT, *flow.halt_key(each), b"", PAUSED.encode())
        return going

    def resume(self, flow: Flow, element: str | None = None) -> list[str]:
        """End a pause. An element that is named, and not paused, ends its halt and takes the machine as it now is.

        Return the elements that were paused or halted.
        """
        with self._changing() as changes:
            halted = changes.database.marked(TIMED_HALT) | changes.database.marked(HALT)
            paused = [each for each in _chosen(flow, element) if halted.get(flow.halt_key(each)) == PAUSED.encode()]
            for each in paused:
                changes.mark(HALT, *flow.halt_key(each), b"", None)
            if paused or element is None:
                return paused
            for topic in (HALT, TIMED_HALT):
                changes.mark(topic, *flow.halt_key(element), b"", None)
            for key in changes.database.marks(ASSUMPTION, flow.name, element):
                changes.mark(ASSUMPTION, flow.name, element, key, None)
        return [element] if flow.halt_key(element) in halted else []


def retry(changes: Transaction, job: JobRecord) -> None:
    """Run a failed, held or given-up job, or one that waits for its next attempt, now."""
    if not can_retry(changes.database, job):
        raise NotApplicable(f"job {job.id} is {job.status}; only a failed, held or delayed job can be retried")
    if job.status in ("failed", "done"):
        job.attempt = 1
    job.status, job.due = "waiting", None
    changes.record(job, job.element, "retried")


def can_retry(database: Database, job: JobRecord) -> bool:
    if job.status == "done":
        return job.error is not None and database.trail(job.id)[-1].outcome == GIVEN_UP
    return job.status in ("failed", "held") or job.due is not None


def retry_at(flows: Mapping[str, Flow], element: str) -> Action:
    """Like `retry`, at another element of the job's flow. It also takes jobs whose element has been removed."""

    def move(changes: Transaction, job: JobRecord) -> None:
        flow = flow_named(flows, job.flow)
        _chosen(flow, element)
        if job.status == "done" or job.element in flow.elements:
            retry(changes, job)
        changes.record(job, job.element, "moved", detail=f"to {element}")
        job.element, job.status, job.due, job.attempt, job.visit = element, "waiting", None, 1, job.visit + 1

    return move


def cancel(changes: Transaction, job: JobRecord) -> None:
    """Take a job out of its flow. It fails, keeps its payload, and can be retried."""
    if job.status in ("done", "failed"):
        advice = "; to give it up, cancel it with the status `failed` as a filter" if job.status == "failed" else ""
        raise NotApplicable(f"job {job.id} is {job.status} already{advice}")
    job.status, job.due, job.error = "failed", None, "cancelled"
    changes.record(job, job.element, "cancelled")


def give_up(changes: Transaction, job: JobRecord) -> None:
    """A failed job counts as done, and so will be pruned. Until then it keeps its files, and can be retried."""
    if job.status != "failed":
        raise NotApplicable(f"job {job.id} is {job.status}; only a failed job can be given up")
    job.status, job.error = "done", job.error or GIVEN_UP
    changes.record(job, job.element, GIVEN_UP)


def cancelling(status: str | None) -> Action:
    """Only who asks for failed jobs gives any up, so a job that fails just before its cancel is kept."""
    return give_up if status == "failed" else cancel


def flow_named(flows: Mapping[str, Flow], name: str | None) -> Flow:
    """With no name, the only one."""
    if name is None and len(flows) == 1:
        return next(iter(flows.values()))
    if name is None:
        raise StepwellError(f"name the flow: {', '.join(flows)}")
    if name not in flows:
        raise NotFound(f"there is no usable flow '{name}'{did_you_mean(name, flows)}")
    return flows[name]


def _chosen(flow: Flow, element: str | None) -> list[str]:
    if element is not None and element not in flow.elements:
        raise NotFound(f"there is no element '{element}'{did_you_mean(element, flow.elements)}")
    return list(flow.elements) if element is None else [element]


def _stage(file: Path | Upload, target: str) -> bytes:
    """Return the job's name."""
    try:
        if isinstance(file, Upload):
            names.check(file.name)
            with open(target, "xb") as copy:
                copy.writelines(file.content)
            return file.name
        name = names.check(os.fsencode(os.path.basename(os.path.abspath(file))))
        source = os.path.realpath(file, strict=True)  # a link that the user names is meant
        if target.startswith(os.path.join(source, "")):
            raise ValueError("it holds the state folder")
        durable.copy(source, target)
    except (OSError, ValueError) as error:
        what = "the upload" if isinstance(file, Upload) else file
        raise StepwellError(f"{what}: {getattr(error, 'strerror', None) or error}") from None
    return name
