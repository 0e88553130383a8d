"""`stepwell check`."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from operator import or_
from pathlib import Path

import click

from stepwell import scripts, trial
from stepwell.cli import options, output, plugins
from stepwell.engine.vetting import among_neighbours
from stepwell.errors import ConfigurationError, Place, Problem, StepwellError
from stepwell.flow.loading import load_project, refuse_usurpers
from stepwell.flow.model import Flow, Overrides, Project, ScriptRequest, ScriptWork, Want
from stepwell.flow.neighbours import Neighbours
from stepwell.protocol import Script
from stepwell_plugins.porting import drafting
from stepwell_plugins.porting.loading import load_each
from stepwell_plugins.porting.rehearsal import script_work
from stepwell_sandbox.policy import Grants


class Report:
    def __init__(self, project: Project, overrides: Overrides) -> None:
        self.problems = dict.fromkeys(project.problems)
        self.runs = dict.fromkeys((*(flow.name for flow in project.flows), *sorted(project.left_out or ())), False)
        self.waits_at: dict[str, list[str]] = {}  # of flows that a host takes, the elements that lack a file
        self.draft = drafting.Draft()
        self.is_blocked = any(flow.blockers for flow in project.flows)
        self._overrides = overrides
        self._neighbours = Neighbours(project.flows, overrides)
        self._draft_for_loader(project)

    def examine(self, flow: Flow, refusals: list[Problem]) -> None:
        found = [*flow.blockers, *refusals]
        code: list[str] = []
        for work in script_work([flow]):
            self._draft(drafting.wants_in_settings(work.arguments, work.script.place), flow, work)
            for request in (work.script, *work.monitors):
                with suppress(StepwellError):  # loading has reported it
                    script = scripts.runtime_for(request, plugins()).prepare(request, plugins())
                    found += _likely_bugs(script, request)
                    code += script.files
                    for source in script.sources:
                        self._draft(drafting.wants_in_code(source), flow, work)
        found += among_neighbours(flow, code, self._overrides, self._neighbours)
        self.problems |= dict.fromkeys((*found, *flow.lacks))
        if not all(problem.warning for problem in found):
            return
        if flow.lacks:
            self.waits_at[flow.name] = [name for name, element in flow.elements.items() if element.lacks]
        else:
            self.runs[flow.name] = True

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
    is_script = path.is_file() and any(each.suffixes and each.accepts(request) for each in plugins().runtimes)
    if is_script:
        project = Project((replace(trial.flow_around(ScriptWork(request)), name=str(path)),))
    else:
        project = load_project(path, plugins(), overrides)
        try:
            refuse_usurpers(path, project, plugins(), overrides)
        except ConfigurationError as error:
            project = Project((), (*project.problems, *error.problems))
    report = Report(project, overrides)
    with output.progress() as progress:
        task = progress.add_task("") if progress else None
        for number, (flow, refusals) in enumerate(load_each(project.flows, overrides, plugins()), 1):
            if progress and task is not None:
                progress.update(task, description=f"checking {number} of {len(project.flows)}: {flow.name}")
            report.examine(flow, refusals)
    if as_json:
        problems = [
            {**each.place._asdict(), "cause": each.cause, "warning": each.warning} for each in report.sorted_problems
        ]
        flows = [
            {"name": name, "runs": runs, "waits_at": report.waits_at.get(name, [])}
            for name, runs in report.runs.items()
        ]
        output.emit({"flows": flows, "problems": problems, **report.draft.as_json()})
    else:
        _show(report, "script" if is_script else "flow")
    raise SystemExit(bool(report.errors))


def _likely_bugs(script: Script, request: ScriptRequest) -> Iterator[Problem]:
    for dialect in plugins().dialects:
        if dialect.runtime == script.runtime:
            yield from dialect.inspect(script, request)


def _show(report: Report, noun: str) -> None:
    for name, runs in report.runs.items():
        verdict = click.style("runs   ", fg="green") if runs else click.style("refused", fg="red")
        if elements := report.waits_at.get(name):
            verdict = click.style("waits  ", fg="yellow")
            name += f": a missing file holds up {', '.join(map(repr, elements))}"
        click.echo(f"{verdict}  {output.one_line(name)}")
    if report.problems:
        click.echo("\n" * bool(report.runs) + "\n".join(map(output.safe, report.sorted_problems)))
    if report.draft.grants or report.draft.maps or report.is_blocked:
        click.echo("\n# These seem to be needed. Review them, then paste them into stepwell.yaml or the element:")
        click.echo("\n".join(map(output.one_line, report.draft.as_yaml())))
    running, warnings = sum(report.runs.values()), len(report.problems) - report.errors
    counts = (
        output.counted(running, noun),
        f", {len(report.waits_at):,} only in part" * bool(report.waits_at),
        output.counted(report.errors, "error"),
        output.counted(warnings, "warning"),
    )
    click.echo("\n{} ready to run{}, {}, {}".format(*counts))
