import io
import math
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, Any

import click

from stepwell import reading, values
from stepwell.cli import options, output
from stepwell.errors import ConfigurationError, Place, Problem, StepwellError, did_you_mean
from stepwell.flow import units
from stepwell.flow.model import Flow, Project
from stepwell.operations import NewJob, Operations, flow_named
from stepwell.overview import describe
from stepwell.protocol import MAX_PRIORITY, MAX_VARIABLES_BYTES
from stepwell.store.database import Database
from stepwell.store.folder import StateFolder


@click.command()
@options.project_path
@click.argument("files", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--flow", "flow_name", metavar="NAME", help="Which flow, if PATH holds several.")
@click.option("--order", metavar="NAME", help="Start this named order of a ported flow.")
@options.assignments("--var", "variables", "a variable of each job")
@click.option("--jsonl", type=click.File("rb"), help="Make a job of each line, a JSON object of variables.")
@click.option(
    "--priority", type=click.IntRange(-MAX_PRIORITY, MAX_PRIORITY), default=0, metavar="N", help="Higher goes first."
)
@click.option("--wait", is_flag=True, help="Wait for the end. Exit with 0 if all succeed, and 1 if any fails.")
@click.option("--timeout", type=units.seconds, metavar="DURATION", help="With --wait, exit with 3 after this long.")
@options.as_json
def submit(
    path: Path,
    state: StateFolder,
    files: tuple[Path, ...],
    flow_name: str | None,
    order: str | None,
    variables: dict[str, Any],
    jsonl: IO[bytes] | None,
    priority: int,
    wait: bool,
    timeout: float | None,
    as_json: bool,
) -> None:
    """Add a job for each of FILES, which are copied, at the flow's first element. The host need not be running.

    With neither FILES nor --jsonl, it adds one job with no payload. Either all the jobs are added, or none.
    """
    if files and jsonl:
        raise click.UsageError("give FILES or --jsonl, not both")
    if timeout is not None and not wait:
        raise click.UsageError("--timeout goes with --wait")
    project = options.usable_project(path)
    flow = _flow_with_order(project, flow_name, order) if order else choose_flow(project, flow_name)
    if jsonl:
        jobs = (NewJob(packed, None, priority) for packed in _lines(jsonl, variables))
    else:
        jobs = (NewJob(values.pack(variables), file, priority) for file in files or [None])
    with closing(Database(state)) as database, output.progress(bool(files or jsonl)) as progress:
        if progress:
            progress.add_task("submitting")
        with database.explaining_errors():
            ids = Operations(database).submit(flow, jobs, flow.orders[order] if order else None)
    what = f"job {ids[0]}" if len(ids) == 1 else f"{len(ids):,} jobs" + (f" ({ids[0]} to {ids[-1]})" if ids else "")
    said = output.one_line(f"submitted {what} to {flow.name}" + ("" if state.ring() else "; no host is running yet"))
    if wait:
        output.complain(said)
        with options.existing_database(state) as database:
            raise SystemExit(_await(Operations(database), ids, math.inf if timeout is None else timeout, as_json))
    if as_json:
        for job_id in ids:
            output.emit({"id": job_id})
    else:
        click.echo(said)


def _await(operations: Operations, ids: range, timeout: float, as_json: bool) -> int:
    """Return the exit status."""
    started, endings = time.monotonic(), set()
    for job_id in ids:
        while not (ending := operations.ending(job_id)) and (waited := time.monotonic() - started) < timeout:
            time.sleep(min(0.005 + waited / 10, 0.25))
        endings.add(ending)
        job = operations.job(job_id)
        if as_json:
            output.emit(describe(job) | {"outcome": ending})
        else:
            how = output.coloured(ending) if ending else "has not ended"
            why = f": {output.indented(job.error, 2)}" if job.error else ""
            click.echo(f"{output.title(job)}: {how} at {output.one_line(job.element)}{why}")
    return 3 if None in endings else int("failed" in endings)


def choose_flow(project: Project, name: str | None) -> Flow:
    flows = {flow.name: flow for flow in project.flows}
    if name is None and len(flows) == 1 and all(problem.warning for problem in project.problems):
        return project.flows[0]
    if name is None:
        raise StepwellError(f"choose a flow with --flow: {', '.join(flows)}")
    return flow_named(flows, name)


def _flow_with_order(project: Project, name: str | None, order: str) -> Flow:
    flows = project.flows if name is None else (choose_flow(project, name),)
    if not (having := tuple(flow for flow in flows if order in flow.orders)):
        known = (each for flow in flows for each in flow.orders)
        raise StepwellError(f"there is no order '{order}'{did_you_mean(order, known)}")
    return choose_flow(Project(having), None)


def _lines(file: IO[bytes], common: dict[str, Any]) -> Iterator[bytes]:
    text = io.TextIOWrapper(file, "latin-1")  # a character for each byte: it only finds the line ends
    for number, line in enumerate(iter(lambda: text.readline(MAX_VARIABLES_BYTES + 1), ""), 1):
        try:
            if len(line) > MAX_VARIABLES_BYTES:
                raise reading.Unreadable(f"the line is longer than {MAX_VARIABLES_BYTES >> 20} MiB")
            if line := reading.decode(line.encode("latin-1")).strip():
                yield values.pack(common | _object(line))
        except ValueError as error:
            cause = f"{getattr(error, 'cause', error)}; nothing was submitted"
            raise ConfigurationError(Problem(Place(file.name, number), cause)) from None


def _object(line: str) -> dict[str, Any]:
    try:
        if isinstance(variables := values.parse(line), dict):
            return variables
        cause = "this is no object"
    except ValueError as error:
        cause = f"{error}{reading.look_alike(line)}"
    raise ValueError(f'{cause}; each line must be one JSON object, like {{"n": 1}}')
