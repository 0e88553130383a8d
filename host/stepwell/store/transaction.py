"""Changes to jobs and their payloads, which are committed together or not at all."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import msgspec
from msgspec.structs import astuple

from stepwell import names
from stepwell.protocol import JobRecord, LogEntry, Ticket
from stepwell.store.database import Database

FAILURES = ("failed", "retry")  # outcomes
_COLUMNS = JobRecord.__struct_fields__
_INSERT = f"INSERT INTO jobs VALUES ({', '.join('?' * len(_COLUMNS))})"
_UPDATE = "UPDATE jobs SET {} WHERE id = ?1".format(
    ", ".join(f"{column} = ?{number}" for number, column in enumerate(_COLUMNS, 1) if column != "id")
)


class Event(msgspec.Struct, gc=False):
    """Something that happened to a job: a line of its trail."""

    job: JobRecord  # as it is after the commit
    version: int
    time: float
    element: str
    outcome: str
    route: str | None
    detail: str | None
    seconds: float | None  # None unless a script ran
    log: Sequence[LogEntry]
    assumed: str | None = None  # why a rehearsal took the step as a success


class Transaction:
    def __init__(self, database: Database, now: float) -> None:
        self.now = now
        self.events: list[Event] = []
        self.saved: list[JobRecord] = []
        self.moves_files = False
        self._database = database
        self._execute = database.connection.execute
        self._last_id: int | None = None
        self._new: dict[int, JobRecord] = {}
        self._changed: dict[int, JobRecord] = {}
        self._maybe_unused: set[tuple[str, str]] = set()

    @property
    def database(self) -> Database:
        """For reading, with this transaction's changes so far."""
        self.write_jobs()
        return self._database

    def add(self, job: JobRecord) -> JobRecord:
        """Give a new job its id."""
        job.id = self._last_id = (self._last_id or self._database.last_job_id()) + 1
        job.version = 0
        job.arrival = job.arrival or self.now
        self._new[job.id] = job
        return job

    def save(self, job: JobRecord) -> None:
        job.version += 1
        job.updated = self.now
        self.saved.append(job)
        if job.id not in self._new:
            self._changed[job.id] = job

    def record(
        self,
        job: JobRecord,
        element: str,
        outcome: str,
        route: str | None = None,
        detail: str | None = None,
        seconds: float | None = None,
        log: Sequence[LogEntry] = (),
    ) -> None:
        """Save the job, with a line in its trail."""
        self.save(job)
        self.events.append(Event(job, job.version, self.now, element, outcome, route, detail, seconds, log))

    def give_payload(self, job: JobRecord, path: str | None) -> None:
        """Make what is at `path`, in the state folder and synced, the job's payload under the job's present name.

        The former payload is deleted. Unless `path` is that payload, the name must never be used again:
        after a crash the move is made if anything is there.
        """
        former = self._database.payload_path(job)
        job.payload = names.on_disk(job.id, job.name) if path else None
        target = self._database.payload_path(job)
        if path and path != target:
            job.reference = None
            self._promise(path, target)
        if former and former not in (path, target):
            self._promise(former, None)

    def give_ticket(self, job: JobRecord, ticket: Ticket) -> None:
        job.variables, job.notes, job.priority = ticket.variables, ticket.notes, ticket.priority
        job.arrival, job.family = ticket.arrival or self.now, ticket.family
        if ticket.attachments != job.attachments:
            self.give_attachments(job, ticket.attachments)

    def give_attachments(self, job: JobRecord, attachments: str) -> None:
        former, present = set(job.attachments.split()), set(attachments.split())
        job.attachments = attachments
        for name in present - former:
            self._execute("INSERT INTO attachments VALUES (?, ?, ?)", (job.flow, name, job.id))
        for name in former - present:
            self._execute("DELETE FROM attachments WHERE flow = ? AND name = ? AND job = ?", (job.flow, name, job.id))
            self._maybe_unused.add((job.flow, name))

    def forget(self, job: JobRecord) -> None:
        """Delete a job with its trail, log and files."""
        self.give_payload(job, None)
        self.give_attachments(job, "")
        for rows in ("jobs WHERE id", "trail WHERE job", "logs WHERE job"):
            self._execute(f"DELETE FROM {rows} = ?", (job.id,))

    def store_attachment(self, flow: str, name: str, path: str) -> None:
        """It stays for as long as a job has it."""
        self._promise(path, f"{self._database.folder.payloads(flow)}/{name}")
        self._maybe_unused.add((flow, name))

    def discard(self, path: str) -> None:
        """Delete something in the state folder, after the moves promised so far."""
        self._promise(path, None)

    def _promise(self, source: str, target: str | None) -> None:
        start = len(self._database.folder.path) + 1
        relative = os.fsencode(source[start:]), os.fsencode(target[start:]) if target else None
        self._execute("INSERT INTO moves (source, target) VALUES (?, ?)", relative)
        self.moves_files = True

    def share(self, flow: str, key: str, value: bytes | None) -> None:
        if value is None:
            self._execute("DELETE FROM shared WHERE flow = ? AND key = ?", (flow, key))
        else:
            self._execute("REPLACE INTO shared VALUES (?, ?, ?)", (flow, key, value))

    def mark(self, topic: str, flow: str, element: str, key: bytes, value: bytes | None) -> None:
        if value is None:
            query = "DELETE FROM marks WHERE flow = ? AND element = ? AND topic = ? AND key = ?"
            self._execute(query, (flow, element, topic, key))
        else:
            self._execute("REPLACE INTO marks VALUES (?, ?, ?, ?, ?)", (flow, element, topic, key, value))

    def write_jobs(self) -> None:
        many = self._database.connection.executemany
        if self._new:
            many(_INSERT, map(astuple, self._new.values()))
            self._execute("UPDATE identity SET last_job = ?", (self._last_id,))
            self._new.clear()
        many(_UPDATE, map(astuple, self._changed.values()))
        self._changed.clear()

    def flush(self) -> None:
        self.write_jobs()
        while self._maybe_unused:
            flow, name = self._maybe_unused.pop()
            if not self._execute("SELECT 1 FROM attachments WHERE flow = ? AND name = ?", (flow, name)).fetchone():
                self.discard(f"{self._database.folder.payloads(flow)}/{name}")
        many = self._database.connection.executemany
        many(
            "INSERT INTO trail VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [(e.job.id, e.version, e.time, e.element, e.outcome, e.route, e.detail, e.seconds) for e in self.events],
        )
        told = (e for e in self.events if e.log or e.outcome in FAILURES)  # their row ids order the log of all jobs
        many("INSERT INTO logs VALUES (?, ?, ?)", [(e.job.id, e.version, msgspec.json.encode(e.log)) for e in told])

    def flush_and_forget(self) -> None:
        """Keeps the memory of a long transaction flat, where nobody listens for its events."""
        self.flush()
        self.events.clear()
        self.saved.clear()


@contextmanager
def transaction(database: Database, now: float) -> Iterator[Transaction]:
    with database.write_lock():
        changes = Transaction(database, now)
        yield changes
        changes.flush()
