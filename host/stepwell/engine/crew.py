"""The warm workers of one roster."""

import asyncio
import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from stepwell.engine.staffing import FlowRefused, Roster
from stepwell.engine.worker import GRACE_SECONDS, LocalWorker, Worker
from stepwell.errors import ScriptError, StepwellError
from stepwell.protocol import Loaded
from stepwell_sandbox.policy import Grants
from stepwell_sandbox.process import ProcessEnded

if TYPE_CHECKING:
    from stepwell.engine.engine import Engine

RECENT_SECONDS = 60
_START_ATTEMPTS = 5


class Crew:
    def __init__(self, engine: Engine, roster: Roster) -> None:
        self.roster = roster
        self.workers: list[Worker] = []
        self.homes: dict[str, Worker] = {}  # of the serial scripts that have run
        self.loaded: dict[str, Loaded] = {}  # in a pool, it may be empty until the first worker has come
        self.hiring = 0
        self.is_awaited = True  # there is work for the worker that is being hired
        self.is_regular = False  # it has had to start a worker again soon after its last step
        self.agency = engine.pools.agency(roster) if engine.pools and roster.work.pool else None
        self._engine = engine
        self._last_step = -math.inf

    async def prepare(self) -> None:
        """Raise FlowRefused if a script does not load. One that has grants in a pool can be tried only there."""
        roster = self.roster
        if not self.agency:
            await self._start_worker()
        elif not roster.work.workdir and roster.grants == Grants() | Grants(read=roster.flow.references):
            await self._start_worker()
            await self._stop(self.workers.pop(), 0)

    async def hire(self, is_still_wanted: Callable[[], bool]) -> None:
        """Get one more worker, if a pool has one. Raise FlowRefused if a script does not load."""
        if not self.agency:
            if not self.workers:
                self.is_regular = time.monotonic() - self._last_step < RECENT_SECONDS
            async with self._engine.workforce.starting():
                if is_still_wanted():
                    await self._start_worker()
        elif hired := await self.agency.hire():
            self.loaded = self.loaded or {self.roster.elements[0].name: hired[1]}
            self.workers.append(hired[0])

    async def _start_worker(self) -> None:
        engine, database = self._engine, self._engine.database
        for attempts_left in reversed(range(_START_ATTEMPTS)):
            with database.explaining_errors():
                worker = LocalWorker(
                    self.roster, database.folder, database.state_id, engine.overrides, engine.clock.shift
                )
            try:
                loaded = await worker.start()
                reasons: list[StepwellError] = [ScriptError(each.error) for each in loaded.values() if each.error]
                if reasons:
                    raise FlowRefused(reasons)
            except BaseException as error:
                await self._stop(worker, 0)
                if isinstance(error, ProcessEnded) and attempts_left:
                    continue
                if isinstance(error, ProcessEnded):
                    raise FlowRefused([StepwellError(f"{self.roster.flow.place}: a worker {error}")]) from None
                if isinstance(error, ScriptError):
                    raise FlowRefused([error]) from None
                raise
            self.loaded = self.loaded or loaded
            self.workers.append(worker)
            return

    def idle_worker(self, home: str | None) -> Worker | None:
        """For a serial script, the one that is its home. If it has none yet, the one that is home to the fewest."""
        for worker in [each for each in self.workers if each.ended and not each.busy]:
            self.dismiss(worker)
        idle = (each for each in ([self.homes[home]] if home in self.homes else self.workers) if not each.busy)
        return next(idle, None) if home is None else min(idle, key=list(self.homes.values()).count, default=None)

    def rest(self, worker: Worker) -> None:
        worker.rest()
        self._last_step = worker.idle_since

    def has_room_for(self, home: str) -> bool:
        """Whether one more worker could serve this serial script."""
        return home not in self.homes and len(self.workers) < (1 if self.agency else max(2, self._engine.cores))

    def spare_workers(self) -> list[Worker]:
        """The idle ones that hold no state worth keeping."""
        return [worker for worker in self.workers if not (worker.busy or worker in self.homes.values())]

    def dismiss(self, worker: Worker, grace: float = 0) -> None:
        self.workers.remove(worker)
        self.homes = {home: each for home, each in self.homes.items() if each is not worker}
        self._engine.spawn(self._stop(worker, grace))

    async def close(self) -> None:
        if self.agency:
            self.agency.close()
        workers, self.workers, self.homes = self.workers, [], {}
        await asyncio.gather(*(self._stop(worker, 0 if worker.busy else GRACE_SECONDS) for worker in workers))

    async def _stop(self, worker: Worker, grace: float) -> None:
        try:
            await worker.stop(grace)
        finally:
            self._engine.ledger.throw_away([worker.scratch])
