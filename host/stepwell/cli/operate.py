"""Commands that change jobs and elements: `retry`, `cancel` and `resume`."""

from collections.abc import Callable
from pathlib import Path

import click

from stepwell.cli import options, output
from stepwell.cli.submit import choose_flow
from stepwell.errors import StepwellError, did_you_mean
from stepwell.operations import Operations, describe
from stepwell.protocol import JobRecord
from stepwell.store.folder import StateFolder

_job_ids = click.argument("job_ids", metavar="ID...", type=options.JOB_ID, nargs=-1, required=True)


@click.command()
@options.project_path
@_job_ids
@options.as_json
def retry(path: Path, state: StateFolder, job_ids: tuple[int, ...], as_json: bool) -> None:
    """Run failed, held or delayed jobs now, at the element where they are."""
    _apply(Operations.retry, "queued again", state, job_ids, as_json)


@click.command()
@options.project_path
@_job_ids
@options.as_json
def cancel(path: Path, state: StateFolder, job_ids: tuple[int, ...], as_json: bool) -> None:
    """Take jobs out of their flow, and stop their running steps.

    A cancelled job counts as failed: it keeps its payload, and can be retried.
    """
    _apply(Operations.cancel, "cancelled", state, job_ids, as_json)


def _apply(
    action: Callable[[Operations, int], JobRecord], done: str, state: StateFolder, ids: tuple[int, ...], as_json: bool
) -> None:
    with options.existing_database(state) as database:
        for job_id in ids:
            job = action(Operations(database), job_id)
            if as_json:
                output.emit(describe(job))
            else:
                click.echo(f"{output.title(job)}: {done} at {output.one_line(job.element)}")


@click.command()
@options.project_path
@click.argument("element")
@click.option("--flow", "flow_name", metavar="NAME", help="Which flow, if PATH holds several.")
@options.as_json
def resume(path: Path, state: StateFolder, element: str, flow_name: str | None, as_json: bool) -> None:
    """Let an element go on that a script has halted, or that waits for a share which is gone for good."""
    flow = choose_flow(options.usable_project(path), flow_name)
    if element not in flow.elements:
        raise StepwellError(f"there is no element '{element}'{did_you_mean(element, flow.elements)}")
    with options.existing_database(state) as database:
        was_halted = Operations(database).resume(flow, element)
    if as_json:
        output.emit({"flow": flow.name, "element": element, "was_halted": was_halted})
    else:
        click.echo(f"{output.one_line(element)} {'goes on' if was_halted else 'was not halted'}")
