"""An operator's questions. Each query is short, however many jobs there are."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, starmap
from typing import Any, NamedTuple

import msgspec

from stepwell.protocol import JobRecord, LogEntry, Status
from stepwell.store.database import Database
from stepwell.store.transaction import FAILURES

_NO_ID = 2**63 - 1
_FEW = 20_000  # jobs of one status, which are then found by their index
_WINDOW = 25_000  # ids that one query looks through
_INDEXED: tuple[tuple[Status, str], ...] = (
    ("waiting", "queue WHERE status = 'waiting' AND due IS NULL"),
    ("waiting", "timers WHERE status = 'waiting' AND due IS NOT NULL"),
    ("running", "standing WHERE status = 'running'"),
    ("held", "standing WHERE status = 'held'"),
    ("failed", "standing WHERE status = 'failed'"),
    ("done", "finished WHERE status = 'done'"),
)
_CONDITIONS = {
    "flow": "flow = :flow",
    "element": "element = :element",
    "status": "status = :status",
    "since": "updated >= :since",
    "until": "updated < :until",
    "text": r"""(id = :text OR CAST(name AS TEXT) LIKE :pattern ESCAPE '\' OR error LIKE :pattern ESCAPE '\'
        OR CAST(variables AS TEXT) LIKE :pattern ESCAPE '\')""",
}


class Selection(NamedTuple):
    flow: str | None = None
    element: str | None = None
    status: Status | None = None
    since: float | None = None  # of the job's last change
    until: float | None = None
    text: str | None = None  # its id, or a part of its name, error or variables


class Stretch(NamedTuple):
    jobs: list[JobRecord]
    next: int | None  # the id beyond which the search goes on


class LogLine(NamedTuple):
    job: int
    time: float
    element: str
    entry: LogEntry


def search(
    database: Database, selection: Selection, size: int, newest_first: bool = False, beyond: int | None = None
) -> Iterator[Stretch]:
    """Yield after each query, with `size` jobs at most and perhaps none. No read stays open in between."""
    execute = database.connection.execute
    given: dict[str, Any] = {key: value for key, value in selection._asdict().items() if value is not None}
    conditions = [_CONDITIONS[key] for key in given]
    given["pattern"] = "%" + re.sub(r"[\\%_]", r"\\\g<0>", selection.text or "") + "%"
    past, order, step = ("<", "DESC", -1) if newest_first else (">", "ASC", 1)
    few = _few_with(database, selection.status)
    given["few"] = msgspec.json.encode(few).decode()
    among = "id BETWEEN min(:start, :end) AND max(:start, :end)"
    if few is not None:
        among = f"id IN (SELECT value FROM json_each(:few) WHERE value {past}= :start)"
    query = f"SELECT * FROM jobs NOT INDEXED WHERE {' AND '.join([among, *conditions])} ORDER BY id {order} LIMIT :size"
    following = f"SELECT id FROM jobs WHERE id {past} ? ORDER BY id {order} LIMIT 1"
    row = execute(following, (beyond or (_NO_ID if newest_first else 0),)).fetchone()
    while row:
        end = row[0] + step * _WINDOW
        jobs = list(starmap(JobRecord, execute(query, {**given, "start": row[0], "end": end, "size": size})))
        reached = jobs[-1].id if len(jobs) == size else end
        row = execute(following, (reached,)).fetchone() if few is None or len(jobs) == size else None
        yield Stretch(jobs, reached if row else None)


def _few_with(database: Database, status: Status | None) -> list[int] | None:
    if status is None:
        return None
    query = " UNION ALL ".join(f"SELECT id FROM jobs INDEXED BY {rows}" for each, rows in _INDEXED if each == status)
    ids = [job_id for (job_id,) in database.connection.execute(f"{query} LIMIT {_FEW}")]
    return ids if len(ids) < _FEW else None


def matching(database: Database, selection: Selection, newest_first: bool = False) -> Iterator[JobRecord]:
    return chain.from_iterable(stretch.jobs for stretch in search(database, selection, 200, newest_first))


def census(database: Database, only: Status | None = None) -> dict[tuple[str, str], Counter[Status]]:
    """The number of jobs by flow, element and status, all at one moment."""
    query = " UNION ALL ".join(
        f"SELECT flow, element, '{status}', count(*) FROM jobs INDEXED BY {rows} GROUP BY flow, element"
        for status, rows in _INDEXED
        if only in (None, status)
    )
    found: dict[tuple[str, str], Counter[Status]] = {}
    for flow, element, status, count in database.connection.execute(query):
        found.setdefault((flow, element), Counter())[status] += count
    return found


def delayed(database: Database, limit: int) -> list[JobRecord]:
    """Those that wait for a time, the soonest first."""
    query = "SELECT * FROM jobs WHERE due IS NOT NULL ORDER BY due LIMIT ?"
    return list(starmap(JobRecord, database.connection.execute(query, (limit,))))


def with_offspring(database: Database, job_id: int) -> list[tuple[Status, str | None]]:
    """The status and error of a job and of those that were split from it, whatever family a script has put them in."""
    query = """WITH RECURSIVE members (id) AS (
            SELECT id FROM jobs WHERE id = ?1 OR family = ?1
            UNION SELECT jobs.id FROM members JOIN jobs ON parent = members.id WHERE family IS NOT NULL
        ) SELECT status, error FROM members CROSS JOIN jobs USING (id)"""
    return database.connection.execute(query, (job_id,)).fetchall()


def step_log(outcome: str, detail: str | None, entries: list[LogEntry]) -> list[LogEntry]:
    """What a step has logged, and why it failed."""
    return [*entries, LogEntry("error", detail)] if outcome in FAILURES and detail else entries


def log_position(database: Database, steps_back: int = 0) -> int:
    (last,) = database.connection.execute("SELECT coalesce(max(rowid), 0) FROM logs").fetchone()
    return max(int(last) - steps_back, 0)


def log_since(database: Database, position: int) -> tuple[list[LogLine], int]:
    """The next part of the log of all jobs, and the position after it."""
    if log_position(database) < position:  # pruned to the last row, so the numbers start anew
        position = 0
    rows = database.connection.execute(
        """SELECT logs.rowid, job, time, element, outcome, detail, entries
        FROM logs JOIN trail USING (job, version) WHERE logs.rowid > ? ORDER BY logs.rowid LIMIT 200""",
        (position,),
    ).fetchall()
    lines = [
        LogLine(job, time, element, entry)
        for _, job, time, element, outcome, detail, entries in rows
        for entry in step_log(outcome, detail, msgspec.json.decode(entries, type=list[LogEntry]))
    ]
    return lines, rows[-1][0] if rows else position
