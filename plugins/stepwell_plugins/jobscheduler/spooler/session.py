"""What the objects of one task share."""

import posixpath
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec

from stepwell import values
from stepwell.api.step import Step
from stepwell.errors import ConfigurationError
from stepwell.protocol import Glance
from stepwell.worker import Environment
from stepwell_plugins.jobscheduler.catalog import Catalog
from stepwell_plugins.jobscheduler.spec import COMMAND, COMMANDS, Command, JobSpec, NodeSpec
from stepwell_plugins.jobscheduler.spooler.variables import VariableSet

if TYPE_CHECKING:
    from stepwell_plugins.jobscheduler.spooler.order import Order
    from stepwell_plugins.jobscheduler.spooler.subprocess import Subprocess

_GLOBALS = "spooler.variables"


class Surroundings:
    """What stays the same from task to task."""

    def __init__(self, environment: Environment, node: NodeSpec | None, catalog: bytes | None) -> None:
        self.environment = environment
        self.node = node
        self.is_native = catalog is None
        self._catalog = catalog

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self._catalog, self.environment.glance)


class Session:
    def __init__(self, surroundings: Surroundings, job: JobSpec, step: Step) -> None:
        self.surroundings = surroundings
        self.environment = surroundings.environment
        self.node = surroundings.node
        self.job = job
        self.step = step
        self.task_id = step.job.id if step.job else 0
        self.order: Order | None = None
        self.parameters = VariableSet({**job.parameters, **self.environment.setup.secrets})
        self.log_level = job.log_level
        self.last_error_line = ""
        self.error: str | None = None  # the task's
        self.exit_code = 0
        self.is_ending = False
        self.repeat: float | None = None
        self.process_delay: float | None = None
        self.output = ("", "")  # of a shell job
        self.subprocesses: list[Subprocess] = []
        self._globals = VariableSet()
        self._globals_are_read = False

    @property
    def catalog(self) -> Catalog:
        return self.surroundings.catalog

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.job.entry.path)

    @property
    def now(self) -> datetime:
        return self.step.now

    def fail(self, error: str) -> None:
        """A task error. The first one stands."""
        self.error = self.error or error

    def global_variables(self) -> VariableSet:
        """Read with no lock, as the vendor does: a step that held one would stop all others while it runs."""
        if not self._globals_are_read:
            unsaved = self._globals._changes()
            self._globals._load(self.catalog.variables)
            self._globals._update(values.decode(self.environment.glance(Glance("shared", _GLOBALS)).value or b"{}"))
            self._globals._changes()
            self._globals._update(unsaved)
            self._globals_are_read = True
        return self._globals

    def save_global_variables(self) -> None:
        self._globals_are_read = False
        if changes := self._globals._changes():
            self.step.set_shared(_GLOBALS, self.step.get_shared(_GLOBALS, {}) | changes)

    def count_orders(self, flow: str, element: str | None = None) -> int:
        return int(self.environment.glance(Glance("count", flow, element)).value or 0)

    def send(self, flow: str, command: Command) -> None:
        """It takes effect when the step is committed, however the step ends."""
        if not self.surroundings.is_native:
            self.step.submit(flow, {COMMAND: msgspec.to_builtins(command)}, COMMANDS)
        elif command.action == "add_order":
            seconds = max((command.at or 0) - self.environment.now(), 0)
            self.step.submit(flow, dict[str, Any](command.parameters), command.state, seconds)
        else:
            raise ValueError(f"{command.action} works in a live folder only")

    def execute(self, xml: str) -> None:
        from stepwell_plugins.jobscheduler.commands import CommandReader
        from stepwell_plugins.jobscheduler.markup import Tag

        def copyable(source: str) -> dict[str, str]:
            if source == "order":
                return self.order.params._as_dict() if self.order else {}
            secrets = self.environment.setup.secrets
            return {name: value for name, value in self.parameters._as_dict().items() if name not in secrets}

        if self.surroundings.is_native:
            raise ValueError("XML commands work in a live folder only; in a native flow, use job_chain.add_order")
        try:
            commands = CommandReader(self.catalog, self.folder, self.now, copyable).read(Tag.parse(xml, "command"))
        except ConfigurationError as error:
            raise ValueError("; ".join(problem.cause for problem in error.problems)) from None
        for flow, command in commands:
            self.send(flow, command)
