"""Commands that only look: `jobs`, `show` and `logs`."""

import os
import textwrap
from pathlib import Path
from typing import get_args

import click

from stepwell import names, values
from stepwell.cli import options, output
from stepwell.operations import Operations, describe
from stepwell.protocol import LogEntry, Status
from stepwell.store.folder import StateFolder

_LISTED = 50


@click.command()
@options.project_path
@click.option("--status", type=click.Choice(get_args(Status)), help="Only jobs with this status.")
@click.option("--all", "everything", is_flag=True, help=f"All jobs, not just the last {_LISTED}.")
@options.as_json
def jobs(path: Path, state: StateFolder, status: Status | None, everything: bool, as_json: bool) -> None:
    """List the jobs. With --json, all of them, one to a line."""
    if not os.path.exists(state.database):
        output.complain(f"no jobs yet in {state.path}")
        return
    with options.existing_database(state) as database:
        if as_json:
            for job in database.jobs(status):
                output.emit(describe(job))
            return
        rows = [
            (job.id, job.status, f"{job.flow}/{job.element}", names.readable(job.name), _brief(job.error))
            for job in database.jobs(status, None if everything else _LISTED)
        ]
        counts = database.counts()
    if rows:
        output.table(rows, ("ID", "STATUS", "ELEMENT", "NAME", "ERROR"))
    total = counts.get(status, 0) if status else sum(counts.values())
    summary = ", ".join(f"{counts[each]:,} {each}" for each in get_args(Status) if each in counts) or "no jobs"
    click.echo(summary + (f"; these are the last {len(rows)}, and --all lists the rest" if total > len(rows) else ""))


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
        payload = database.payload_path(job) or (job.reference and names.readable(job.reference))
    if as_json:
        steps = [
            each._asdict() | {"time": output.local_time(each.time, "T"), "log": [line._asdict() for line in each.log]}
            for each in trail
        ]
        output.emit({**describe(job), "path": payload and values.as_text(payload), "trail": steps})
        return
    click.echo(f"{output.title(job)}: {output.coloured(job.status)} at {output.one_line(f'{job.flow}/{job.element}')}")
    facts = {
        "error": job.error,
        "file": payload,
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
@click.argument("job_id", metavar="ID", type=options.JOB_ID)
@options.as_json
def logs(path: Path, state: StateFolder, job_id: int, as_json: bool) -> None:
    """Show what scripts have logged for a job, and why steps failed."""
    with options.existing_database(state) as database:
        trail = database.trail(Operations(database).job(job_id).id)
    width = max((len(step.element) for step in trail), default=0)
    for step in trail:
        failure = [LogEntry("error", step.detail)] if step.outcome in ("failed", "retry") and step.detail else []
        for entry in (*step.log, *failure):
            if as_json:
                output.emit({"time": output.local_time(step.time, "T"), "element": step.element, **entry._asdict()})
            else:
                start = f"{output.local_time(step.time)}  {output.one_line(step.element):{width}}  "
                click.echo(start + output.log_line(entry, len(start)))
