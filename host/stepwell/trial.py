"""One script and one job, on the real engine, with no flow around them."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from stepwell import names, values
from stepwell.clock import Clock
from stepwell.engine.engine import Engine
from stepwell.engine.observer import Notice, Observer
from stepwell.engine.staffing import FlowRefused
from stepwell.errors import StepwellError
from stepwell.flow.model import Behaviour, Element, Flow, Overrides, ScriptWork
from stepwell.flow.zones import machine_time_zone
from stepwell.plugins import Plugins
from stepwell.protocol import LogEntry
from stepwell.store.database import Database
from stepwell.store.transaction import Event

NAME = "try"
_OUTCOMES = ("success", "failed", "retry", "skipped", "held")


class Output(NamedTuple):
    route: str
    name: str
    path: Path | None
    variables: Mapping[str, Any]

    @classmethod
    def of(cls, event: Event, route: str, database: Database) -> Output:
        job = event.job
        path = database.payload_path(job) or (job.reference and os.fsdecode(job.reference))
        return cls(route, os.fsdecode(job.name), Path(path) if path else None, values.decode_object(job.variables))

    @property
    def text(self) -> str:
        """The file's content as UTF-8, with its line ends as they are."""
        if not self.path:
            raise ValueError(f"what was sent to '{self.route}' has no payload")
        return self.path.read_bytes().decode()


def flow_around(work: ScriptWork) -> Flow:
    """Every route is open, and ends the job."""
    script = work.script
    element = Element(NAME, script.place, work, open_routes=True)
    return Flow(NAME, script.place, script.folder, machine_time_zone(), {NAME: element})


def flow_within(flow: Flow, name: str, work: ScriptWork) -> Flow:
    """One element at work among its neighbours, which hold whatever reaches them."""
    elements = {}
    for each in flow.elements.values():
        idle = Behaviour()
        idle.references = () if isinstance(each.work, ScriptWork) else each.work.references
        own = each.name == name
        elements[each.name] = Element(
            each.name, each.place, work if own else idle, each.routes, each.links, holds=not own
        )
    return replace(flow, elements=elements, on_failure=None)


def timestamp(moment: datetime | str, flow: Flow) -> float:
    """A time with no offset is in the flow's zone."""
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    if not 1970 <= moment.year <= 2200:
        raise StepwellError(f"the clock can be set to the years 1970 to 2200, not to {moment.year}")
    return moment.replace(tzinfo=moment.tzinfo or ZoneInfo(flow.timezone)).timestamp()


@dataclass
class Trial(Observer):
    """Gathers what the first step does."""

    database: Database = field(repr=False)
    stop: Callable[[], None] = field(default=lambda: None, repr=False)
    outcome: str = "failed"
    error: str | None = "the step did not run"
    variables: Mapping[str, Any] = field(default_factory=dict)
    outputs: list[Output] = field(default_factory=list)
    log: list[LogEntry] = field(default_factory=list)
    job_id: int = field(default=1, repr=False)
    interrupted: bool = field(default=False, repr=False)

    @property
    def messages(self) -> list[str]:
        return [entry.message for entry in self.log]

    def noticed(self, notice: Notice) -> None:
        self.log.append(LogEntry(notice.level, notice.message))

    def ticked(self, flow: str, element: str, error: str | None) -> None:
        self.outcome, self.error = "failed" if error else "success", error
        self.stop()

    def committed(self, events: Sequence[Event]) -> None:
        for event in events:
            job, variables = event.job, values.decode_object(event.job.variables)
            self.log += event.log
            if job.id == self.job_id and event.outcome in _OUTCOMES:
                self.outcome, self.error, self.variables = event.outcome, event.detail, variables
                if event.outcome != "held" or job.due:  # a held job may be for the timer's step to deal with
                    self.stop()
            if event.route is not None:
                self.outputs.append(Output.of(event, event.route, self.database))

    def as_json(self) -> dict[str, Any]:
        return {
            "outcome": self.outcome,
            "error": self.error,
            "variables": self.variables,
            "outputs": [
                {"route": each.route, "name": names.readable(os.fsencode(each.name)), "variables": each.variables}
                for each in self.outputs
            ],
            "log": [entry._asdict() for entry in self.log],
        }


class _TrialEngine(Engine):
    """Tells a stop from outside, such as Ctrl-C, from the one at the end of the step."""

    observer: Trial

    def stop(self) -> None:
        self.observer.interrupted = True
        super().stop()

    def finish(self) -> None:
        super().stop()


def run(
    flow: Flow, database: Database, plugins: Plugins, overrides: Overrides, clock: Clock, host: Callable[[Engine], None]
) -> Trial:
    """The database holds the one job. A script that does not load is a failed step; other mistakes are raised."""
    (job,) = database.jobs()
    result = Trial(database, variables=values.decode_object(job.variables), job_id=job.id)
    engine = _TrialEngine([flow], database, plugins, overrides, clock, result)
    result.stop = engine.finish
    try:
        host(engine)
    except FlowRefused as refusal:
        if not refusal.blames_scripts:
            raise
        result.error = str(refusal)
    return result
