import os
import socket
from typing import Any

import click

from stepwell.cli import options, plugins
from stepwell.flow.model import Overrides
from stepwell_plugins.nats import access


@click.command(params=list(access.options(required=True)))
@click.option("--pool", required=True, metavar="NAME", help="The pool to work for.")
@click.option("--slots", type=click.IntRange(1, 256), help="How many steps run at once. [default: one a core]")
@click.option("--name", help="What `status` calls this worker. [default: machine and process]")
@click.option("--work", type=click.Path(file_okay=False), help="Where jobs' files lie. [default: the user's cache]")
@click.option("--cache", default="2GiB", show_default=True, metavar="SIZE", help="How much of them is kept for reuse.")
@options.sandbox
def worker(
    pool: str, slots: int | None, name: str | None, work: str | None, cache: str, overrides: Overrides, **given: Any
) -> None:
    """Run the steps of a pool, for hosts on other machines.

    A flow gets only what it grants itself, and is declined if that is more than the --allow options here permit.
    Ctrl-C or SIGTERM lets the running steps finish first.
    """
    from stepwell.flow import settings, units

    try:
        settings.pool_name(pool)
        cache_size = units.size(cache)
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    server = access.Access.of(given)
    from stepwell_plugins.nats.worker import node, premises

    with premises.occupied(work, cache_size, overrides, plugins(), server.private_files) as here:
        name = name or f"{socket.gethostname()}:{os.getpid()}"
        node.run(server, pool, name, slots or os.process_cpu_count() or 1, here)
