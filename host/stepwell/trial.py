"""One script and one job, on the real engine, with no flow around them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from stepwell import names, values
from stepwell.engine.engine import Observer
from stepwell.engine.lane import Notice
from stepwell.flow.model import Element, Flow, ScriptWork
from stepwell.flow.zones import machine_time_zone
from stepwell.protocol import LogEntry
from stepwell.store.database import Database
from stepwell.store.transaction import Event

NAME = "try"
_OUTCOMES = ("success", "failed", "retry", "skipped", "held")


class Output(NamedTuple):
    route: str
    name: bytes
    path: str | None
    variables: Mapping[str, Any]


def flow_around(work: ScriptWork) -> Flow:
    """Every route is open, and ends the job."""
    script = work.script
    element = Element(NAME, script.place, work, open_routes=True)
    return Flow(NAME, script.place, script.folder, machine_time_zone(), {NAME: element})


@dataclass
class Trial(Observer):
    """Gathers what the first step does."""

    database: Database
    stop: Callable[[], None] = lambda: None
    outcome: str = "failed"
    error: str | None = "the step did not run"
    variables: Mapping[str, Any] = field(default_factory=dict)
    outputs: list[Output] = field(default_factory=list)
    log: list[LogEntry] = field(default_factory=list)

    def noticed(self, notice: Notice) -> None:
        self.log.append(LogEntry(notice.level, notice.message))

    def ticked(self, flow: str, element: str, error: str | None) -> None:
        self.outcome, self.error = "failed" if error else "success", error
        self.stop()

    def committed(self, events: Sequence[Event]) -> None:
        for event in events:
            job, variables = event.job, values.decode_object(event.job.variables)
            self.log += event.log
            if job.id == 1 and event.outcome in _OUTCOMES:
                self.outcome, self.error, self.variables = event.outcome, event.detail, variables
                if event.outcome != "held" or job.due:  # a held job may be for the timer's step to deal with
                    self.stop()
            if event.route is not None:
                self.outputs.append(Output(event.route, job.name, self.database.payload_path(job), variables))

    def as_json(self) -> dict[str, Any]:
        return {
            "outcome": self.outcome,
            "error": self.error,
            "variables": self.variables,
            "outputs": [
                {"route": each.route, "name": names.readable(each.name), "variables": each.variables}
                for each in self.outputs
            ],
            "log": [entry._asdict() for entry in self.log],
        }
