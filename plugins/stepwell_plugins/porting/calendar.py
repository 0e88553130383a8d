"""`stepwell calendar`."""

from calendar import Calendar, month_name
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import date, datetime, time
from itertools import zip_longest
from pathlib import Path

import click

from stepwell import scripts, trial
from stepwell.cli import options, output, plugins
from stepwell.engine.staffing import FlowRefused
from stepwell.errors import Place, StepwellError, did_you_mean
from stepwell.flow.model import Flow, Overrides, ScriptRequest, ScriptWork
from stepwell_plugins.porting.days import Days, days_of_element
from stepwell_plugins.porting.simulate import SimulatedStep, Simulation

_MONTHS_IN_A_ROW = 3
_MONTH_WIDTH = 28
_DAYS_OF_A_YEAR = 365
_COLOURS = {"*": "green", "?": "green", "!": "red", "<": "red", ">": "yellow"}


@click.command()
@click.argument("monitor")
@click.option("--year", type=click.IntRange(1971, 2200), default=lambda: date.today().year, help="[default: this one]")
@click.option("--against", metavar="OTHER", help="Show the days on which this monitor disagrees.")
@click.option("--time", "at", type=time.fromisoformat, default="12:00", metavar="HH:MM", show_default=True)
@click.option("--library", multiple=True, metavar="FILE", help="Load a library first: a file, or datejs@0.0.2.")
@click.option("--classpath", multiple=True, metavar="PATH", help="Add a jar, a folder of classes or lib/*.")
@options.assignments("--var", "variables", "a variable of the job")
@options.assignments("--arg", "arguments", "an argument of the step")
@click.option("--element", metavar="FLOW/ELEMENT", help="Of a folder of flows, show this element alone.")
@options.sandbox
@options.as_json
def calendar(
    monitor: str,
    year: int,
    against: str | None,
    at: time,
    library: tuple[str, ...],
    classpath: tuple[str, ...],
    variables: dict[str, object],
    arguments: dict[str, object],
    element: str | None,
    overrides: Overrides,
    as_json: bool,
) -> None:
    """Ask MONITOR on each day of a year whether its job may run, and show the answers.

    In place of a monitor, name a flow or a folder of flows to simulate the year and see the days of each element.
    """

    def ask(target: str) -> dict[str, Days]:
        if Path(target).is_dir() or target.lower().endswith((".yaml", ".yml", ".json")):
            return _chosen(_year_of(options.usable_project(Path(target), overrides).flows, year, overrides), element)
        request = ScriptRequest(target, Path.cwd(), Place(target), library, classpath)
        scripts.runtime_for(request, plugins()).check(request)
        flow = trial.flow_around(ScriptWork(request, (request,), arguments))
        return {target: days_of_element(flow, flow.first, year, overrides, plugins(), at, variables)}

    try:
        found, others = ask(monitor), ask(against) if against else {}
    except FlowRefused as refusal:
        output.complain(refusal)
        raise SystemExit(1 if refusal.blames_scripts else 2) from None
    if not against:
        _show_each(found, year, as_json)
    elif len(found) == len(others) == 1:
        _show_difference(next(iter(found.items())), next(iter(others.items())), year, as_json)
    else:
        raise click.UsageError("--against compares two monitors or elements; choose one with --element")
    raise SystemExit(any(days.failed for days in (*found.values(), *others.values())))


def _year_of(flows: tuple[Flow, ...], year: int, overrides: Overrides) -> dict[str, Days]:
    found: dict[str, Days] = defaultdict(Days)
    for flow in flows:
        shown = (each for each in flow.elements.values() if isinstance(each.work, ScriptWork) or each.lacks)
        found |= {f"{flow.name}/{each.name}": Days(lacks=each.lacks) for each in shown}

    def note(step: SimulatedStep) -> None:
        found[f"{step.event.job.flow}/{step.event.element}"].note(step.time.date(), step.event, of_monitor=False)

    simulation = Simulation(flows, note)
    simulation.run(overrides, datetime(year, 1, 1), datetime(year + 1, 1, 1))
    if simulation.is_incomplete:
        raise SystemExit(1)
    return found


def _chosen(found: dict[str, Days], element: str | None) -> dict[str, Days]:
    chosen = {name: days for name, days in found.items() if not element or f"/{name}".endswith(f"/{element}")}
    if element and not chosen:
        raise StepwellError(f"there is no script element '{element}'{did_you_mean(element, found)}")
    return chosen


def _show_each(found: dict[str, Days], year: int, as_json: bool) -> None:
    for name, days in found.items():
        if as_json:
            output.emit({"name": name, **days.as_json()})
            continue
        click.echo(
            click.style(output.one_line(f"{name}: {output.counted(len(days.allowed), 'day')} in {year}"), bold=True)
        )
        for problem in days.lacks:
            click.echo(output.one_line(f"it does not run: {problem}"))
        if (marks := days.marks()) and (days.allowed or len(days.failed) < _DAYS_OF_A_YEAR):
            click.echo("\n".join(_grid(year, marks)))
            legend = {"*": "runs", "?": "is assumed to run", "!": "fails"}
            click.echo("   ".join(f"{mark} {text}" for mark, text in legend.items() if mark in marks.values()))
        _show_failures(name, days)


def _show_difference(first: tuple[str, Days], second: tuple[str, Days], year: int, as_json: bool) -> None:
    (name, days), (other_name, other) = first, second
    only_here, only_there = days.allowed - other.allowed, other.allowed - days.allowed
    differing = sorted(only_here | only_there)
    if as_json:
        against = {"name": other_name, **other.as_json()}
        output.emit({"name": name, **days.as_json(), "against": against, "differing": differing})
        return
    click.echo("\n".join(_grid(year, days.marks() | dict.fromkeys(only_here, "<") | dict.fromkeys(only_there, ">"))))
    click.echo(output.one_line(f"* both   < only {name}   > only {other_name}"))
    for day in differing:
        click.echo(output.one_line(f"{day:%a} {day}  only {name if day in only_here else other_name}"))
    verdict = f"disagree on {output.counted(len(differing), 'day')}" if differing else "agree on every day"
    click.echo(f"they {verdict} of {year}")
    _show_failures(name, days)
    _show_failures(other_name, other)


def _show_failures(name: str, days: Days) -> None:
    if days.failed:
        day, error = next(iter(days.failed.items()))
        output.complain(f"{name} fails on {output.counted(len(days.failed), 'day')}, first on {day}: {error}")


def _grid(year: int, marks: Mapping[date, str]) -> Iterator[str]:
    for first in range(1, 13, _MONTHS_IN_A_ROW):
        months = (_month(year, month, marks) for month in range(first, first + _MONTHS_IN_A_ROW))
        yield from ("  ".join(row).rstrip() for row in zip_longest(*months, fillvalue=" " * _MONTH_WIDTH))
        yield ""


def _month(year: int, month: int, marks: Mapping[date, str]) -> Iterator[str]:
    def cell(number: int) -> str:
        mark = marks.get(date(year, month, number)) if number else None
        return click.style(f"{number:2}{mark}", fg=_COLOURS[mark], bold=True) + " " if mark else f"{number or '':2}  "

    yield f"{month_name[month]} {year}".ljust(_MONTH_WIDTH)
    yield "Mo  Tu  We  Th  Fr  Sa  Su  "
    for week in Calendar().monthdayscalendar(year, month):
        yield "".join(map(cell, week))
