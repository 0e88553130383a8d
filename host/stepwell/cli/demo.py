"""`stepwell demo`."""

import shutil
import sys
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import datetime
from importlib.resources import files
from pathlib import Path
from zoneinfo import ZoneInfo

import click

from stepwell import names, scripts
from stepwell.cli import options, output, plugins, showroom
from stepwell.cli.hosting import Unconfinable, host, throwaway_folder
from stepwell.clock import Clock
from stepwell.engine.engine import Engine, Service
from stepwell.errors import ConfigurationError, StepwellError
from stepwell.flow.model import Flow, Overrides, ScriptRequest, ScriptWork
from stepwell.overview import describe
from stepwell.store.database import Database
from stepwell.store.folder import StateFolder
from stepwell_sandbox.policy import Grants

_A_WORKING_DAY = datetime(2027, 3, 1, 9, tzinfo=ZoneInfo("Europe/Berlin"))
_LEFT_BY_A_RUN = shutil.ignore_patterns(".*", "__pycache__", "in", "out", "review", "rejected")  # in a checkout


@click.command()
@click.option("--console", is_flag=True, help="Keep invoices coming, and watch them in the web console.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The console's port. [default: a free one]")
@options.as_json
def demo(console: bool, port: int, as_json: bool) -> None:
    """Run the bundled sample in a temporary folder, and show what happened."""
    with throwaway_folder(Grants()) as temporary:
        folder = Path(temporary, "invoices")
        shutil.copytree(str(files("stepwell") / "demo"), folder, ignore=_LEFT_BY_A_RUN)
        shutil.copytree(folder / "examples", folder / "in", dirs_exist_ok=True)
        with closing(Database(StateFolder(folder / ".stepwell"))) as database, ExitStack() as stack:
            if not as_json:
                click.echo(
                    "Invoices are dropped into a folder, checked in Python, gated by a JavaScript date monitor\n"
                    f"and stamped in Java. The clock is set to {_A_WORKING_DAY:%A, %d %B %Y}.\n"
                )
            services: list[Service] = (
                [stack.enter_context(showroom.console(database, port)), showroom.Mailroom(folder)] if console else []
            )
            with output.progress(not console) as progress:
                if progress:
                    progress.add_task("running the flow")
                try:
                    _run(folder, database, services, confined=True)
                except Unconfinable as refusal:
                    output.complain(f"No sandbox here: {refusal.reason}. These scripts are our own, so on we go.\n")
                    _run(folder, database, services, confined=False)
            if as_json:
                for job in database.jobs():
                    output.emit(describe(job))
            elif not console:
                _show(database, folder)


def _run(folder: Path, database: Database, services: list[Service], confined: bool) -> None:
    clock = Clock(_A_WORKING_DAY.timestamp())
    flows = [_runnable_part(each) for each in options.usable_project(folder).flows]
    if services:
        flows += options.usable_project(showroom.write_reminders(folder.with_name("reminders"))).flows
    engine = Engine(flows, database, plugins(), Overrides(confined=confined), clock, services=services)
    host(engine, until_idle=not services)


def _runnable_part(flow: Flow) -> Flow:
    """Where a runtime is missing, as Java is without a JDK, a stand-in says so. The element's monitors still run."""
    elements = dict(flow.elements)
    for name, element in flow.elements.items():
        if isinstance(work := element.work, ScriptWork):
            try:
                scripts.prepare(work.script, plugins())
            except ConfigurationError as error:
                output.complain(f"{work.script.target} is left out. {error.problems[0].cause}\n")
                stand_in = ScriptRequest(f"{name}.py", flow.folder, element.place)
                stand_in.path.write_text(f"def run(job, step): print('{work.script.target} was left out')")
                elements[name] = replace(element, work=replace(work, script=stand_in))
    return replace(flow, elements=elements)


def _show(database: Database, folder: Path) -> None:
    for job in database.jobs():
        click.secho(names.readable(job.name), bold=True)
        rows = []
        for step in database.trail(job.id):
            said = step.detail or "; ".join(entry.message for entry in step.log)
            rows.append((step.element, step.outcome, said.replace(f"{folder}/", "")))
        output.table(rows, margin=2)
    if not (stamped := min(folder.glob("out/*"), default=None)):
        raise StepwellError("no invoice got through; `stepwell doctor` may say why")
    click.secho(f"\nout/{stamped.name} now reads:", bold=True)
    click.echo(stamped.read_text("utf-8").rstrip())
    command = "stepwell" if shutil.which("stepwell") else sys.argv[0]  # after `make demo` it is not on PATH
    click.echo("\nNext:")
    ways = {"demo --console": "shows the same in a browser", "new myflow": "makes a flow of your own, with a test"}
    output.table([(f"{command} {arguments}", what) for arguments, what in ways.items()], margin=2)
