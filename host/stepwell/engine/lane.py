"""An element at run time: its queue, its timer and its health."""

import asyncio
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Literal

from stepwell.engine.observer import Notice
from stepwell.engine.routing import Router
from stepwell.flow.model import Element, Flow
from stepwell.protocol import JobRecord, Level
from stepwell.store.topics import HALT

if TYPE_CHECKING:
    from stepwell.engine.engine import Engine

_LONGEST_PAUSE = 30.0


class Lane(ABC):
    def __init__(self, engine: Engine, flow: Flow, element: Element) -> None:
        self.engine = engine
        self.flow = flow
        self.element = element
        self.router = Router(flow, element, engine.database, engine.clock.now)
        self.state: Literal["new", "open", "ending", "closed"] = "new"
        self.halt_key = flow.halt_key(element.name)
        self.may_have_jobs = True
        self.opens = math.inf  # when the element's hours let the jobs that wait start
        self.alarm = math.inf  # on the engine's clock
        self.alarm_can_wait = False
        self.timer_due = False
        self.expects_jobs = False
        self.halted_until: float | None = None  # by a script; infinite until an operator resumes
        self.troubles: list[Trouble] = []
        self._taken: set[int] = set()

    @property
    def wants_turn(self) -> bool:
        is_able = self.halted_until is None and self.state == "open" and not self.element.lacks
        return (self.may_have_jobs or self.timer_due) and is_able

    @property
    @abstractmethod
    def is_quiet(self) -> bool:
        """Whether none of its work is under way."""

    def open(self) -> None:
        self.state, self.may_have_jobs = "open", True
        self.engine.alarms.note(self.next_time)
        self.engine.attend(self)

    @abstractmethod
    def start_work(self) -> bool:
        """Start one piece of work if there is any and there is room for it."""

    def take(self, limit: int) -> list[JobRecord]:
        ledger = self.engine.ledger
        if not self._is_open():
            return []
        if self.element.guards:
            limit = max(0, min(limit, self.engine.regions.room(self)))
        jobs = ledger.database.next_waiting(self.flow.name, self.element.name, limit, self._taken)
        self.may_have_jobs = bool(jobs)
        for job in jobs:
            self._taken.add(job.id)
            ledger.hold(job)
        if jobs:
            ledger.look_outside()  # after the read, so that the payloads of all that we saw are in place
        return jobs

    @property
    def taken(self) -> int:
        return len(self._taken)

    def has_jobs(self) -> bool:
        self.may_have_jobs = self._is_open() and self._is_queued()
        return self.may_have_jobs

    def _is_queued(self, count: int = 1) -> bool:
        return len(self.engine.database.next_waiting(self.flow.name, self.element.name, count, self._taken)) == count

    def _is_open(self) -> bool:
        if self.element.hours is None or (opens := self.element.hours(now := self.engine.clock.now())) <= now:
            return True
        self.may_have_jobs = False
        if self._is_queued():
            self.opens = opens
            self.engine.alarms.note(opens)
        return False

    def give_back(self, jobs: Iterable[JobRecord]) -> None:
        ledger = self.engine.ledger
        for job in jobs:
            self._taken.remove(job.id)
            ledger.release(job)
        for lane in (self, *self.engine.regions.waiting_gates()):
            lane.may_have_jobs = True
            self.engine.attend(lane)

    def set_alarm(self, time: float, can_wait: bool = False) -> None:
        self.alarm, self.alarm_can_wait = time, can_wait
        self.engine.alarms.note(time)

    def ring(self, now: float) -> None:
        if self.halted_until is not None and self.halted_until <= now:
            self.resume()
        if self.opens <= now:
            self.opens, self.may_have_jobs = math.inf, True
        if self.alarm <= now:
            self.alarm, self.timer_due = math.inf, True
        self.engine.attend(self)

    @property
    def next_time(self) -> float:
        return min(self.alarm, self.next_planned_time)

    @property
    def next_planned_time(self) -> float:
        """Without mere looks at the outside world."""
        halt_ends = math.inf if self.halted_until is None else self.halted_until
        return min(math.inf if self.alarm_can_wait else self.alarm, self.opens, halt_ends)

    def halt(self, until: float) -> None:
        self.halted_until = until
        self.engine.alarms.note(until)

    def resume(self) -> None:
        self.halted_until = None
        self.engine.report(self.flow.name, self.element.name, None, HALT, quietly=True)
        self.engine.attend(self)

    def notify(self, level: Level, message: str) -> None:
        self.engine.notify(Notice(level, self.flow.name, self.element.name, message))

    def close(self) -> None:
        if self.state == "ending":
            for trouble in self.troubles:
                trouble.forget()
        self.state = "closed"


class Trouble:
    """Trouble that is no job's fault: say it once, pause for longer each time, and say when it is over."""

    def __init__(self, lane: Lane, aspect: str) -> None:
        self.pausing = False
        self._lane = lane
        self._report = partial(lane.engine.report, lane.flow.name, lane.element.name, aspect=aspect)
        self._pause = 0.0
        lane.troubles.append(self)

    def suffer(self, problem: str) -> None:
        self._report(problem)
        self.pausing = True
        self._pause = min(self._pause * 2 or 0.5, _LONGEST_PAUSE)
        asyncio.get_running_loop().call_later(self._pause, self._try_again)

    def recover(self) -> None:
        self._report(None)
        self._pause = 0.0

    def forget(self) -> None:
        self._report(None, quietly=True)

    def _try_again(self) -> None:
        self.pausing = False
        self._lane.engine.attend(self._lane)
