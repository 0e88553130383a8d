"""What happens because a time has come: delayed jobs join their queues, and elements' timers ring."""

import math
from collections.abc import Collection
from datetime import timedelta
from typing import TYPE_CHECKING

from stepwell.engine.lane import Lane
from stepwell.engine.observer import Notice
from stepwell.store.transaction import Transaction

if TYPE_CHECKING:
    from stepwell.engine.engine import Engine


class Alarms:
    def __init__(self, engine: Engine, lanes: Collection[Lane]) -> None:
        self._engine = engine
        self._ledger = engine.ledger
        self._lanes = lanes
        self._next_of_lanes = math.inf

    @property
    def next_time(self) -> float:
        return min(self._next_of_lanes, self._ledger.next_due)

    @property
    def next_planned_time(self) -> float:
        """Without mere looks at the outside world, for which a virtual clock need not stop."""
        return min([self._ledger.next_due, *(lane.next_planned_time for lane in self._lanes)])

    def note(self, when: float) -> None:
        self._next_of_lanes = min(self._next_of_lanes, when)
        self._engine.wake()

    def ring(self) -> None:
        if jump := self._engine.clock.jumped():
            self._on_clock_jump(jump)
        now = self._engine.clock.now()
        if self._ledger.next_due <= now:
            self._ledger.next_due = math.inf
            self._ledger.commit_later(self._release_due_jobs)
        if self._next_of_lanes <= now:
            for lane in self._lanes:
                if lane.next_time <= now:
                    lane.ring(now)
            self._next_of_lanes = min((lane.next_time for lane in self._lanes), default=math.inf)

    def _on_clock_jump(self, seconds: float) -> None:
        how = f"{'back' if seconds < 0 else 'ahead'} by {timedelta(seconds=round(abs(seconds)))}"
        for flow in self._engine.flows:
            message = f"the clock has jumped {how}; delayed jobs go by the new time"
            self._engine.notify(Notice("warning", flow, "", message))
        if seconds < 0:  # or hot folders and timers would sleep until the clock has caught up
            for lane in self._lanes:
                lane.set_alarm(lane.alarm + seconds, lane.alarm_can_wait)

    def _release_due_jobs(self, changes: Transaction) -> None:
        for job in changes.database.due_by(changes.now):
            job.status, job.due = "waiting", None
            changes.save(job)
        self._ledger.next_due = changes.database.next_due()
