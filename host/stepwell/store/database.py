"""Opens the database and answers questions. Changes are made through a `Transaction`."""

import math
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import chain, starmap
from typing import Any, NamedTuple

import msgspec

from stepwell.errors import StepwellError
from stepwell.protocol import JobRecord, LogEntry, Status
from stepwell.store.folder import StateFolder
from stepwell.store.schema import MIGRATIONS

_BUSY_SECONDS = 300  # a large submit holds the write lock for a while
_BATCH_BYTES = 4 << 20
_UNDER_WAY = (  # each has its partial index
    "status = 'waiting' AND due IS NULL",
    "status = 'waiting' AND due > -1e18",
    "status = 'running'",
    "status = 'held'",
)


class StoreError(StepwellError):
    """The state folder cannot be read or written. What was committed before is intact."""


class TrailEntry(NamedTuple):
    time: float
    element: str
    outcome: str
    route: str | None
    detail: str | None
    seconds: float | None
    log: list[LogEntry]


class Database:
    def __init__(self, folder: StateFolder, durable: bool = True) -> None:
        """Only state that is thrown away afterwards can do without being durable."""
        self.folder = folder
        with self.explaining_errors():
            folder.create()
            self.connection = sqlite3.connect(  # a pool may lend it to one thread after another
                folder.database, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            for pragma in (
                "journal_mode = WAL",
                f"synchronous = {'FULL' if durable else 'OFF'}",
                "temp_store = MEMORY",
                "cache_size = -16000",
                "journal_size_limit = 67108864",  # a log that a large submit or a backup has swollen shrinks again
            ):
                self.connection.execute(f"PRAGMA {pragma}")
            self._migrate()
            self.state_id: str = self._one("SELECT state_id FROM identity")

    def close(self) -> None:
        self.connection.close()

    @contextmanager
    def explaining_errors(self, of_files: bool = True) -> Iterator[None]:
        try:
            yield
        except sqlite3.IntegrityError, sqlite3.ProgrammingError, BrokenPipeError:
            raise  # our own mistake, or not the store's
        except (sqlite3.DatabaseError, OSError) as error:
            if isinstance(error, OSError) and not of_files:
                raise
            raise StoreError(f"{self.folder.path}: cannot use the state folder: {self._cause(error)}") from error

    def _cause(self, error: Exception) -> str:
        """SQLite's own words are often just "disk I/O error"."""
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return f"jobs.db is damaged ({error}); restore a backup. The files of jobs are in payloads/ and staging/"
        if trouble := self.folder.disk_trouble():
            return f"{trouble} ({error}); what was committed is intact"
        return str(error)

    @contextmanager
    def write_lock(self) -> Iterator[None]:
        with self.explaining_errors(), self.connection:
            self.connection.execute("BEGIN IMMEDIATE")
            yield

    def _migrate(self) -> None:
        if self._one("PRAGMA user_version") == len(MIGRATIONS):
            return
        with self.write_lock():
            version = self._one("PRAGMA user_version")
            if version > len(MIGRATIONS):
                raise StoreError(f"{self.folder.path} was written by a newer Stepwell; upgrade this one")
            for migration in MIGRATIONS[version:]:
                for statement in migration:
                    self.connection.execute(statement)
            self.connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _one(self, query: str, *parameters: object) -> Any:
        row = self.connection.execute(query, parameters).fetchone()
        return row[0] if row else None

    def _jobs(self, condition: str, *parameters: object) -> Iterator[JobRecord]:
        return starmap(JobRecord, self.connection.execute(f"SELECT * FROM jobs WHERE {condition}", parameters))

    def outside_changes(self) -> int:
        """A number that changes when another connection commits."""
        version: int = self._one("PRAGMA data_version")
        return version

    def last_job_id(self) -> int:
        last: int = self._one("SELECT last_job FROM identity")
        return last

    def job(self, job_id: int) -> JobRecord | None:
        return next(self._jobs("id = ?", job_id), None)

    def jobs(self, status: Status | None = None, last: int | None = None) -> Iterator[JobRecord]:
        """In the order of their ids."""
        condition = f"status = '{status}'" if status else "1"  # spelled out, or SQLite would not use a partial index
        if last is None:
            return self._jobs(f"{condition} ORDER BY id")
        return reversed(list(self._jobs(f"{condition} ORDER BY id DESC LIMIT ?", last)))

    def next_waiting(self, flow: str, element: str, limit: int, without: Collection[int]) -> list[JobRecord]:
        cursor = self.connection.execute(
            """SELECT * FROM jobs INDEXED BY queue
            WHERE status = 'waiting' AND due IS NULL AND flow = ? AND element = ?
                AND id NOT IN (SELECT value FROM json_each(?))
            ORDER BY priority DESC, arrival, id LIMIT ?""",
            (flow, element, msgspec.json.encode(list(without)).decode(), limit),
        )
        jobs, size = [], 0
        for job in starmap(JobRecord, cursor):
            jobs.append(job)
            if (size := size + len(job.variables) + len(job.notes)) > _BATCH_BYTES:
                break
        cursor.close()
        return jobs

    def held(self, flow: str, element: str) -> list[JobRecord]:
        return list(self._jobs("status = 'held' AND flow = ? AND element = ? ORDER BY arrival, id", flow, element))

    def held_versions(self, flow: str, element: str) -> dict[int, int]:
        query = "SELECT id, version FROM jobs WHERE status = 'held' AND flow = ? AND element = ?"
        return dict(self.connection.execute(query, (flow, element)))

    def family(self, flow: str, family: int) -> list[JobRecord]:
        """Its members that are not done."""
        members = "(family = ?1 OR id = ?1 AND family IS NULL) AND +flow = ?2 AND status != 'done'"
        return list(self._jobs(f"{members} ORDER BY id", family, flow))

    def unfinished(self, flow: str, name: bytes | None = None) -> list[JobRecord]:
        """Those that have neither ended nor failed, all or by their name."""
        found = (self._jobs(f"{kind} AND flow = ?1 AND (?2 IS NULL OR name = ?2)", flow, name) for kind in _UNDER_WAY)
        return sorted(chain.from_iterable(found), key=lambda job: job.id)

    def due_by(self, time: float) -> list[JobRecord]:
        return list(self._jobs("due <= ? ORDER BY due LIMIT 10000", time))

    def next_due(self) -> float:
        due: float | None = self._one("SELECT min(due) FROM jobs WHERE due IS NOT NULL")
        return math.inf if due is None else due

    def has_delayed_work(self) -> bool:
        """Whether a job that is under way, rather than held or yet to start, waits for its time."""
        return bool(
            self._one("SELECT 1 FROM jobs WHERE due IS NOT NULL AND status = 'waiting' AND attempt + visit > 1")
        )

    def count_under_way(self, flow: str, elements: Collection[str]) -> int:
        """Jobs at these elements that have neither ended nor failed."""
        there = "FROM jobs WHERE flow = ?1 AND element IN (SELECT value FROM json_each(?2))"
        query = "SELECT " + " + ".join(f"(SELECT count(*) {there} AND {kind})" for kind in _UNDER_WAY)
        count: int = self._one(query, flow, msgspec.json.encode(list(elements)).decode())
        return count

    def queues(self) -> dict[tuple[str, str], int]:
        """How many jobs are ready to run, by flow and element."""
        query = "SELECT flow, element, count(*) FROM jobs WHERE status = 'waiting' AND due IS NULL GROUP BY 1, 2"
        return {(flow, element): count for flow, element, count in self.connection.execute(query)}

    def occupied_queues(self) -> Iterator[tuple[str, str]]:
        """The keys of `queues`, with one step through the index for each, however long they are."""
        query = """SELECT flow, element FROM jobs INDEXED BY queue
            WHERE status = 'waiting' AND due IS NULL AND (flow, element) >= (?, ?) ORDER BY flow, element LIMIT 1"""
        flow = element = ""
        while row := self.connection.execute(query, (flow, element)).fetchone():
            yield row
            flow, element = row[0], row[1] + "\0"  # with `>`, SQLite would walk along the queue

    def trail(self, job_id: int) -> list[TrailEntry]:
        rows = self.connection.execute(
            """SELECT time, element, outcome, route, detail, seconds, coalesce(entries, '[]')
            FROM trail LEFT JOIN logs USING (job, version) WHERE job = ? ORDER BY version""",
            (job_id,),
        )
        return [TrailEntry._make((*row[:-1], msgspec.json.decode(row[-1], type=list[LogEntry]))) for row in rows]

    def shared(self, flow: str, key: str) -> bytes | None:
        value: bytes | None = self._one("SELECT value FROM shared WHERE flow = ? AND key = ?", flow, key)
        return value

    def marks(self, topic: str, flow: str, element: str) -> dict[bytes, bytes]:
        query = "SELECT key, value FROM marks WHERE topic = ? AND flow = ? AND element = ?"
        return dict(self.connection.execute(query, (topic, flow, element)))

    def marked(self, topic: str) -> dict[tuple[str, str], bytes]:
        """One mark of each element that has any on this topic."""
        query = "SELECT flow, element, value FROM marks WHERE topic = ?"
        return {(flow, element): value for flow, element, value in self.connection.execute(query, (topic,))}

    def payload_path(self, job: JobRecord) -> str | None:
        """Of a payload that the job owns."""
        return f"{self.folder.payloads(job.flow)}/{job.payload}" if job.payload else None
