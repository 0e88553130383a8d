"""Answers the calls of the JSON API, from any thread: for the console, and for a client on the same machine."""

import os
import stat
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import singledispatchmethod
from itertools import islice
from pathlib import Path
from threading import Lock
from typing import Any, BinaryIO

from stepwell import calls, names, operations, values
from stepwell.clock import Clock
from stepwell.errors import StepwellError, did_you_mean
from stepwell.files import trees
from stepwell.flow.model import Flow
from stepwell.operations import Action, NewJob, NotFound, Operations, Upload, flow_named
from stepwell.overview import Census, Overview, describe, moment, overview
from stepwell.protocol import JobRecord
from stepwell.store import search
from stepwell.store.database import Database
from stepwell.store.folder import StateFolder
from stepwell.store.transaction import Transaction

_SEARCH_SECONDS = 0.2  # then a page is returned as it is, with the place to go on from
_COUNTING_SHARE = 0.1  # of a core, at most
_LISTED_FILES = 500


class Desk:
    def __init__(self, folder: StateFolder, flows: Callable[[], Mapping[str, Flow]], clock: Clock) -> None:
        self.flows = flows
        self.clock = clock
        self._folder = folder
        self._idle: list[Database] = []
        self._counting = Lock()
        self._census: Census = {}
        self._census_expires = 0.0

    @contextmanager
    def database(self) -> Iterator[Database]:
        try:
            database = self._idle.pop()
        except IndexError:
            database = Database(self._folder)
        try:
            with database.explaining_errors():
                yield database
        finally:
            self._idle.append(database)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    @singledispatchmethod
    def answer(self, call: calls.Call) -> Any:
        raise TypeError(call)

    @answer.register
    def status(self, call: calls.GetStatus) -> Overview:
        with self.database() as database:
            with self._counting:
                if time.monotonic() >= self._census_expires:
                    started = time.thread_time()
                    self._census = search.census(database)
                    took = time.thread_time() - started
                    self._census_expires = time.monotonic() + took / _COUNTING_SHARE if took > 0.01 else 0
            return overview(database, self.flows(), self._census, self.clock.now())

    @answer.register
    def jobs(self, call: calls.ListJobs) -> dict[str, Any]:
        found: list[JobRecord] = []
        deadline, reached = time.monotonic() + _SEARCH_SECONDS, None
        with self.database() as database:
            for stretch in search.search(database, self._selection(call), call.limit + 1, True, call.before):
                found += stretch.jobs
                reached = found[call.limit - 1].id if len(found) > call.limit else stretch.next
                if len(found) > call.limit or time.monotonic() > deadline:
                    break
        return {"jobs": list(map(describe, found[: call.limit])), "next": reached}

    @answer.register
    def job(self, call: calls.GetJob) -> dict[str, Any]:
        with self.database() as database:
            return particulars(database, Operations(database).job(call.id))

    @answer.register
    def ending(self, call: calls.GetEnding) -> dict[str, Any]:
        with self.database() as database:
            return {"outcome": Operations(database).ending(call.id)}

    def open_file(self, call: calls.GetFile) -> tuple[str, BinaryIO]:
        """Only what the job's own listing has. A file that it merely refers to is not ours to hand out."""
        with self.database() as database, suppress(FileNotFoundError):
            for name, path, _ in _files(database, Operations(database).job(call.id)):
                if call.name in (None, name):
                    return name, open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW), "rb")
        raise NotFound(f"job {call.id} has no such file")

    @answer.register
    def submit(self, call: calls.Submit) -> dict[str, int]:
        return {"id": self._submit(call, [call.variables])[0]}

    @answer.register
    def submit_many(self, call: calls.SubmitMany) -> dict[str, list[int]]:
        return {"ids": list(self._submit(call, call.jobs))}

    def submit_file(self, call: calls.SubmitFile, file: Path | Upload) -> dict[str, int]:
        try:
            variables = values.decode_object(call.variables)
        except (ValueError, RecursionError) as error:
            raise StepwellError(f"variables: {error}") from None
        return {"id": self._submit(call, [variables], file)[0]}

    def _submit(self, call: calls.Submission, each: list[dict[str, Any]], file: Path | Upload | None = None) -> range:
        flow = flow_named(self.flows(), call.flow)
        if call.order and call.order not in flow.orders:
            raise NotFound(f"there is no order '{call.order}'{did_you_mean(call.order, flow.orders)}")
        try:
            jobs = [NewJob(values.pack(values.plain(variables, depth=-1)), file, call.priority) for variables in each]
        except (ValueError, TypeError) as error:
            raise StepwellError(f"variables: {error}") from None
        with self.database() as database:
            return Operations(database, self.clock).submit(flow, jobs, flow.orders[call.order] if call.order else None)

    @answer.register
    def retry(self, call: calls.Retry) -> dict[str, int]:
        return self._change(call, operations.retry_at(self.flows(), call.at) if call.at else operations.retry)

    @answer.register
    def cancel(self, call: calls.Cancel) -> dict[str, int]:
        return self._change(call, operations.cancelling(call.status))

    def _change(self, call: calls.Change, action: Action) -> dict[str, int]:
        selection = self._selection(call)
        if call.ids is None and not any(selection):
            raise StepwellError("give ids, or a filter")

        def checked(changes: Transaction, job: JobRecord) -> None:
            if call.status not in (None, job.status):
                raise operations.NotApplicable(f"job {job.id} is {job.status} now; nothing was changed")
            action(changes, job)

        with self.database() as database:
            operator = Operations(database, self.clock)
            if call.ids is None:
                count = sum(1 for _ in operator.apply_to_matching(action, selection))
            elif any(selection._replace(status=None)):
                raise StepwellError("ids go with no filter but status")
            else:
                count = len(operator.apply(checked, call.ids))
        self._census_expires = 0
        return {"changed": count}

    @answer.register
    def pause(self, call: calls.Pause) -> dict[str, list[str]]:
        act = Operations.resume if isinstance(call, calls.Resume) else Operations.pause
        with self.database() as database:
            return {
                "elements": act(Operations(database, self.clock), flow_named(self.flows(), call.flow), call.element)
            }

    def _selection(self, call: calls.Filtered) -> search.Selection:
        try:
            since, until = (
                calls.instant(each, self.clock.now()) if each else None for each in (call.since, call.until)
            )
        except ValueError as error:
            raise StepwellError(str(error)) from None
        return search.Selection(call.flow or None, call.element or None, call.status, since, until, call.search or None)


def particulars(database: Database, job: JobRecord) -> dict[str, Any]:
    """A job with its trail, log and files."""
    path = database.payload_path(job) or (job.reference and names.readable(job.reference))
    files: list[dict[str, Any]] = []
    with suppress(FileNotFoundError):  # the job has just moved on
        files += ({"name": name, "size": size} for name, _, size in islice(_files(database, job), _LISTED_FILES))
    trail = [
        each._asdict() | {"time": moment(each.time), "log": [line._asdict() for line in each.log]}
        for each in database.trail(job.id)
    ]
    return describe(job) | {
        "path": values.as_text(path) if path else None,
        "files": files,
        "trail": trail,
        "can_retry": operations.can_retry(database, job),
    }


def _files(database: Database, job: JobRecord) -> Iterator[tuple[str, str, int]]:
    """The name, path and size of each file of the payload, and of each dataset."""
    if payload := database.payload_path(job):
        for path, status in trees.walk_files(payload):
            name = job.name + os.fsencode(path[len(payload) :])
            yield name.decode(errors="backslashreplace"), path, status.st_size  # each needs a name of its own
    for attachment in job.attachments.split():
        path = f"{database.folder.payloads(job.flow)}/{attachment}"
        if stat.S_ISREG((status := os.lstat(path)).st_mode):
            datasets = values.decode_object(job.notes).get("datasets")
            entries = datasets.items() if isinstance(datasets, dict) else ()
            tag = next((tag for tag, entry in entries if attachment in str(entry)), attachment)
            yield f"datasets/{tag}{os.path.splitext(attachment)[1]}", path, status.st_size
