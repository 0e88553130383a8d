"""`stepwell try`."""

import os
from contextlib import closing, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

import click

from stepwell import names, scripts, trial, values
from stepwell.cli import options, output, plugins
from stepwell.cli.hosting import host, throwaway_folder
from stepwell.clock import Clock
from stepwell.engine.engine import Engine
from stepwell.engine.staffing import FlowRefused
from stepwell.errors import Place, StepwellError
from stepwell.files import durable
from stepwell.flow import units
from stepwell.flow.model import Overrides, ScriptRequest, ScriptWork
from stepwell.operations import NewJob, Operations
from stepwell.store.database import Database
from stepwell.store.folder import StateFolder


@click.command("try")
@click.argument("script")
@click.option(
    "--file", type=click.Path(exists=True, path_type=Path), help="The job's file or folder; it is not changed."
)
@options.assignments("--var", "variables", "a variable of the job")
@options.assignments("--arg", "arguments", "an argument of the step")
@click.option("--at", type=datetime.fromisoformat, metavar="TIME", help="Set the clock, as in 2027-03-01T09:00.")
@click.option("--before", multiple=True, metavar="MONITOR", help="Run a monitor around the script.")
@click.option("--library", multiple=True, metavar="FILE", help="Load a library before the script.")
@click.option("--classpath", multiple=True, metavar="PATH", help="Add a jar, a folder of classes or lib/*.")
@click.option("--java-option", multiple=True, metavar="OPTION", help="Pass an option to the JVM.")
@click.option("--env", multiple=True, metavar="NAME=TEXT", help="Set an environment variable for the script.")
@click.option("--timeout", type=units.seconds, default="10m", metavar="DURATION", show_default=True)
@click.option("--out", type=click.Path(file_okay=False), help="Keep the outputs here, in a folder for each route.")
@options.sandbox
@options.as_json
def attempt(
    script: str,
    file: Path | None,
    variables: dict[str, Any],
    arguments: dict[str, Any],
    at: datetime | None,
    before: tuple[str, ...],
    library: tuple[str, ...],
    classpath: tuple[str, ...],
    java_option: tuple[str, ...],
    env: tuple[str, ...],
    timeout: float,
    out: str | None,
    overrides: Overrides,
    as_json: bool,
) -> None:
    """Run SCRIPT on one job, in the real engine and sandbox, with every route open.

    SCRIPT is a file, or the name of a Java class.
    """
    settings = {"java_options": list(java_option)}
    requests = [
        ScriptRequest(each, Path.cwd(), Place(each), library, classpath, options=settings) for each in (script, *before)
    ]
    for request in requests:
        scripts.runtime_for(request, plugins()).check(request)
    environment = dict(options.pair(each, "--env") for each in env)
    flow = trial.flow_around(
        ScriptWork(requests[0], tuple(requests[1:]), arguments, timeout=timeout or None, env=environment)
    )
    clock = Clock(at.timestamp() if at else None)
    with (
        throwaway_folder(overrides.grants) as folder,
        closing(Database(StateFolder(folder), durable=False)) as database,
    ):
        Operations(database).submit(flow, [NewJob(values.pack(variables), file)], now=clock.now())
        result = trial.Trial(database, variables=variables)
        engine = Engine([flow], database, plugins(), overrides, clock, result)
        result.stop = engine.stop
        try:
            host(engine, until_idle=True)
        except FlowRefused as refusal:
            if not refusal.blames_scripts:
                raise
            result.error = str(refusal)
        kept = [_keep(each, out) if out and each.path else None for each in result.outputs]
    if as_json:
        output.emit(result.as_json())
    else:
        _show(result, variables, kept)
    raise SystemExit(result.outcome == "failed")


def _keep(sent: trial.Output, out: str) -> str:
    assert sent.path
    folder = os.path.join(out, sent.route.replace("/", "-").strip(".") or "-")
    try:
        os.makedirs(folder, exist_ok=True)
        for number in count(1):
            target = os.path.join(folder, os.fsdecode(names.decorate(sent.name, after=f"-{number}" * (number > 1))))
            with suppress(FileExistsError):
                durable.copy(sent.path, target)
                break
    except OSError as error:
        raise StepwellError(f"cannot keep the outputs in {out}: {error.strerror}") from None
    return target


def _show(result: trial.Trial, given: dict[str, Any], kept: list[str | None]) -> None:
    for entry in result.log:
        click.echo(output.log_line(entry))
    for name, value in result.variables.items():
        if name not in given or values.encode(given[name]) != values.encode(value):
            click.echo(f"set     {output.one_line(name)} = {output.one_line(values.encode(value).decode())}")
    for name in given.keys() - result.variables.keys():
        click.echo(f"unset   {output.one_line(name)}")
    for sent, path in zip(result.outputs, kept, strict=True):
        what = names.readable(sent.name) or "the job"
        click.echo(output.one_line(f"sent    {what} to {sent.route}" + (f", kept as {path}" if path else "")))
    click.echo(f"{output.coloured(result.outcome, 7)} {output.indented(result.error or '', 8)}".rstrip())
