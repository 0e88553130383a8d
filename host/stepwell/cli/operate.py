"""Commands that change jobs and elements: `retry`, `cancel`, `pause` and `resume`."""

import time
from contextlib import closing
from pathlib import Path

import click

from stepwell import operations
from stepwell.cli import filters, options, output
from stepwell.cli.submit import choose_flow
from stepwell.operations import Action, Operations
from stepwell.overview import describe, overview
from stepwell.store.database import Database
from stepwell.store.folder import StateFolder
from stepwell.store.search import Selection

_job_ids = click.argument("ids", metavar="[ID]...", type=options.JOB_ID, nargs=-1)
_flow = click.option("--flow", "flow_name", metavar="NAME", help="Which flow, if PATH holds several.")
_DONE = {"waiting": "queued again", "failed": "cancelled", "done": "given up"}


def _element(command: options.Command) -> options.Command:
    return options.project_path(click.argument("element", required=False)(_flow(options.as_json(command))))


@click.command()
@options.project_path
@_job_ids
@filters.selection
@click.option("--at", metavar="ELEMENT", help="Move them here first. This also frees jobs at a removed element.")
@options.as_json
def retry(
    path: Path, state: StateFolder, ids: tuple[int, ...], selection: Selection, at: str | None, as_json: bool
) -> None:
    """Run failed, held or delayed jobs now, at the element where they are. Name them, or choose them by filters."""
    action: Action = operations.retry
    if at:
        action = operations.retry_at({flow.name: flow for flow in options.usable_project(path).flows}, at)
    _apply(action, state, ids, selection, as_json)


@click.command()
@options.project_path
@_job_ids
@filters.selection
@options.as_json
def cancel(path: Path, state: StateFolder, ids: tuple[int, ...], selection: Selection, as_json: bool) -> None:
    """Take jobs out of their flow, and stop their running steps. Name them, or choose them by filters.

    A cancelled job counts as failed: it keeps its payload, and can be retried.

    With --status failed, failed jobs are given up: they count as done, and will be pruned with their files.
    """
    action = operations.cancelling(selection.status)
    _apply(action, state, ids, Selection() if ids and selection == Selection(status="failed") else selection, as_json)


def _apply(action: Action, state: StateFolder, ids: tuple[int, ...], selection: Selection, as_json: bool) -> None:
    if bool(ids) == any(selection):
        raise click.UsageError("give either the ids of jobs, or filters such as --status failed")
    with options.existing_database(state) as database:
        operator, count = Operations(database), 0
        for job in operator.apply(action, ids) if ids else operator.apply_to_matching(action, selection):
            count += 1
            if as_json:
                output.emit(describe(job))
            elif ids:
                click.echo(f"{output.title(job)}: {_DONE[job.status]} at {output.one_line(job.element)}")
    if not (as_json or ids):
        click.echo(f"{output.counted(count, 'job')} {_DONE[job.status] if count else 'changed'}")
    if count and job.status == "done":
        output.complain("a job that is given up will be pruned with its files; until then it can be retried")


@click.command()
@_element
def pause(path: Path, state: StateFolder, element: str | None, flow_name: str | None, as_json: bool) -> None:
    """Let an element, or a whole flow, start nothing new until `resume`. Running steps finish."""
    flow = choose_flow(options.usable_project(path), flow_name)
    with closing(Database(state)) as database:
        paused = Operations(database).pause(flow, element)
    if as_json:
        output.emit({"flow": flow.name, "elements": paused})
    else:
        click.echo(output.one_line(f"{element or flow.name} is {'paused' if paused else 'stopped already'}"))


@click.command()
@_element
def resume(path: Path, state: StateFolder, element: str | None, flow_name: str | None, as_json: bool) -> None:
    """End a pause. An ELEMENT also goes on if a script has halted it, or it waits for a share that is gone for good."""
    flow = choose_flow(options.usable_project(path), flow_name)
    with options.existing_database(state) as database:
        resumed = Operations(database).resume(flow, element)
        problems = overview(database, {flow.name: flow}, {}, time.time()).problems
    if as_json:
        output.emit({"flow": flow.name, "element": element, "elements": resumed, "was_halted": bool(resumed)})
    else:
        before = "was not halted" if element else "was not paused"
        click.echo(output.one_line(f"{element or flow.name} {'goes on' if resumed else before}"))
    if element is None and (halted := [each.element or "" for each in problems if each.health == "halted"]):
        output.complain(f"still halted: {', '.join(halted)}; name an element to end its halt")
