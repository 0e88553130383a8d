"""An order file, or the `run_time` of a job that takes no orders."""

import asyncio
import math
from typing import TYPE_CHECKING

from stepwell.flow.model import Arrival, Behaviour, Flow, NextPoll
from stepwell.protocol import JobRecord
from stepwell.store.topics import PLANNED
from stepwell.store.transaction import Transaction
from stepwell_plugins.jobscheduler.live.standing import apply
from stepwell_plugins.jobscheduler.run_time import RunTime
from stepwell_plugins.jobscheduler.spec import Command
from stepwell_plugins.schedule.starts import Starts

if TYPE_CHECKING:
    from stepwell.engine.port import Port

_LOOK_FOR_CANCELS = 5.0


class _Timetable:
    """It outlasts a reload, which is no reason to start."""

    def __init__(self, run_time: RunTime | None, identity: str) -> None:
        self.identity = identity
        self.run_time = run_time
        self.ended = -math.inf
        self.planned: float | None = None  # a start that follows from being loaded, or from the last run
        self.is_loaded = self.was_under_way = self.has_had_its_once = False

    def load(self, run_time: RunTime | None, identity: str, now: float) -> None:
        if self.is_loaded and (run_time, identity) == (self.run_time, self.identity):
            return
        self.run_time, self.identity, self.is_loaded, self.planned = run_time, identity, True, None
        if not run_time:
            return
        if self.ended > -math.inf:
            self.planned = run_time.repeat_after(self.ended)
        if self.planned is None and (run_time.repeat_after(now) or not self.has_had_its_once):
            self.planned = run_time.first_start(now)

    def note_run(self) -> None:
        self.was_under_way, self.planned = True, None
        self.has_had_its_once |= bool(self.run_time and self.run_time.plan.once)

    def note_end(self, now: float) -> None:
        self.was_under_way, self.ended = False, now
        self.planned = self.run_time.repeat_after(now) if self.run_time else None

    def next_after(self, time: float) -> float | None:
        by_clock = self.run_time.next_after(max(time, self.ended)) if self.run_time else None
        planned = None if self.planned is None else max(self.planned, math.nextafter(time, math.inf))
        return min((start for start in (by_clock, planned) if start is not None), default=None)


class PermanentOrder(Starts):
    """It is one order, so a start is passed over while it is under way, and `submit --order` waits its turn."""

    def __init__(self, order_id: str, run_time: RunTime | None, identity: str) -> None:
        """With no `run_time` it runs once, and again when `identity` has changed."""
        self._times = _Timetable(run_time, identity)
        super().__init__(self._times, Arrival(order_id.encode()), catch_up=False)
        self._id = order_id
        self._wanted = run_time, identity
        self._next_look: asyncio.TimerHandle | None = None

    def summary(self, flow: Flow) -> str:
        return "permanent order"

    def succeed(self, former: Behaviour) -> None:
        if isinstance(former, PermanentOrder):
            self._timetable = self._times = former._times

    async def start(self, port: Port) -> None:
        self._times.load(*self._wanted, port.now())
        if not (self._times.run_time or self.has_run(port)):
            self._times.planned = port.now()

    async def poll(self, port: Port) -> NextPoll | None:
        again = await self._start_if_due(port)
        planned = None if self._times.planned is None else repr(self._times.planned).encode()
        if port.marks(PLANNED).get(b"") != planned:
            await port.commit(lambda changes: port.mark(changes, PLANNED, {b"": planned}))
        return again

    async def _start_if_due(self, port: Port) -> NextPoll | None:
        if not self._is_under_way(port):
            if self._times.was_under_way:
                self._times.note_end(port.now())
            if port.database.held(port.flow.name, port.element.name):
                await port.commit(lambda changes: self._release(changes, port))
                port.wake()  # one that has brought a file goes by that file's name
            else:
                if not self._times.run_time and self.has_changed(port):  # perhaps while it was under way
                    self._times.planned = port.now()
                again = await super().poll(port)
                if not self._is_under_way(port):
                    return again
        self._times.note_run()
        self.close()
        # An operator cancels in real time, so a virtual clock's leaps are no reason to look.
        self._next_look = asyncio.get_running_loop().call_later(_LOOK_FOR_CANCELS, port.wake)
        return None

    def close(self) -> None:
        if self._next_look:
            self._next_look.cancel()

    async def handle(self, jobs: list[JobRecord], port: Port) -> None:
        def hold(changes: Transaction) -> None:
            for job in (job for job in jobs if not port.is_cancelled(job)):
                job.status = "held"
                changes.save(job)

        await port.commit(hold)
        port.wake()

    def left(self, jobs: list[JobRecord], port: Port) -> None:
        if self._times.was_under_way and any(job.name == self._id.encode() for job in jobs):
            port.wake()

    def _release(self, changes: Transaction, port: Port) -> None:
        for job in changes.database.held(port.flow.name, port.element.name)[:1]:
            job.name = job.name or self._id.encode()
            apply(job, Command(id=self._id))
            port.send(changes, job, "success")

    def _is_under_way(self, port: Port) -> bool:
        return bool(port.database.unfinished(port.flow.name, self._id.encode()))
