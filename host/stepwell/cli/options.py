"""Arguments and options that several commands share."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

import click

from stepwell import values
from stepwell.cli import plugins
from stepwell.cli.output import complain
from stepwell.errors import ConfigurationError, StepwellError
from stepwell.flow.grants import grants_from, noting_symlinks, resolve
from stepwell.flow.loading import load_project
from stepwell.flow.model import Overrides, Project
from stepwell.locating import usual_state
from stepwell.store.database import Database
from stepwell.store.folder import StateFolder

type Command = Callable[..., None]

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else, on standard output.")
JOB_ID = click.IntRange(1, 2**63 - 1)


def project_path(command: Command) -> Command:
    """Adds PATH and --state, and passes `path` and `state`."""

    @click.argument("path", type=click.Path(exists=True, path_type=Path))
    @click.option("--state", type=click.Path(file_okay=False), help="The state folder. [default: .stepwell in PATH]")
    @wraps(command)
    def with_state(path: Path, state: str | None, **others: Any) -> None:
        command(path=path, state=StateFolder(state or usual_state(path, complain)), **others)

    return with_state


def sandbox(command: Command) -> Command:
    """Adds the grants, and passes `overrides`."""

    @click.option("--allow-read", multiple=True, metavar="PATH", help="Let scripts read this file or folder.")
    @click.option("--allow-write", multiple=True, metavar="PATH", help="Let scripts change this file or folder.")
    @click.option("--allow-exec", multiple=True, metavar="PROGRAM", help="Let scripts run this program.")
    @click.option("--allow-net", is_flag=True, help="Let scripts use the network.")
    @click.option("--allow-env", multiple=True, metavar="NAME", help="Let scripts see this environment variable.")
    @click.option("--map-path", multiple=True, metavar="FROM=TO", help="Lead scripts' paths under FROM to TO.")
    @click.option("--unconfined", is_flag=True, help="Run scripts without the kernel's sandbox.")
    @wraps(command)
    def with_overrides(map_path: tuple[str, ...], unconfined: bool, **others: Any) -> None:
        given = (others.pop(f"allow_{kind}") for kind in ("read", "write", "exec", "net", "env"))
        pairs = [pair(each, "--map-path") for each in map_path]
        with noting_symlinks() as symlinks:
            grants = grants_from(Path.cwd(), *given)
            path_map = {start: resolve(Path.cwd(), target) for start, target in pairs}
        command(overrides=Overrides(grants, path_map, confined=not unconfined, symlinks=symlinks), **others)

    return with_overrides


def assignments(flag: str, name: str, what: str) -> Callable[[Command], Command]:
    """An option that builds a dictionary from `name=text` and `name:=json`."""

    def parse(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, Any]:
        found = {}
        for key, value in (pair(each, flag) for each in given):
            try:
                is_json = key.endswith(":")
                found[values.plain(key.removesuffix(":"))] = values.parse(value) if is_json else values.plain(value)
            except ValueError as error:
                raise click.BadParameter(f"{key.removesuffix(':')}: {error}") from None
        return found

    usage = f"Set {what}: NAME=text, or NAME:=json for other values."
    return click.option(flag, name, multiple=True, metavar="NAME=VALUE", callback=parse, help=usage)


def pair(text: str, flag: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise click.UsageError(f"{flag} takes NAME=VALUE, not '{text}'")
    return name, value


def usable_project(path: Path, overrides: Overrides | None = None) -> Project:
    """Report the problems, and go on if any flow is left."""
    project = load_project(path, plugins(), overrides)
    if not project.flows:
        raise ConfigurationError(*project.problems)
    for problem in dict.fromkeys((*project.problems, *(each for flow in project.flows for each in flow.lacks))):
        complain(problem)
    return project


@contextmanager
def existing_database(state: StateFolder) -> Iterator[Database]:
    if not os.path.exists(state.database):
        raise StepwellError(f"no job has been here yet: there is no {state.database}")
    with closing(Database(state)) as database, database.explaining_errors():
        yield database
