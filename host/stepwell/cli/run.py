import math
import re
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import click

from stepwell.calls import DEFAULT_PORT
from stepwell.cli import options, output, plugins
from stepwell.cli.hosting import WithExecutors, chosen_pools, host
from stepwell.cli.reporting import JsonReporter, Reporter
from stepwell.engine.engine import Engine, Service
from stepwell.engine.reload import Reloader
from stepwell.flow import units
from stepwell.flow.loading import refuse_usurpers
from stepwell.flow.model import Overrides
from stepwell.retention import Retention
from stepwell.store.database import Database
from stepwell.store.folder import StateFolder
from stepwell.store.search import census


def _keep(text: str) -> float:
    if text.lower() == "forever":
        return math.inf
    if not text.strip()[-1:].isalpha() or (seconds := units.seconds(text)) < 1:  # a bare 30 may be meant as days
        raise ValueError(f"'{text}' is not a time to keep jobs; write it like 12h, 30d or forever, and 1s at least")
    return seconds


def _origin(text: str) -> str:
    if not re.fullmatch(r"https?://[\w.:\[\]-]+/?", text):
        raise ValueError(f"'{text}' is not an origin; write it like https://jobs.example.com")
    return text


@click.command(cls=WithExecutors)
@options.project_path
@click.option("--until-idle", is_flag=True, help="Stop when nothing is left to do, future starts and held jobs aside.")
@click.option("--verbose", "-v", is_flag=True, help="Show every step and its log.")
@click.option("--console", is_flag=True, help="Serve the web console, the JSON API, metrics and health, on loopback.")
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", help=f"The console's port. [default: {DEFAULT_PORT}]"
)
@click.option("--console-origin", type=_origin, multiple=True, metavar="URL", help="Its address behind your proxy.")
@click.option(
    "--keep",
    type=_keep,
    default="30d",
    show_default=True,
    metavar="DURATION",
    help="Prune done jobs after this, or `forever`.",
)
@options.sandbox
@options.as_json
def run(
    path: Path,
    state: StateFolder,
    until_idle: bool,
    verbose: bool,
    console: bool,
    port: int | None,
    console_origin: tuple[str, ...],
    keep: float,
    overrides: Overrides,
    as_json: bool,
    **for_executors: Any,
) -> None:
    """Run the host: watch the folders, run the scripts, deliver the results.

    Changed flows and scripts take effect by themselves. Ctrl-C or SIGTERM lets the running steps finish first.
    """
    if not console and (port is not None or console_origin):
        raise click.UsageError("--port and --console-origin go with --console")
    pools, retention = chosen_pools(for_executors), Retention(keep)
    services: list[Service] = [] if until_idle else [Reloader(path), retention]
    project = options.usable_project(path, overrides)
    refuse_usurpers(path, project, plugins(), overrides)
    with closing(Database(state)) as database:
        with output.progress() as progress, ExitStack() as stack:
            reporter = JsonReporter(progress) if as_json else Reporter(progress, verbose)
            if console and not state.ring():  # or the port would be blamed, and not the host that is running
                from stepwell.console.server import Console

                server = Console(state, DEFAULT_PORT if port is None else port, reporter.announce, console_origin)
                services.append(stack.enter_context(closing(server)))
            engine = Engine(
                project.flows, database, plugins(), overrides, observer=reporter, services=services, pools=pools
            )
            host(engine, until_idle)
        reporter.say(reporter.summary())
        if until_idle:
            retention.catch_up(database, time.time())
        if failed := sum(each.total() for each in census(database, "failed").values()):
            reporter.say(f"{output.counted(failed, 'failed job')} kept; see `stepwell jobs {path} --status failed`")
