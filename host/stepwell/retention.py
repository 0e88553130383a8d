"""Deletes jobs that have been done for long enough. A job with any other status is never touched."""

import asyncio
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from stepwell.store.database import Database
from stepwell.store.search import census
from stepwell.store.transaction import Transaction, transaction

if TYPE_CHECKING:
    from stepwell.engine.engine import Engine

_PORTION = 250  # jobs to a commit, so that steps hardly wait
_LONGEST_REST = 600.0
_ANCESTORS = """
    WITH RECURSIVE ancestors (id) AS (
        SELECT parent FROM jobs INDEXED BY families WHERE family IS NOT NULL AND status != 'done'
        UNION SELECT jobs.parent FROM jobs JOIN ancestors USING (id) WHERE family IS NOT NULL
    ) SELECT id FROM ancestors"""


class Retention:
    """A service for the engine."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds

    async def __call__(self, engine: Engine) -> None:
        reader = Database(engine.database.folder)
        try:
            while True:
                cutoff = engine.clock.now() - self._seconds
                portions = _expired(reader, cutoff)
                while ids := await _in_thread(partial(next, portions, [])):
                    await engine.ledger.commit(partial(_forget, ids, cutoff))
                await asyncio.sleep(min(max(self._seconds / 10, 1), _LONGEST_REST))
        finally:
            reader.close()

    def catch_up(self, database: Database, now: float) -> None:
        """For a host that never runs for long. The next one deletes the files."""
        cutoff = now - self._seconds
        for ids in _expired(database, cutoff):
            with transaction(database, now) as changes:
                _forget(ids, cutoff, changes)


def _expired(database: Database, cutoff: float) -> Iterator[list[int]]:
    """The trail of a job that was split is the history of its parts, so it stays until they are done."""
    query = """SELECT updated, id FROM jobs INDEXED BY finished
        WHERE status = 'done' AND flow = ? AND element = ? AND updated < ?
            AND updated >= ?4 AND (updated, id) > (?4, ?5)
        ORDER BY updated, id LIMIT ?"""
    needed: set[int] | None = None
    with database.explaining_errors():
        for place in census(database, "done"):
            last = (0.0, 0)
            while rows := database.connection.execute(query, (*place, cutoff, *last, _PORTION)).fetchall():
                if needed is None:
                    needed = {job_id for (job_id,) in database.connection.execute(_ANCESTORS)}
                last = rows[-1]
                if ids := [job_id for _, job_id in rows if job_id not in needed]:
                    yield ids


def _forget(ids: list[int], cutoff: float, changes: Transaction) -> None:
    for job in map(changes.database.job, ids):
        if job and job.status == "done" and job.updated < cutoff:
            changes.forget(job)


async def _in_thread(read: Callable[[], list[int]]) -> list[int]:
    """Even if cancelled, it returns only when the thread has let go of the connection."""
    reading = asyncio.ensure_future(asyncio.to_thread(read))
    try:
        return await asyncio.shield(reading)
    finally:
        await asyncio.wait([reading])
