"""The hooks that a plugin may implement. Most hand over an object, and the host does the calling.

A plugin is a module in the `stepwell` entry-point group. Every command imports it, so it should import little.
"""

from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    import click

    from stepwell.extensions import Dialect, ElementKind, Executor, Forecaster, Loader, Runtime
    from stepwell.plugins import Plugins
    from stepwell.protocol import Synonym
    from stepwell.store.transaction import Event

hookspec = pluggy.HookspecMarker("stepwell")
hookimpl = pluggy.HookimplMarker("stepwell")


class Hooks:
    @hookspec
    def stepwell_runtimes(self) -> Iterable[Runtime]:
        """Languages that scripts can be written in."""
        return ()

    @hookspec
    def stepwell_dialects(self, plugins: Plugins) -> Iterable[Dialect]:
        """Other names for the API, within a runtime. An implementation may leave the parameter out."""
        return ()

    @hookspec
    def stepwell_synonyms(self) -> Iterable[Synonym]:
        """Other names within the texts that the API reads, in every runtime."""
        return ()

    @hookspec
    def stepwell_loaders(self) -> Iterable[Loader]:
        """File formats that describe flows."""
        return ()

    @hookspec
    def stepwell_element_kinds(self) -> Iterable[ElementKind]:
        """Elements for `flow.yaml` that run in the host."""
        return ()

    @hookspec
    def stepwell_executors(self) -> Iterable[Executor]:
        """Ways to reach pools of workers."""
        return ()

    @hookspec
    def stepwell_forecasters(self) -> Iterable[Forecaster]:
        """What the console asks for a monitor's calendar."""
        return ()

    @hookspec
    def stepwell_commands(self) -> Iterable[click.Command]:
        """Subcommands of `stepwell`."""
        return ()

    @hookspec
    def stepwell_committed(self, events: Sequence[Event]) -> None:
        """Called in the host after each commit, with what happened to jobs. It must return quickly."""
