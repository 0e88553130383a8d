"""Runs the engine for a command."""

import asyncio
import os
import signal
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import click

from stepwell import scripts
from stepwell.cli import plugins
from stepwell.cli.output import complain
from stepwell.engine.engine import Engine
from stepwell.engine.pools import Pools
from stepwell.errors import StepwellError
from stepwell.files import trees
from stepwell_sandbox.policy import CannotConfine, Grants, lies_in


class Unconfinable(StepwellError):
    def __init__(self, reason: CannotConfine) -> None:
        super().__init__(f"scripts cannot be confined here: {reason}. To run them with no sandbox, pass --unconfined")
        self.reason = reason


class WithExecutors(click.Command):
    """A command that also takes the executors' options. It hands their values to `chosen_pools`."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        own = super().get_params(ctx)
        return [*own[:-1], *(option for each in plugins(ctx).executors for option in each.options()), own[-1]]


def chosen_pools(given: Mapping[str, Any]) -> Pools:
    return next(filter(None, (executor.pools(given) for executor in plugins().executors)), Pools())


def host(engine: Engine, until_idle: bool) -> None:
    """Run until it is done or told to stop by a signal."""

    def stop() -> None:
        engine.stop()
        with suppress(OSError):  # the terminal may be gone
            complain("stopping once the running steps have ended; ask again to stop them too")

    async def serve() -> None:
        hang_up = () if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else (signal.SIGHUP,)  # as under nohup
        for number in (signal.SIGINT, signal.SIGTERM, *hang_up):
            asyncio.get_running_loop().add_signal_handler(number, stop)
        await engine.run(until_idle)

    try:
        asyncio.run(serve())
    except CannotConfine as reason:
        raise Unconfinable(reason) from None


@contextmanager
def throwaway_folder(grants: Grants) -> Iterator[str]:
    """For state that ends with the command, in a place that the grants do not cover."""
    granted = (*grants.read, *grants.write, *grants.exec)
    places = [os.path.realpath(tempfile.gettempdir()), "/var/tmp", str(scripts.cache_folder())]
    place = next((each for each in places if not lies_in(each, granted)), places[0])
    os.makedirs(place, exist_ok=True)
    folder = tempfile.mkdtemp(prefix="stepwell-", dir=place)
    try:
        yield folder
    finally:
        with suppress(OSError):
            trees.remove(folder)
