"""Commands about the whole state folder: `status` and `backup`."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from stepwell.cli import filters, options, output, plugins
from stepwell.errors import ConfigurationError
from stepwell.flow.loading import load_project
from stepwell.flow.model import Project
from stepwell.overview import STATUSES, ElementState, Overview, overview
from stepwell.store.backup import back_up
from stepwell.store.database import Database
from stepwell.store.folder import StateFolder
from stepwell.store.search import census


@click.command()
@options.project_path
@options.as_json
def status(path: Path, state: StateFolder, as_json: bool) -> None:
    """Show whether a host runs, where the jobs are, and what needs attention."""
    has_state = os.path.exists(state.database)
    with ExitStack() as stack:
        if not has_state:  # looking creates none
            state = StateFolder(stack.enter_context(TemporaryDirectory()))
        database = stack.enter_context(closing(Database(state, durable=has_state)))
        counting = stack.enter_context(ThreadPoolExecutor(1)).submit(census, database)  # while the flows load
        try:
            project = load_project(path, plugins())
        except ConfigurationError as error:
            if not has_state:
                raise
            project = Project((), error.problems)
        unloaded = {each.place.file: str(each) for each in reversed(project.problems) if not each.warning}
        with database.explaining_errors():
            flows = {flow.name: flow for flow in project.flows}
            found = overview(database, flows, counting.result(), time.time(), unloaded)
    if as_json:
        output.emit(found)
    else:
        _show(found)


def _show(found: Overview) -> None:
    click.echo(f"{'a host is running' if found.running else 'no host is running'}; {filters.tally(found.jobs)}")
    for flow in (each for each in found.flows if each.elements):
        click.echo()
        rows = [
            (f"  {each.name}", *(f"{n:,}" if n else "-" for n in each.jobs.values()), _note(each))
            for each in flow.elements
        ]
        output.table(rows, (flow.name, *map(str.upper, STATUSES), ""))
    if found.workers:
        click.echo()
        keys = ("name", "pool", "busy", "slots", "version")
        output.table(([each.get(key) for key in keys] for each in found.workers), ("WORKER", *map(str.upper, keys[1:])))
    if found.problems:
        click.secho("\nneeds attention", bold=True, fg="red")
    for each in found.problems:
        place = output.one_line("/".join(filter(None, (each.flow, each.element))))
        click.echo(f"  {place}: {output.indented(each.reason, 4)}")


def _note(element: ElementState) -> str:
    if element.health != "ok":
        return element.health
    return f"next start {element.next_start:%a %Y-%m-%d %H:%M %Z}" if element.next_start else ""


@click.command()
@options.project_path
@click.argument("target", type=click.Path(file_okay=False))
@options.as_json
def backup(path: Path, state: StateFolder, target: str, as_json: bool) -> None:
    """Copy the jobs and their files, as they are at one moment, to the new folder TARGET. The host may be running.

    TARGET is a state folder. To restore it, stop the host and put a copy in place of the state folder.
    """
    with options.existing_database(state) as database, output.progress() as progress:
        if progress:
            progress.add_task("copying")
        counts = back_up(database, target)
    if as_json:
        output.emit({"path": os.path.abspath(target), "jobs": {each: counts[each] for each in STATUSES}})
    else:
        click.echo(output.one_line(f"backed up to {target}: {filters.tally(counts)}"))
