"""Starts jobs by a timetable. Each start is noted in the commit that makes its job, so none happens twice."""

from typing import TYPE_CHECKING, Protocol

from stepwell.flow.model import Arrival, Behaviour, Flow, NextPoll

if TYPE_CHECKING:
    from stepwell.engine.port import Port

_TOPIC = "started"
_ON_TIME_SECONDS = 60


class Timetable(Protocol):
    identity: str  # when it changes, starts that the former timetable missed no longer count

    def next_after(self, time: float) -> float | None: ...


class Starts(Behaviour):
    stays_inside = True

    def __init__(self, timetable: Timetable, job: Arrival, catch_up: bool) -> None:
        """With `catch_up`, one job stands in for all the starts that were missed while no host ran."""
        self._timetable = timetable
        self._job = job
        self._catch_up = catch_up

    def summary(self, flow: Flow) -> str:
        return f"starts at {self._timetable.identity}"

    def next_start(self, after: float) -> float | None:
        return self._timetable.next_after(after)

    def has_run(self, port: Port) -> bool:
        """Whether a host has gone by this timetable before."""
        return self._timetable.identity.encode() in port.marks(_TOPIC)

    def has_changed(self, port: Port) -> bool:
        """Whether a host has last gone by another timetable."""
        return bool(port.marks(_TOPIC)) and not self.has_run(port)

    async def poll(self, port: Port) -> NextPoll | None:
        now, key, marks = port.now(), self._timetable.identity.encode(), port.marks(_TOPIC)
        last = float(marks[key]) if key in marks else now - 0.001
        if not self._catch_up:
            last = max(last, now - _ON_TIME_SECONDS)
        start = self._timetable.next_after(last)
        is_due = start is not None and start <= now
        if is_due or key not in marks:
            updates = {**dict.fromkeys(marks), key: repr(now).encode()}
            await port.admit([self._job] if is_due else [], lambda changes: port.mark(changes, _TOPIC, updates))
        if is_due:
            start = self._timetable.next_after(now)
        return None if start is None else NextPoll(start)
