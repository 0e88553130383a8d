from collections.abc import Callable, Mapping
from pkgutil import resolve_name
from typing import Any

import click

from stepwell.extensions import Forecaster, Runtime
from stepwell.flow.model import Flow, Overrides, ScriptRequest
from stepwell.hookspecs import hookimpl
from stepwell.plugins import Plugins
from stepwell.protocol import Script

_COMMANDS = {
    "check": "Load everything, run no job, and report what needs attention.",
    "calendar": "Show the days of a year on which a job gets to run.",
    "simulate": "Run flows on a virtual clock, changing nothing.",
}


class _LazyCommand(click.Command):
    """Its module loads when it is used, so that `stepwell --help` stays quick."""

    @property
    def make_context(self) -> Callable[..., Any]:
        command: click.Command = resolve_name(f"{__package__}.{self.name}:{self.name}")
        return command.make_context


class NothingRuntime(Runtime):
    name = "nothing"

    def prepare(self, request: ScriptRequest, plugins: Plugins) -> Script:
        return Script(self.name, "stepwell_plugins.porting.nothing:Nothing", request.target)


class MonitorDays(Forecaster):
    def calendar(
        self, flow: Flow, element: str, year: int, overrides: Overrides, plugins: Plugins
    ) -> Mapping[str, Any]:
        from stepwell_plugins.porting.days import days_of_element

        return days_of_element(flow, element, year, overrides, plugins).as_json()


@hookimpl
def stepwell_forecasters() -> list[Forecaster]:
    return [MonitorDays()]


@hookimpl
def stepwell_runtimes() -> list[Runtime]:
    return [NothingRuntime()]


@hookimpl
def stepwell_commands() -> list[click.Command]:
    return [_LazyCommand(name, help=summary) for name, summary in _COMMANDS.items()]
