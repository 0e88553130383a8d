"""What `demo --console` adds to the sample, so that there is something to watch and to repair."""

import asyncio
from contextlib import closing
from itertools import count, cycle
from pathlib import Path
from typing import TYPE_CHECKING

from stepwell.cli.output import complain
from stepwell.engine.engine import Engine
from stepwell.store.database import Database

if TYPE_CHECKING:
    from stepwell.console.server import Console

_SECONDS_BETWEEN_INVOICES = 1.5
_REMINDERS = """\
timezone: Europe/Berlin
elements:
  timer: {schedule: "* * * * *", to: remind}
  remind: {script: remind.py, to: sent}
  sent: {deliver: sent}
"""
_REMIND = """\
def run(job, step):
    if not job.get("tried"):
        job.set("tried", True)
        step.logger.warn("this demo step fails once for each job, so that there is something to retry")
        job.fail("the mail server is busy")
"""


def console(database: Database, port: int) -> closing[Console]:
    from stepwell.console.server import Console

    return closing(Console(database.folder, port, lambda it: complain(f"Open {it.link}\nCtrl-C ends the demo.")))


def write_reminders(folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    (folder / "flow.yaml").write_text(_REMINDERS)
    (folder / "remind.py").write_text(_REMIND)
    return folder


class Mailroom:
    """A service that drops the example invoices into the hot folder, under ever new names."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def __call__(self, engine: Engine) -> None:
        for number, example in zip(count(1045), cycle(sorted((self._folder / "examples").iterdir()))):
            await asyncio.sleep(_SECONDS_BETWEEN_INVOICES)
            invoice = example.read_text("utf-8").replace(example.stem, f"R-{number}")
            (self._folder / f"in/R-{number}.xml").write_text(invoice, "utf-8")
