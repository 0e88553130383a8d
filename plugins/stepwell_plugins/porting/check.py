"""`stepwell check`."""

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from operator import or_
from pathlib import Path

import click

from stepwell import scripts, trial
from stepwell.cli import options, output, plugins
from stepwell.engine.staffing import FlowRefused
from stepwell.errors import Place, Problem, StepwellError
from stepwell.flow.loading import load_project
from stepwell.flow.model import Flow, Overrides, Project, ScriptRequest, ScriptWork, Want
from stepwell.protocol import Script
from stepwell_plugins.porting import drafting
from stepwell_plugins.porting.rehearsal import Audience, rehearse, script_work
from stepwell_sandbox.policy import Grants

_PLACED = re.compile(r"(?P<file>[^:\n]+?\.\w+)(?::(?P<line>\d+))?: (?P<cause>.*)")


class _Loading(Audience):
    """Stops the engine when its workers have loaded their scripts, before any job or timer."""

    def started(self, flows: Sequence[Flow], waiting: int) -> None:
        self.stop()


class Report:
    def __init__(self, project: Project, overrides: Overrides) -> None:
        self.problems = dict.fromkeys(project.problems)
        self.runs: dict[str, bool] = {}
        self.draft = drafting.Draft()
        self.is_blocked = any(flow.blockers for flow in project.flows)
        self._overrides = overrides
        self._draft_for_loader(project)

    def examine(self, flow: Flow) -> None:
        found = [*flow.blockers, *self._load(flow)]
        for work in script_work([flow]):
            self._draft(drafting.wants_in_settings(work.arguments, work.script.place), flow, work)
            for request in (work.script, *work.monitors):
                with suppress(StepwellError):  # loading has reported it
                    script = scripts.runtime_for(request, plugins()).prepare(request, plugins())
                    found += _likely_bugs(script, request)
                    for source in script.sources:
                        self._draft(drafting.wants_in_code(source), flow, work)
        self.problems |= dict.fromkeys(found)
        self.runs[flow.name] = all(problem.warning for problem in found)

    def _load(self, flow: Flow) -> list[Problem]:
        try:
            rehearse([flow], self._overrides, plugins(), time.time(), time.time() + 1, _Loading())
        except FlowRefused as refusal:
            return list(_problems_in(str(refusal), flow.place))
        return []

    def _draft(self, wants: Iterable[Want], flow: Flow, work: ScriptWork) -> None:
        given = work.grants | self._overrides.grants | Grants(read=flow.references)
        self.draft.add(wants, given, {**work.path_map, **self._overrides.path_map})

    def _draft_for_loader(self, project: Project) -> None:
        given = reduce(or_, (work.grants for work in script_work(project.flows)), self._overrides.grants)
        given |= Grants(read=tuple(folder for flow in project.flows for folder in flow.references))
        path_map = {start: target for work in script_work(project.flows) for start, target in work.path_map.items()}
        self.draft.add(project.wants, given, path_map | dict(self._overrides.path_map))

    @property
    def sorted_problems(self) -> list[Problem]:
        return sorted(self.problems, key=lambda each: (each.warning, each.place.file, each.place.line or 0))

    @property
    def errors(self) -> int:
        return sum(not problem.warning for problem in self.problems)


@click.command()
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--library", multiple=True, metavar="FILE", help="If PATH is a script: load a library before it.")
@click.option("--classpath", multiple=True, metavar="PATH", help="If PATH is a script: add a jar or a folder.")
@options.sandbox
@options.as_json
def check(
    path: Path, library: tuple[str, ...], classpath: tuple[str, ...], overrides: Overrides, as_json: bool
) -> None:
    """Load all that PATH holds, and run no job. PATH may also be a single script.

    Lists what runs as it is, what does not and why, likely bugs, and the grants and path maps that seem to be needed.
    """
    request = ScriptRequest(str(path), Path.cwd(), Place(str(path)), library, classpath)
    if path.is_file() and any(runtime.suffixes and runtime.accepts(request) for runtime in plugins().runtimes):
        project = Project((replace(trial.flow_around(ScriptWork(request)), name=str(path)),))
    else:
        project = load_project(path, plugins(), overrides)
    report = Report(project, overrides)
    with output.progress() as progress:
        task = progress.add_task("") if progress else None
        for number, flow in enumerate(project.flows, 1):
            if progress and task is not None:
                progress.update(task, description=f"checking {number} of {len(project.flows)}: {flow.name}")
            report.examine(flow)
    if as_json:
        problems = [
            {**each.place._asdict(), "cause": each.cause, "warning": each.warning} for each in report.sorted_problems
        ]
        flows = [{"name": name, "runs": runs} for name, runs in report.runs.items()]
        output.emit({"flows": flows, "problems": problems, **report.draft.as_json()})
    else:
        _show(report)
    raise SystemExit(bool(report.errors))


def _likely_bugs(script: Script, request: ScriptRequest) -> Iterator[Problem]:
    for dialect in plugins().dialects:
        if dialect.runtime == script.runtime:
            yield from dialect.inspect(script, request)


def _problems_in(message: str, otherwise: Place) -> Iterator[Problem]:
    """Workers and compilers report in text. A line that names no file goes on from the one before."""
    for part in re.split(r"\n(?=[^\s:][^:\n]*?\.\w+(?::\d+)?: )", message):
        if placed := _PLACED.match(part):
            place = Place(placed["file"], int(placed["line"]) if placed["line"] else None)
            yield Problem(place, part[placed.start("cause") :])
        else:
            yield Problem(otherwise, part)


def _show(report: Report) -> None:
    for name, runs in report.runs.items():
        verdict = click.style("runs   ", fg="green") if runs else click.style("refused", fg="red")
        click.echo(f"{verdict}  {output.one_line(name)}")
    if report.problems:
        click.echo("\n" * bool(report.runs) + "\n".join(map(output.safe, report.sorted_problems)))
    if report.draft.grants or report.draft.maps or report.is_blocked:
        click.echo("\n# These seem to be needed. Review them, then paste them into stepwell.yaml or the element:")
        click.echo("\n".join(map(output.one_line, report.draft.as_yaml())))
    running, warnings = sum(report.runs.values()), len(report.problems) - report.errors
    counts = (
        output.counted(running, "flow"),
        output.counted(report.errors, "error"),
        output.counted(warnings, "warning"),
    )
    click.echo("\n{} ready to run, {}, {}".format(*counts))
