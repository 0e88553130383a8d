"""`spooler_job`, and the other jobs that a script can look up."""

import posixpath

from stepwell_plugins.jobscheduler import times
from stepwell_plugins.jobscheduler.spec import Command, JobEntry, JobSpec, look_up
from stepwell_plugins.jobscheduler.spooler.log import kept
from stepwell_plugins.jobscheduler.spooler.session import Session
from stepwell_plugins.jobscheduler.spooler.variables import Scripted, VariableSet, checked, text


class OrderQueue(Scripted):
    def __init__(self, session: Session, job: JobEntry) -> None:
        self._session = session
        self._job = job

    @property
    def length(self) -> int:
        places = self._session.catalog.jobs.every(self._job.path.lower())
        return sum(self._session.count_orders(each.flow, each.element) for each in places if each.flow)


class SchedulerJob(Scripted):
    def __init__(self, session: Session, entry: JobEntry) -> None:
        self._session = session
        self._entry = entry

    state_text = kept("state_text")

    @property
    def name(self) -> str:
        return self._entry.path

    @property
    def title(self) -> str:
        return self._entry.title

    @property
    def folder_path(self) -> str:
        return "/" + posixpath.dirname(self._entry.path)

    @property
    def configuration_directory(self) -> str:
        return self._session.catalog.root + self.folder_path.rstrip("/")

    @property
    def order_queue(self) -> OrderQueue | None:
        return OrderQueue(self._session, self._entry) if self._entry.takes_orders else None

    def start(self, parameters: VariableSet | None = None) -> None:
        if self._entry.takes_orders or not self._entry.flow:
            raise ValueError(f"job '{self.name}' runs for orders only; add one to its chain")
        self._session.send(self._entry.flow, Command(parameters=checked(parameters)._as_dict() if parameters else {}))

    def wake(self) -> None:
        if not self._entry.takes_orders:  # which needs no waking
            self.start()

    @property
    def _own(self) -> JobSpec:
        if self._entry is not self._session.job.entry:
            raise ValueError("a script can change its own job only")
        return self._session.job

    def set_delay_after_error(self, count: int, delay: object) -> None:
        self._own.error_delays[int(count)] = None if text(delay).lower() == "stop" else times.duration(text(delay))

    def clear_delay_after_error(self) -> None:
        self._own.error_delays.clear()

    def set_delay_order_after_setback(self, count: int, delay: object) -> None:
        self._own.setback_delays[int(count)] = times.duration(text(delay))

    @property
    def max_order_setbacks(self) -> int:
        return self._own.most_setbacks

    @max_order_setbacks.setter
    def max_order_setbacks(self, count: int) -> None:
        self._own.most_setbacks = int(count)

    setback_max = max_order_setbacks


def job_at(session: Session, path: str) -> SchedulerJob:
    if path.strip("/").lower() == session.job.entry.path.lower():
        return SchedulerJob(session, session.job.entry)
    return SchedulerJob(session, look_up(session.catalog.jobs, "job", path, session.folder))
