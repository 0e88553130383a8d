"""Finds the plugins, and gives typed access to what they register."""

from collections.abc import Callable, Sequence
from functools import cached_property
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any

import pluggy

from stepwell.extensions import Dialect, ElementKind, Executor, Forecaster, Loader, Runtime
from stepwell.hookspecs import Hooks

if TYPE_CHECKING:
    import click

    from stepwell.protocol import Synonym
    from stepwell.store.transaction import Event


class Plugins:
    """A plugin that fails is named through `report` and left out; the others go on."""

    def __init__(self, report: Callable[[str], None]) -> None:
        self._report = report
        self._manager = pluggy.PluginManager("stepwell")
        self._manager.add_hookspecs(Hooks)
        for entry in sorted(entry_points(group="stepwell"), key=lambda entry: entry.name):
            self.register(entry.name, entry.load)

    def register(self, name: str, load: Callable[[], object]) -> None:
        if self._manager.has_plugin(name):
            self._report(f"two plugins are called '{name}'; the second is left out")
            return
        try:
            self._manager.register(load(), name)
            self._manager.check_pending()  # finds a misspelt hook
        except (Exception, SystemExit) as error:
            self._drop(name, error)

    def loaded(self) -> dict[str, list[str]]:
        """The hooks that each working plugin implements."""
        _ = self.runtimes, self.dialects, self.loaders, self.element_kinds, self.commands  # these drop the broken ones
        return {
            name: [hook.name for hook in self._manager.get_hookcallers(plugin) or ()]
            for name, plugin in self._manager.list_name_plugin()
        }

    def _drop(self, name: str, error: BaseException) -> None:
        if self._manager.has_plugin(name):
            self._manager.unregister(name=name)
        self._report(f"plugin '{name}' is broken and left out: {type(error).__name__}: {error}")

    def _collect(self, hook: pluggy.HookCaller, kind: type) -> list[Any]:
        """Call the plugins one by one, in pluggy's order, so that a failure has a name."""
        found = []
        for implementation in reversed(hook.get_hookimpls()):
            try:
                objects = list(implementation.function(*[self] * len(implementation.argnames)))  # type: ignore[call-overload]
                if strays := [each for each in objects if not isinstance(each, kind)]:
                    raise TypeError(f"{hook.name} returned {strays[0]!r}, which is no {kind.__name__}")
            except Exception as error:
                self._drop(implementation.plugin_name, error)
            else:
                found += objects
        return found

    @cached_property
    def runtimes(self) -> list[Runtime]:
        return self._collect(self._manager.hook.stepwell_runtimes, Runtime)

    @cached_property
    def dialects(self) -> list[Dialect]:
        return self._collect(self._manager.hook.stepwell_dialects, Dialect)

    @cached_property
    def synonyms(self) -> tuple[Synonym, ...]:
        from stepwell.protocol import Synonym

        return tuple(self._collect(self._manager.hook.stepwell_synonyms, Synonym))

    @cached_property
    def loaders(self) -> list[Loader]:
        return self._collect(self._manager.hook.stepwell_loaders, Loader)

    @cached_property
    def element_kinds(self) -> list[ElementKind]:
        return self._collect(self._manager.hook.stepwell_element_kinds, ElementKind)

    @cached_property
    def executors(self) -> list[Executor]:
        return self._collect(self._manager.hook.stepwell_executors, Executor)

    @cached_property
    def forecasters(self) -> list[Forecaster]:
        return self._collect(self._manager.hook.stepwell_forecasters, Forecaster)

    @cached_property
    def commands(self) -> list[click.Command]:
        import click

        return self._collect(self._manager.hook.stepwell_commands, click.Command)

    def announce(self, events: Sequence[Event]) -> None:
        for implementation in reversed(self._manager.hook.stepwell_committed.get_hookimpls()):
            try:
                implementation.function(*[events] * len(implementation.argnames))
            except Exception as error:
                self._drop(implementation.plugin_name, error)
