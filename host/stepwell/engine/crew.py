"""The warm workers of one roster."""

import asyncio
import time
from typing import TYPE_CHECKING

from stepwell.engine.staffing import FlowRefused, Roster
from stepwell.engine.worker import GRACE_SECONDS, Worker
from stepwell.errors import ScriptError, StepwellError
from stepwell.protocol import Loaded
from stepwell_sandbox.process import ProcessEnded

if TYPE_CHECKING:
    from stepwell.engine.engine import Engine

_START_ATTEMPTS = 5


class Crew:
    def __init__(self, engine: "Engine", roster: Roster) -> None:
        self.roster = roster
        self.workers: list[Worker] = []  # serial scripts run on the first
        self.loaded: dict[str, Loaded] = {}
        self.hiring = False
        self._engine = engine

    async def hire(self) -> None:
        """Start one more worker. Raise FlowRefused if a script does not load."""
        engine = self._engine
        for attempts_left in reversed(range(_START_ATTEMPTS)):
            with engine.database.explaining_errors():
                worker = Worker(self.roster, engine.database, engine.overrides, engine.clock.shift)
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

    def idle_worker(self, serial: bool) -> Worker | None:
        for worker in [each for each in self.workers if each.ended and not each.busy]:
            self.dismiss(worker)
        return next((worker for worker in self.workers[: 1 if serial else None] if not worker.busy), None)

    def release(self, worker: Worker) -> None:
        worker.busy, worker.idle_since = False, time.monotonic()

    def spare_workers(self) -> list[Worker]:
        """The idle ones that hold no state worth keeping."""
        keeps_state = any(each.serial for each in self.loaded.values())
        return [worker for worker in self.workers[keeps_state:] if not worker.busy]

    def dismiss(self, worker: Worker, grace: float = 0) -> None:
        self.workers.remove(worker)
        self._engine.spawn(self._stop(worker, grace))

    async def close(self) -> None:
        workers, self.workers = self.workers, []
        await asyncio.gather(*(self._stop(worker, 0 if worker.busy else GRACE_SECONDS) for worker in workers))

    async def _stop(self, worker: Worker, grace: float) -> None:
        try:
            await worker.stop(grace)
        finally:
            self._engine.ledger.throw_away([worker.scratch])
