import sys
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stepwell import names
from stepwell.cli import options, output, plugins
from stepwell.cli.hosting import WithExecutors, chosen_pools, host
from stepwell.cli.output import coloured, complain, counted, indented, one_line
from stepwell.engine.engine import Engine, Observer
from stepwell.engine.lane import Notice
from stepwell.engine.staffing import FlowRefused
from stepwell.flow.model import Flow, Overrides
from stepwell.store.database import Database
from stepwell.store.folder import StateFolder
from stepwell.store.transaction import Event

if TYPE_CHECKING:
    from rich.progress import Progress

_ROUTINE_LINES_A_SECOND = 20


@click.command(cls=WithExecutors)
@options.project_path
@click.option("--until-idle", is_flag=True, help="Stop when nothing is left to do, future starts and held jobs aside.")
@click.option("--verbose", "-v", is_flag=True, help="Show every step and its log.")
@options.sandbox
@options.as_json
def run(
    path: Path,
    state: StateFolder,
    until_idle: bool,
    verbose: bool,
    overrides: Overrides,
    as_json: bool,
    **for_executors: Any,
) -> None:
    """Run the host: watch the folders, run the scripts, deliver the results.

    Ctrl-C or SIGTERM lets the running steps finish first.
    """
    pools = chosen_pools(for_executors)
    project = options.usable_project(path, overrides)
    with closing(Database(state)) as database:
        with output.progress() as progress:
            reporter = JsonReporter(progress) if as_json else Reporter(progress, verbose)
            host(Engine(project.flows, database, plugins(), overrides, observer=reporter, pools=pools), until_idle)
        complain(reporter.summary())
        if failed := sum(1 for _ in database.jobs("failed")):
            complain(f"{counted(failed, 'failed job')} kept; see `stepwell jobs {path} --status failed`")


class Reporter(Observer):
    """Shows how jobs end and all that goes wrong. In a flood, routine lines give way to a count."""

    def __init__(self, progress: "Progress | None", verbose: bool = False) -> None:
        self._progress = progress
        self._task = progress.add_task("loading the scripts") if progress else None
        self._verbose = verbose
        self._started = time.monotonic()
        self._steps = self._done = self._failures = 0
        self._second = self._lines_left = self._unshown = 0

    def started(self, flows: Sequence[Flow], waiting: int) -> None:
        what = flows[0].name if len(flows) == 1 else counted(len(flows), "flow")
        complain(f"running {what}" + (f", {counted(waiting, 'job')} waiting" if waiting else ""))
        self._started = time.monotonic()
        self._show_progress()

    def refused(self, flow: Flow, reason: FlowRefused) -> None:
        complain(f"{reason}\nflow '{flow.name}' does not run")

    def noticed(self, notice: Notice) -> None:
        if notice.level != "debug" or self._verbose:
            place = one_line(f"{notice.flow}/{notice.element}")
            click.echo(
                f"{time.strftime('%X')}  {coloured(notice.level, 9)}  {place}: {indented(notice.message, 21)}", err=True
            )

    def committed(self, events: Sequence[Event]) -> None:
        self._steps += sum(event.seconds is not None for event in events)
        self._done += sum(event.job.status == "done" for event in events)
        self._failures += sum(event.outcome == "failed" for event in events)
        self._show(events)
        self._show_progress()

    def _show(self, events: Sequence[Event]) -> None:
        if (second := int(time.monotonic())) != self._second:
            if self._unshown:
                click.echo(f"{time.strftime('%X')}  and {self._unshown:,} more")
            self._second, self._lines_left, self._unshown = second, _ROUTINE_LINES_A_SECOND, 0
        for event in events:
            if self._verbose or event.outcome in ("failed", "retry"):
                self._print(event)
            elif event.job.status in ("done", "held"):
                if self._lines_left:
                    self._lines_left -= 1
                    self._print(event)
                else:
                    self._unshown += 1

    def _print(self, event: Event) -> None:
        where = one_line(f"{event.job.flow}/{event.element}")
        detail = f": {indented(event.detail, 21)}" if event.detail else ""
        click.echo(f"{time.strftime('%X')}  {coloured(event.outcome, 9)}  {output.title(event.job)} at {where}{detail}")
        for entry in event.log if self._verbose else ():
            click.echo(f"{'':21}{output.log_line(entry, 21)}")

    def _show_progress(self) -> None:
        if self._progress and self._task is not None:
            self._progress.update(self._task, description=self._counts())

    def _counts(self) -> str:
        return (
            f"{counted(self._steps, 'step')}, {counted(self._done, 'job')} done, {counted(self._failures, 'failure')}"
        )

    def summary(self) -> str:
        return f"{self._counts()} in {time.monotonic() - self._started:.1f} s"


class JsonReporter(Reporter):
    def _show(self, events: Sequence[Event]) -> None:
        for event in events:
            job = {"id": event.job.id, "name": names.readable(event.job.name), "flow": event.job.flow}
            step = {"element": event.element, "outcome": event.outcome, "route": event.route, "detail": event.detail}
            log = [entry._asdict() for entry in event.log]
            output.emit({"time": output.local_time(event.time, "T"), **job, **step, "log": log})
        sys.stdout.flush()
