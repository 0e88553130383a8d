"""What a running host prints."""

import sys
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from stepwell import names, values
from stepwell.cli import output
from stepwell.cli.output import coloured, complain, counted, indented, one_line
from stepwell.engine.observer import Notice, Observer
from stepwell.engine.staffing import FlowRefused
from stepwell.flow.model import Flow
from stepwell.protocol import Level
from stepwell.store.transaction import FAILURES, Event

if TYPE_CHECKING:
    from rich.progress import Progress

    from stepwell.console.server import Console

_ROUTINE_LINES_A_SECOND = 20


class Reporter(Observer):
    """Shows how jobs end and all that goes wrong. In a flood, routine lines give way to a count."""

    def __init__(self, progress: Progress | None, verbose: bool = False) -> None:
        self._progress = progress
        self._task = progress.add_task("loading the scripts") if progress else None
        self._verbose = verbose
        self._started = time.monotonic()
        self._steps = self._done = self._failures = 0
        self._second = self._lines_left = self._unshown = 0

    def say(self, message: str, level: Level = "info") -> None:
        """About the host as a whole."""
        complain(message)

    def announce(self, console: Console) -> None:
        """The token goes to a terminal, but not into a log."""
        where = console.link if sys.stderr.isatty() else f"{console.url} with the token in {console.token_file}"
        self.say(f"console at {where}")

    def started(self, flows: Sequence[Flow], waiting: int) -> None:
        what = flows[0].name if len(flows) == 1 else counted(len(flows), "flow")
        self.say(f"running {what}" + (f", {counted(waiting, 'job')} waiting" if waiting else ""))
        self._started = time.monotonic()
        self._show_progress()

    def refused(self, flow: Flow, reason: FlowRefused) -> None:
        self.say(f"{reason}\nflow '{flow.name}' does not run", "error")

    def noticed(self, notice: Notice) -> None:
        if notice.level != "debug" or self._verbose:
            place = one_line("/".join(filter(None, (notice.flow, notice.element))))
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
            if self._verbose or event.outcome in FAILURES:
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
    """What happens to jobs goes to standard output, and the rest to standard error: all as lines of JSON."""

    def say(self, message: str, level: Level = "info") -> None:
        self.noticed(Notice(level, "", "", message))

    def noticed(self, notice: Notice) -> None:
        facts = {key: values.as_text(text) or None for key, text in notice._asdict().items()}
        click.echo(values.encode({"time": output.local_time(time.time(), "T"), **facts}).decode(), err=True)

    def _show(self, events: Sequence[Event]) -> None:
        for event in events:
            job = {"id": event.job.id, "name": names.readable(event.job.name), "flow": event.job.flow}
            step = {"element": event.element, "outcome": event.outcome, "route": event.route, "detail": event.detail}
            log = [entry._asdict() for entry in event.log]
            level = "error" if event.outcome == "failed" else "warning" if event.outcome == "retry" else "info"
            output.emit({"time": output.local_time(event.time, "T"), "level": level, **job, **step, "log": log})
        sys.stdout.flush()
