"""Commands that only look: `jobs`, `show` and `logs`."""

import os
import sys
import textwrap
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import click

from stepwell import names, values
from stepwell.cli import filters, options, output
from stepwell.desk import particulars
from stepwell.operations import Operations
from stepwell.overview import describe
from stepwell.store import search
from stepwell.store.database import Database
from stepwell.store.folder import StateFolder
from stepwell.store.search import LogLine, Selection

_FOLLOW_SECONDS = 0.2
_LISTED = 50


@click.command()
@options.project_path
@filters.selection
@click.option("--all", "everything", is_flag=True, help=f"All jobs, not just the last {_LISTED}.")
@options.as_json
def jobs(path: Path, state: StateFolder, selection: Selection, everything: bool, as_json: bool) -> None:
    """List the jobs. With --json, all of them, one to a line."""
    if not os.path.exists(state.database):
        output.complain(f"no jobs yet in {state.path}")
        return
    with options.existing_database(state) as database:
        if as_json:
            for job in search.matching(database, selection):
                output.emit(describe(job))
            return
        found = search.matching(database, selection, newest_first=True)
        rows = [
            (
                job.id,
                job.status,
                f"{job.flow}/{job.element}",
                names.readable(job.name),
                output.local_time(job.updated),
                _brief(job.error),
            )
            for job in islice(found, None if everything else _LISTED + 1)
        ]
        summary = filters.tally(sum(search.census(database).values(), Counter()))
    if any(selection):
        summary = f"{'' if rows else 'none match; '}in all: {summary}"
    if not everything and len(rows) > _LISTED:
        rows, summary = rows[:_LISTED], f"{summary}; these are the last {_LISTED}, and --all lists the rest"
    if rows:
        output.table(reversed(rows), ("ID", "STATUS", "ELEMENT", "NAME", "CHANGED", "ERROR"))
    click.echo(summary)


def _brief(error: str | None) -> str:
    return textwrap.shorten((error or "")[:500], 100, placeholder="...")


@click.command()
@options.project_path
@click.argument("job_id", metavar="ID", type=options.JOB_ID)
@options.as_json
def show(path: Path, state: StateFolder, job_id: int, as_json: bool) -> None:
    """Show a job, its variables and its trail."""
    with options.existing_database(state) as database:
        job, trail = Operations(database).job(job_id), database.trail(job_id)
        whole = particulars(database, job)
    if as_json:
        output.emit(whole)
        return
    click.echo(f"{output.title(job)}: {output.coloured(job.status)} at {output.one_line(f'{job.flow}/{job.element}')}")
    facts = {
        "error": job.error,
        "file": whole["path"],
        "due": job.due and output.local_time(job.due),
        "priority": job.priority,
    }
    for label, fact in facts.items():
        if fact:
            click.echo(f"  {label:9}{output.indented(fact, 11)}")
    if variables := values.decode_object(job.variables):
        click.echo("\nvariables")
        output.table(((name, values.encode(value).decode()) for name, value in variables.items()), margin=2)
    click.echo("\ntrail")
    output.table(
        (
            (
                output.local_time(each.time),
                each.element,
                each.outcome,
                f"-> {each.route}" if each.route not in (None, "success") else "",
                "" if each.seconds is None else f"{each.seconds * 1000:,.1f} ms",
                each.detail,
            )
            for each in trail
        ),
        margin=2,
    )


@click.command()
@options.project_path
@click.argument("job_id", metavar="[ID]", type=options.JOB_ID, required=False)
@click.option("--follow", "-f", is_flag=True, help="Go on as steps end: until the job has ended, or Ctrl-C.")
@options.as_json
def logs(path: Path, state: StateFolder, job_id: int | None, follow: bool, as_json: bool) -> None:
    """Show what scripts have logged for a job, and why steps failed. With no ID, the latest of all jobs."""
    width = 0
    with options.existing_database(state) as database, suppress(KeyboardInterrupt):
        for lines in _log_of(database, job_id, follow) if job_id else _log_of_all(database, follow):
            width = max([width, *(len(line.element) for line in lines)])
            for job, when, element, entry in lines:
                if as_json:
                    output.emit(
                        {"time": output.local_time(when, "T"), "job": job, "element": element, **entry._asdict()}
                    )
                else:
                    whose = "" if job_id else f"job {job}  "
                    start = f"{output.local_time(when)}  {whose}{output.one_line(element):{width}}  "
                    click.echo(start + output.log_line(entry, len(start)))
            sys.stdout.flush()


def _log_of(database: Database, job_id: int, follow: bool) -> Iterator[list[LogLine]]:
    shown, version = 0, None
    while True:
        job = Operations(database).job(job_id)
        if job.version != version:
            steps, version = database.trail(job_id)[shown:], job.version
            shown += len(steps)
            yield [
                LogLine(job_id, step.time, step.element, entry)
                for step in steps
                for entry in search.step_log(step.outcome, step.detail, step.log)
            ]
        if not follow or job.status in ("done", "failed"):
            return
        time.sleep(_FOLLOW_SECONDS)


def _log_of_all(database: Database, follow: bool) -> Iterator[list[LogLine]]:
    position = search.log_position(database, steps_back=_LISTED)
    while True:
        lines, position = search.log_since(database, position)
        yield lines
        if not follow:
            return
        if not lines:
            time.sleep(_FOLLOW_SECONDS)
