"""A host that works only while the test waits for it. It lives in a thread, so that its workers and timers last."""

import asyncio
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from stepwell import names, trial, values
from stepwell.clock import VirtualClock
from stepwell.engine.engine import Engine
from stepwell.engine.observer import Notice, Observer
from stepwell.engine.staffing import FlowRefused
from stepwell.errors import StepwellError, did_you_mean
from stepwell.flow import units
from stepwell.flow.model import Flow, Overrides
from stepwell.operations import NewJob, Operations
from stepwell.plugins import Plugins
from stepwell.protocol import Status
from stepwell.store.database import Database, TrailEntry
from stepwell.store.folder import StateFolder
from stepwell.store.transaction import Event


class JobView(NamedTuple):
    """A job as it is at one moment."""

    id: int
    name: str
    flow: str
    element: str
    status: Status
    variables: Mapping[str, Any]
    error: str | None
    trail: list[TrailEntry]

    @property
    def messages(self) -> list[str]:
        return [entry.message for step in self.trail for entry in step.log]


class _SteppedClock(VirtualClock):
    def __init__(self, start: float, pause: Callable[[], float | None]) -> None:
        super().__init__(start, start)
        self._pause = pause

    def skip_to(self, moment: float) -> bool:
        self._now = max(self._now, min(moment, self.end))
        if moment > self.end:
            if (end := self._pause()) is None:
                return False
            self.end = end
        return True


class RunningFlow(Observer):
    def __init__(
        self,
        flow: Flow,
        flows: Sequence[Flow],
        state: StateFolder,
        plugins: Plugins,
        overrides: Overrides,
        start: float,
        folder: Path,
    ) -> None:
        self.notices: list[Notice] = []  # what timers log, and what the host says about elements
        self._flow = flow
        self._folder = folder
        self._database = Database(state, durable=False)
        self._clock = _SteppedClock(start, self._pause)
        self._delivered: dict[str, list[trial.Output]] = {name: [] for name in flow.elements}
        self._orders: SimpleQueue[float | None] = SimpleQueue()
        self._reports: SimpleQueue[BaseException | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._host, args=(flows, plugins, overrides), daemon=True)
        self._engine: Engine | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._has_order = False
        self._thread.start()

    @property
    def now(self) -> datetime:
        return datetime.fromtimestamp(self._clock.now(), ZoneInfo(self._flow.timezone))

    def submit(
        self,
        file: str | Path | None = None,
        *,
        variables: Mapping[str, Any] | None = None,
        element: str | None = None,
        order: str | None = None,
    ) -> JobView:
        """Add a job at `element` or the first, run all that can run now, and return the job as it is then."""
        if order is not None:
            if order not in self._flow.orders:
                raise LookupError(f"there is no order '{order}'{did_you_mean(order, self._flow.orders)}")
            if element:
                raise TypeError("a named order has its own start; leave `element` out")
            element = self._flow.orders[order]
        job = NewJob(values.pack(values.plain(variables or {})), self._folder / file if file else None)
        (job_id,) = Operations(self._database).submit(
            self._flow, [job], element and self._known(element), self._clock.now()
        )
        self.advance(0)
        return self.job(job_id)

    def retry(self, job_id: int) -> JobView:
        """As `stepwell retry` does."""
        Operations(self._database).retry(job_id)
        self.advance(0)
        return self.job(job_id)

    def advance(self, duration: timedelta | str | float) -> None:
        """Let time pass, such as "90s" or "2d". Retries, holds, timers and schedules fire at their own times."""
        __tracebackhide__ = True
        seconds = duration.total_seconds() if isinstance(duration, timedelta) else units.seconds(duration)
        self._run_until(self._clock.now() + seconds)

    def advance_to(self, moment: datetime | str) -> None:
        """That moment included."""
        self._run_until(trial.timestamp(moment, self._flow))

    def job(self, job_id: int) -> JobView:
        job = Operations(self._database).job(job_id)
        name, variables, trail = (
            names.readable(job.name),
            values.decode_object(job.variables),
            self._database.trail(job.id),
        )
        return JobView(job.id, name, job.flow, job.element, job.status, variables, job.error, trail)

    @property
    def jobs(self) -> list[JobView]:
        return [self.job(job.id) for job in list(self._database.jobs())]

    def delivered(self, element: str) -> list[trial.Output]:
        """The jobs that have ended at this element, in that order, with their files."""
        return list(self._delivered[self._known(element)])

    def close(self) -> None:
        if self._engine and self._loop and not self._loop.is_closed():
            for _ in range(2):  # also running steps, as after Ctrl-C
                self._loop.call_soon_threadsafe(self._engine.stop)
        self._orders.put(None)
        self._thread.join()
        self._database.close()

    def _known(self, element: str) -> str:
        if element not in self._flow.elements:
            raise LookupError(f"there is no element '{element}'{did_you_mean(element, self._flow.elements)}")
        return element

    def _run_until(self, end: float) -> None:
        __tracebackhide__ = True
        if end < self._clock.now():
            raise ValueError(f"the clock cannot go back from {self.now}")
        self._orders.put(end)
        if failure := self._reports.get():
            self._reports.put(failure)
            raise failure.with_traceback(None) if isinstance(failure, StepwellError) else failure

    # All below runs in the host's thread.

    def _host(self, flows: Sequence[Flow], plugins: Plugins, overrides: Overrides) -> None:
        async def serve(engine: Engine) -> None:
            self._engine, self._loop = engine, asyncio.get_running_loop()
            await engine.run()

        try:
            with closing(Database(self._database.folder, durable=False)) as database:
                asyncio.run(serve(Engine(flows, database, plugins, overrides, self._clock, self)))
        except BaseException as error:
            self._reports.put(error)

    def _pause(self) -> float | None:
        assert self._engine
        if self._has_order:
            self._reports.put(None)
        end, self._has_order = self._orders.get(), True
        self._engine.ledger.look_outside()
        return end

    def refused(self, flow: Flow, reason: FlowRefused) -> None:
        raise reason

    def noticed(self, notice: Notice) -> None:
        self.notices.append(notice)

    def committed(self, events: Sequence[Event]) -> None:
        for event in events:
            if (event.job.status, event.job.flow, event.job.version) == ("done", self._flow.name, event.version):
                self._delivered[event.job.element].append(trial.Output.of(event, event.route or "", self._database))
