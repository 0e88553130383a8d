"""`stepwell simulate`."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import click

from stepwell import names
from stepwell.cli import options, output, plugins
from stepwell.engine.observer import Notice
from stepwell.engine.staffing import FlowRefused
from stepwell.flow.model import Flow, Overrides
from stepwell.store.transaction import Event
from stepwell_plugins.porting.rehearsal import Audience, rehearse

_MOST_STEPS_AT_ONCE = 1000  # of one job, with the clock standing still


class SimulatedStep(NamedTuple):
    time: datetime
    event: Event


class Simulation(Audience):
    """Hands on each step that a script has run."""

    def __init__(self, flows: Sequence[Flow], on_step: Callable[[SimulatedStep], None]) -> None:
        self.outcomes: Counter[str] = Counter()
        self.is_incomplete = False
        self._flows = flows
        self._zones = {flow.name: ZoneInfo(flow.timezone) for flow in flows}
        self._on_step = on_step
        self._lacking = {(flow.name, name) for flow in flows for name, each in flow.elements.items() if each.lacks}
        self._stuck: dict[int, tuple[str, str]] = {}
        self._now = 0.0
        self._steps_now: Counter[int] = Counter()

    def run(self, overrides: Overrides, start: datetime, end: datetime) -> None:
        """Times with no offset are the first flow's."""
        zone = self._zones[self._flows[0].name]
        first, last = (each.replace(tzinfo=each.tzinfo or zone).timestamp() for each in (start, end))
        if last <= first:
            raise click.UsageError("--to must be later than --from")
        rehearse(self._flows, overrides, plugins(), first, last, self)
        for (flow, element), count in Counter(self._stuck.values()).items():
            jobs = output.counted(count, "job")
            output.complain(output.one_line(f"{flow}/{element}: {jobs} got no further, because a file is missing"))

    def refused(self, flow: Flow, reason: FlowRefused) -> None:
        output.complain(f"{reason}\nflow '{flow.name}' is left out")

    def noticed(self, notice: Notice) -> None:
        if notice.level in ("warning", "error"):
            output.complain(f"{notice.flow}/{notice.element}: {notice.message}")

    def committed(self, events: Sequence[Event]) -> None:
        for event in events:
            if (at := (event.job.flow, event.job.element)) in self._lacking and event.job.status != "done":
                self._stuck[event.job.id] = at
            else:
                self._stuck.pop(event.job.id, None)
            if event.seconds is not None:
                self.outcomes[event.outcome] += 1
                self._on_step(SimulatedStep(datetime.fromtimestamp(event.time, self._zones[event.job.flow]), event))
                self._mind_loops(event)

    def _mind_loops(self, event: Event) -> None:
        if event.time != self._now:
            self._now = event.time
            self._steps_now.clear()
        self._steps_now[event.job.id] += 1
        in_circles = self._steps_now[event.job.id] > _MOST_STEPS_AT_ONCE
        if (in_circles or len(self._steps_now) > _MOST_STEPS_AT_ONCE * 20) and not self.is_incomplete:
            self.is_incomplete = True
            output.complain(
                f"{event.job.flow}/{event.element}: stopped, because jobs go round with no delay; "
                "steps take no time here, so the clock would never move on"
            )
            self.stop()


@click.command()
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--from", "start", type=datetime.fromisoformat, required=True, metavar="DATE", help="Like 2027-01-04.")
@click.option("--to", "end", type=datetime.fromisoformat, required=True, metavar="DATE", help="Itself excluded.")
@click.option("--verbose", "-v", is_flag=True, help="Show each step's log.")
@options.sandbox
@options.as_json
def simulate(path: Path, start: datetime, end: datetime, verbose: bool, overrides: Overrides, as_json: bool) -> None:
    """Run the schedules, monitors and retries in PATH on a virtual clock, and list the steps.

    Nothing outside changes: no folder is watched or filled, scripts may read where they could write, and have
    neither programs nor a network. Shell scripts are not run. They, and steps that meet these limits, are marked as
    assumed and count as a success.
    """

    def show(step: SimulatedStep) -> None:
        if as_json:
            output.emit(_record(step))
        else:
            _print(step, verbose)

    flows = options.usable_project(path, overrides).flows
    simulation = Simulation(flows, show)
    simulation.run(overrides, start, end)
    counts = "".join(f", {count:,} {outcome}" for outcome, count in simulation.outcomes.most_common())
    why_none = "" if any(flow.lacks for flow in flows) else ": no schedule starts a job then"
    output.complain(output.counted(simulation.outcomes.total(), "step") + (counts or why_none))
    raise SystemExit(simulation.is_incomplete)


def _record(step: SimulatedStep) -> dict[str, object]:
    event = step.event
    return {
        "time": step.time.isoformat(timespec="seconds"),
        "flow": event.job.flow,
        "element": event.element,
        "outcome": event.outcome,
        "assumed": bool(event.assumed),
        "job": event.job.id,
        "name": names.readable(event.job.name),
        "detail": event.assumed or event.detail,
        "log": [entry._asdict() for entry in event.log],
    }


def _print(step: SimulatedStep, verbose: bool) -> None:
    event = step.event
    remark = f" (assumed: {event.assumed})" if event.assumed else f": {event.detail}" if event.detail else ""
    what = output.one_line(f"{event.job.flow}/{event.element}, {output.title(event.job)}{remark}")
    click.echo(f"{step.time:%a %Y-%m-%d %H:%M:%S}  {output.coloured(event.outcome, 7)}  {what}")
    for entry in event.log if verbose else ():
        click.echo(f"{'':25}{output.log_line(entry, 25)}")
