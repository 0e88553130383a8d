from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from stepwell.extensions import Forecaster, Runtime
from stepwell.hookspecs import hookimpl
from stepwell_plugins.porting import NOTHING

if TYPE_CHECKING:
    import click

    from stepwell.flow.model import Flow, Overrides, ScriptRequest
    from stepwell.plugins import Plugins
    from stepwell.protocol import Script

_COMMANDS = {
    "check": "Load everything, run no job, and report what needs attention.",
    "calendar": "Show the days of a year on which a job gets to run.",
    "simulate": "Run flows on a virtual clock, changing nothing.",
}


class NothingRuntime(Runtime):
    name = NOTHING

    def prepare(self, request: ScriptRequest, plugins: Plugins) -> Script:
        from stepwell.protocol import Script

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
    from stepwell.cli.lazy import LazyCommand

    return [LazyCommand(name, f"{__package__}.{name}:{name}", summary) for name, summary in _COMMANDS.items()]
