"""The host's one writer. Changes that are asked for in the same moment share a commit, and so an fsync."""

import asyncio
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from stepwell.clock import Clock
from stepwell.files import trees
from stepwell.protocol import JobRecord
from stepwell.store.database import Database
from stepwell.store.moves import Mover
from stepwell.store.transaction import Event, Transaction, transaction

Change = Callable[[Transaction], object]


class Ledger:
    def __init__(
        self,
        database: Database,
        clock: Clock,
        wake: Callable[[], None],
        on_commit: Callable[[Sequence[JobRecord], Sequence[Event]], None],
        on_outside_change: Callable[[], None],
    ) -> None:
        self.database = database
        self.next_due = math.inf
        self._clock = clock
        self._wake = wake
        self._on_commit = on_commit
        self._on_outside_change = on_outside_change
        self._mover = Mover(database)
        self._pending: list[tuple[Change, asyncio.Future[None] | None]] = []
        self._seen_changes = -1
        # By object: a job's next element may take it before its last one has let go.
        self._in_flight: dict[int, JobRecord] = {}
        self._superseded: set[int] = set()

    @property
    def has_pending(self) -> bool:
        return bool(self._pending)

    def hold(self, job: JobRecord) -> None:
        """Watch a job that has been taken from the queue, which the database does not know."""
        self._in_flight[id(job)] = job

    def release(self, job: JobRecord) -> None:
        del self._in_flight[id(job)]
        self._superseded.discard(id(job))

    def is_held(self, job_id: int) -> bool:
        return any(job.id == job_id for job in self._in_flight.values())

    def is_superseded(self, job: JobRecord) -> bool:
        """Whether an operator has changed the job since it was taken."""
        return id(job) in self._superseded

    async def commit(self, change: Change) -> None:
        """Return when the change is on disk."""
        done = asyncio.get_running_loop().create_future()
        self._pending.append((change, done))
        self._wake()
        await done

    def commit_later(self, change: Change) -> None:
        self._pending.append((change, None))
        self._wake()

    def flush(self) -> None:
        pending, self._pending = self._pending, []
        with transaction(self.database, self._clock.now()) as changes:
            self.look_outside()  # under the write lock, so that nothing can slip in afterwards
            self._mover.settle()
            for change, _ in pending:
                change(changes)
        if changes.moves_files:
            self._move_files()
        self.next_due = min([self.next_due, *(job.due for job in changes.saved if job.due is not None)])
        self._on_commit(changes.saved, changes.events)
        for _, done in pending:
            if done and not done.cancelled():
                done.set_result(None)

    def look_outside(self) -> None:
        """Take in what commands have committed."""
        if (count := self.database.outside_changes()) == self._seen_changes:
            return
        self._seen_changes = count
        self._move_files()
        for job in self._in_flight.values():
            stored = self.database.job(job.id)
            if stored is None or stored.version != job.version:
                self._superseded.add(id(job))
        self.next_due = self.database.next_due()
        self._on_outside_change()

    def _move_files(self) -> None:
        with self.database.explaining_errors():
            self.throw_away(self._mover.catch_up())

    def throw_away(self, paths: Sequence[str]) -> None:
        if paths:
            asyncio.get_running_loop().run_in_executor(None, _remove, paths)


def _remove(paths: Iterable[str]) -> None:
    for path in paths:
        with suppress(OSError):  # the next start tries again
            trees.remove(path)
