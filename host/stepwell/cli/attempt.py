"""`stepwell try`."""

import os
import shutil
import sys
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import click
from msgspec import structs

from stepwell import names, scripts, trial, values
from stepwell.cli import options, output, plugins, watching
from stepwell.cli.hosting import host, throwaway_folder
from stepwell.clock import Clock
from stepwell.errors import ConfigurationError, Place, StepwellError
from stepwell.files import durable
from stepwell.flow import units
from stepwell.flow.loading import load_project
from stepwell.flow.model import Flow, Overrides, ScriptRequest, ScriptWork, Secret
from stepwell.locating import usual_state
from stepwell.operations import NewJob, Operations
from stepwell.store.database import Database
from stepwell.store.folder import StateFolder
from stepwell.store.replica import copy_job


def _secrets(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, Secret]:
    found = {}
    for name, equals, source in (each.partition("=") for each in given):
        if source.startswith("file:"):
            found[name] = Secret(file=Path(source.removeprefix("file:")).expanduser().absolute())
        elif source.startswith("env:") or source in os.environ or not equals:
            found[name] = Secret(env=source.removeprefix("env:") or name)
        else:
            raise click.BadParameter(f"write {name}=env:VARIABLE or {name}=file:PATH; others can read a command line")
    return found


@click.command("try")
@click.argument("script", required=False, type=click.Path(readable=False))
@click.option(
    "--file", type=click.Path(exists=True, path_type=Path), help="The job's file or folder; it is not changed."
)
@click.option(
    "--job",
    type=(click.Path(exists=True, path_type=Path), options.JOB_ID),
    metavar="PATH ID",
    help="Replay a copy of a failed, held or waiting job, with its element's settings.",
)
@click.option("--state", type=click.Path(file_okay=False), help="That job's state folder. [default: .stepwell in PATH]")
@click.option("--watch", is_flag=True, help="Run again whenever the script, its modules or its input are saved.")
@options.assignments("--var", "variables", "a variable of the job")
@options.assignments("--arg", "arguments", "an argument of the step")
@click.option(
    "--secret",
    "secrets",
    multiple=True,
    callback=_secrets,
    metavar="NAME=SOURCE",
    help="Give the step a secret, from env:VARIABLE or file:PATH.",
)
@click.option("--at", type=datetime.fromisoformat, metavar="TIME", help="Set the clock, as in 2027-03-01T09:00.")
@click.option("--before", multiple=True, type=click.Path(), metavar="MONITOR", help="Run a monitor around the script.")
@click.option("--library", multiple=True, metavar="NAME", help="Add a file, a folder, or an npm or Python package.")
@click.option("--classpath", multiple=True, metavar="PATH", help="Add a jar, a folder of classes or lib/*.")
@click.option("--java-option", multiple=True, metavar="OPTION", help="Pass an option to the JVM.")
@click.option("--env", multiple=True, metavar="NAME=TEXT", help="Set an environment variable for the script.")
@click.option("--timeout", type=units.seconds, metavar="DURATION", help="Limit the step's time. [default: 10m]")
@click.option("--out", type=click.Path(file_okay=False), help="Keep the outputs here, in a folder for each route.")
@options.sandbox
@options.as_json
def attempt(watch: bool, **given: Any) -> None:
    """Run SCRIPT on one job, in the real engine and sandbox, with every route open.

    SCRIPT is a file, or the name of a Java class. With --job it is the element's own, unless you name another.
    """
    if not (given["script"] or given["job"]):
        raise click.UsageError("name a SCRIPT, or a job with --job PATH ID")
    if given["file"] and given["job"]:
        raise click.UsageError("--job brings its own file, so --file cannot go with it")
    wish = _Attempt(**given)
    if not watch:
        raise SystemExit(wish.run(lambda _: None).outcome == "failed")
    named = (wish.script, wish.file, *wish.before, *wish.library)
    watcher = watching.Watcher(plugins(), filter(None, named), wish.out)
    if wish.job:
        watcher.add_folder(wish.job[0] if wish.job[0].is_dir() else wish.job[0].parent)
    with suppress(KeyboardInterrupt):
        while True:
            try:
                if wish.run(watcher.follow).interrupted:
                    return
            except StepwellError as error:
                output.complain(error)
            sys.stdout.flush()
            click.secho("watching for changes; Ctrl-C ends", dim=True, err=True)
            changed = watcher.wait()
            click.secho(f"\n{datetime.now():%H:%M:%S} {output.one_line(changed)} has changed", bold=True, err=True)


@dataclass
class _Attempt:
    script: str | None
    file: Path | None
    job: tuple[Path, int] | None
    state: str | None
    variables: dict[str, Any]
    arguments: dict[str, Any]
    secrets: dict[str, Secret]
    at: datetime | None
    before: tuple[str, ...]
    library: tuple[str, ...]
    classpath: tuple[str, ...]
    java_option: tuple[str, ...]
    env: tuple[str, ...]
    timeout: float | None
    out: str | None
    overrides: Overrides
    as_json: bool
    _kept: list[str | None] = field(default_factory=list)

    def run(self, on_flow: Callable[[Flow], None]) -> trial.Trial:
        with (
            throwaway_folder(self.overrides.grants) as folder,
            closing(Database(StateFolder(folder), durable=False)) as database,
        ):
            flow = self._replay(*self.job, database) if self.job else self._submit(database)
            on_flow(flow)
            given = values.decode_object(next(database.jobs()).variables)
            serve = partial(host, until_idle=True)
            result = trial.run(flow, database, plugins(), self.overrides, self._clock(flow), serve)
            for earlier in filter(None, self._kept):  # of the run before, under --watch
                _discard(earlier)
            self._kept = [_keep(each, self.out) if self.out and each.path else None for each in result.outputs]
        if self.as_json:
            output.emit(result.as_json())
        else:
            _show(result, given, self._kept)
        return result

    def _clock(self, flow: Flow) -> Clock:
        return Clock(trial.timestamp(self.at, flow) if self.at else None)

    def _submit(self, database: Database) -> Flow:
        assert self.script
        flow = trial.flow_around(self._amended(ScriptWork(ScriptRequest(self.script, Path.cwd(), Place(self.script)))))
        Operations(database).submit(flow, [NewJob(values.pack(self.variables), self.file)], now=self._clock(flow).now())
        return flow

    def _replay(self, path: Path, job_id: int, database: Database) -> Flow:
        project = load_project(path, plugins(), self.overrides)
        state = StateFolder(self.state or usual_state(path, output.complain))
        with options.existing_database(state) as original:
            job = Operations(original).job(job_id)
            if job.status in ("done", "running"):
                raise StepwellError(f"job {job_id} is {job.status}; only a failed, held or waiting job can be replayed")
            flow = next((each for each in project.flows if each.name == job.flow), None)
            if flow is None and project.problems:
                raise ConfigurationError(*project.problems)
            element = flow.elements.get(job.element) if flow else None
            if not (flow and element and isinstance(work := element.work, ScriptWork)):
                raise StepwellError(f"job {job_id} is at '{job.element}' of '{job.flow}', where {path} has no script")
            if self.script:
                target = _seen_from(work.script.folder, self.script)
                other = replace(work.script, target=target, place=Place(self.script), runtime=None, source=None)
                work = replace(work, script=other)
            if work.grants.reach_outside:
                output.complain(f"'{element.name}' keeps its grants: what the script does outside is real")
            variables = values.pack(values.decode_object(job.variables) | self.variables)
            copy_job(
                structs.replace(job, variables=variables),
                flow.shared_scope,
                original,
                database,
                self._clock(flow).now(),
            )
        return trial.flow_within(flow, element.name, self._amended(work))

    def _amended(self, work: ScriptWork) -> ScriptWork:
        """With what the command line adds."""
        body = work.script
        added = (
            ScriptRequest(_seen_from(body.folder, each), body.folder, Place(each), body.libraries, body.classpath)
            for each in self.before
        )
        script, *monitors = map(self._equipped, (body, *work.monitors, *added))
        return replace(
            work,
            script=script,
            monitors=tuple(monitors),
            arguments={**work.arguments, **self.arguments},
            secrets={**work.secrets, **self.secrets},
            env={**work.env, **dict(options.pair(each, "--env") for each in self.env)},
            timeout=work.timeout if self.timeout is None else self.timeout or None,
        )

    def _equipped(self, request: ScriptRequest) -> ScriptRequest:
        java_options = [*request.options.get("java_options", ()), *self.java_option]
        request = replace(
            request,
            libraries=(*request.libraries, *(_seen_from(request.folder, each) for each in self.library)),
            classpath=(*request.classpath, *(_seen_from(request.folder, each) for each in self.classpath)),
            options={**request.options, "java_options": java_options},
        )
        scripts.runtime_for(request, plugins()).check(request)
        return request


def _seen_from(folder: Path, name: str) -> str:
    """A path on the command line starts at the current folder. Names of classes and packages stay."""
    is_path = os.path.exists(name.removesuffix("*"))
    return os.path.relpath(name, folder) if is_path and folder != Path.cwd() else name


def _keep(sent: trial.Output, out: str) -> str:
    folder = os.path.join(out, sent.route.replace("/", "-").strip(".") or "-")
    try:
        os.makedirs(folder, exist_ok=True)
        for number in count(1):
            name = names.decorate(os.fsencode(sent.name), after=f"-{number}" * (number > 1))
            target = os.path.join(folder, os.fsdecode(name))
            with suppress(FileExistsError):
                durable.copy(str(sent.path), target)
                break
    except OSError as error:
        raise StepwellError(f"cannot keep the outputs in {out}: {error.strerror}") from None
    return target


def _discard(path: str) -> None:
    with suppress(OSError):
        (shutil.rmtree if os.path.isdir(path) else os.remove)(path)


def _changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    return [
        output.one_line(f"{name} = {values.encode(value).decode()}")
        for name, value in after.items()
        if name not in before or values.encode(before[name]) != values.encode(value)
    ]


def _show(result: trial.Trial, given: Mapping[str, Any], kept: list[str | None]) -> None:
    for entry in result.log:
        click.echo(output.log_line(entry))
    for change in _changes(given, result.variables):
        click.echo(f"set     {change}")
    for name in given.keys() - result.variables.keys():
        click.echo(f"unset   {output.one_line(name)}")
    for sent, path in zip(result.outputs, kept, strict=True):
        what = sent.name or "the job"
        click.echo(output.one_line(f"sent    {what} to {sent.route}" + (f", kept as {path}" if path else "")))
        for change in _changes(result.variables, sent.variables):
            click.echo(f"        with {change}")
    click.echo(
        f"{output.coloured(result.outcome, 7 if result.error else 0)} {output.indented(result.error or '', 8)}".rstrip()
    )
