"""Adds `--nats` to `run`, and the `worker` command. The NATS client loads only when one of them is used."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from stepwell.extensions import Executor
from stepwell.hookspecs import hookimpl

if TYPE_CHECKING:
    import click

    from stepwell.engine.pools import Pools


class NatsExecutor(Executor):
    def options(self) -> list[click.Option]:
        from stepwell_plugins.nats import access

        return access.options(required=False)

    def pools(self, given: Mapping[str, Any]) -> Pools | None:
        from stepwell_plugins.nats.access import Access

        if given["nats"] is None:
            return None
        access = Access.of(given)
        from stepwell_plugins.nats.host.pools import NatsPools

        return NatsPools(access)


@hookimpl
def stepwell_executors() -> list[Executor]:
    return [NatsExecutor()]


@hookimpl
def stepwell_commands() -> list[click.Command]:
    from stepwell.cli.lazy import LazyCommand

    return [LazyCommand("worker", f"{__package__}.command:worker", "Run the steps of a pool, for other machines.")]
