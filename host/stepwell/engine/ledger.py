"""The host's one writer. Changes that are asked for in the same moment share a commit, and so an fsync.

So do a job's steps in a row, if none of them can touch the world: the transaction stays open while the next one runs.
Nobody hears of any of them before the commit, and after a crash they all run again unseen.
"""

import asyncio
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple, Protocol

from stepwell.clock import Clock
from stepwell.files import trees
from stepwell.protocol import JobRecord
from stepwell.store.database import Database
from stepwell.store.moves import Mover
from stepwell.store.transaction import Event, Transaction, transaction

type Change = Callable[[Transaction], object]

_LONGEST_OPEN_SECONDS = 0.002  # commands that write have to wait meanwhile


class Owner(Protocol):
    def wake(self) -> None: ...

    def carry_on(self, jobs: Sequence[JobRecord]) -> bool:
        """Start the next step of all these jobs, if that can be done at once and unseen."""

    def on_commit(self, saved: Sequence[JobRecord], events: Sequence[Event]) -> None: ...

    def on_outside_change(self) -> None: ...


class _Request(NamedTuple):
    change: Change
    done: asyncio.Future[None] | None = None
    can_wait: bool = False


class Ledger:
    def __init__(self, database: Database, clock: Clock, owner: Owner) -> None:
        self.database = database
        self.next_due = math.inf
        self._clock = clock
        self._owner = owner
        self._mover = Mover(database)
        self._pending: list[_Request] = []
        self._written: list[_Request] = []  # in the open transaction
        self._open: tuple[Transaction, ExitStack] | None = None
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

    async def commit(self, change: Change, can_wait: bool = False) -> None:
        """Return when the change is on disk. One that `can_wait` only moves jobs, and may be made again unseen."""
        done = asyncio.get_running_loop().create_future()
        self._pending.append(_Request(change, done, can_wait))
        self._owner.wake()
        await done

    def commit_later(self, change: Change) -> None:
        self._pending.append(_Request(change))
        self._owner.wake()

    async def settle(self) -> None:
        """Return when all that has been asked for so far is on disk."""
        if self._pending or self._open:
            await self.commit(lambda _: None)

    def flush(self) -> None:
        pending, self._pending = self._pending, []
        is_first, self._written = not self._open, self._written + pending
        changes, ending = self._open or self._begin()
        self._open = None
        with ending:
            changes.now, earlier = self._clock.now(), len(changes.saved)
            for request in pending:
                request.change(changes)
            if all(request.can_wait for request in pending) and self._carries_on(changes, changes.saved[earlier:]):
                self._open = changes, ending.pop_all()
                if is_first:
                    asyncio.get_running_loop().call_later(_LONGEST_OPEN_SECONDS, self._hurry, changes)
                return
        if changes.moves_files:
            self._move_files()
        self.next_due = min([self.next_due, *(job.due for job in changes.saved if job.due is not None)])
        self._owner.on_commit(changes.saved, changes.events)
        written, self._written = self._written, []
        for request in written:
            if request.done and not request.done.cancelled():
                request.done.set_result(None)

    def _begin(self) -> tuple[Transaction, ExitStack]:
        with ExitStack() as ending:
            changes = ending.enter_context(transaction(self.database, self._clock.now()))
            self.look_outside()  # under the write lock, so that nothing can slip in afterwards
            self._mover.settle()
            return changes, ending.pop_all()

    def _carries_on(self, changes: Transaction, jobs: Sequence[JobRecord]) -> bool:
        if changes.moves_files or not jobs:
            return False
        changes.write_jobs()  # for the next element to find
        return self._owner.carry_on(jobs)

    def _hurry(self, changes: Transaction) -> None:
        if self._open and self._open[0] is changes:
            self.commit_later(lambda _: None)

    def close(self) -> None:
        """Undo what is not committed."""
        if self._open:
            (_, ending), self._open = self._open, None
            with suppress(asyncio.CancelledError), ending:
                raise asyncio.CancelledError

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
        self._owner.on_outside_change()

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
