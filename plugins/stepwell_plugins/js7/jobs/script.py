"""What JavaScript and Python jobs have in common: a class JS7Job, and a fresh interpreter for each order."""

from abc import abstractmethod
from collections.abc import Iterable

from stepwell.api.step import Step
from stepwell.errors import ScriptError
from stepwell.protocol import Entry, Script
from stepwell.worker import Environment, Program
from stepwell.worker.alarm import uninterrupted
from stepwell_plugins.java.packages import JavaClasses
from stepwell_plugins.js7.arguments import CREDENTIAL_STORE
from stepwell_plugins.js7.jobs.script_arguments import Declared, JobArgument
from stepwell_plugins.js7.jobs.script_step import JobEnvironment, OrderProcessStep
from stepwell_plugins.js7.processing import Processing

JAVA_ROOTS = ("java", "javax", "com", "org")


class ScriptJob(Program):
    entries: tuple[Entry, ...] = ("run",)
    is_python = False

    def __init__(self, script: Script, environment: Environment) -> None:
        self._script = script
        self._environment = environment
        self._java = JavaClasses(script, environment)
        self._running: OrderProcessStep | None = None
        with self._java.watched():
            self._declared(self._create(None))  # so that a mistake shows at load

    def call(self, entry: Entry, step: Step) -> None:
        processing = Processing(self._script, self._environment, step)
        order = OrderProcessStep(processing, self._java, self.is_python)
        threw = True
        try:
            with self._java.watched():
                if order._bind(self._declared(self._create(JobEnvironment(processing)))):
                    self._running = order
                    self._process(order)
            threw = False
        finally:
            with uninterrupted():
                if self._environment.is_overdue():
                    self._call_cancel_hook()
                self._running = None
                try:
                    order._conclude(threw)
                except (TypeError, ValueError) as error:
                    raise ScriptError(f"{self._script.name}: {error}") from None

    def _call_cancel_hook(self) -> None:
        order, self._running = self._running, None
        try:
            if order:
                self._cancel(order)
        except ScriptError as error:
            self._environment.log("error", f"[cancel/kill] {error}")

    def _declared(self, members: Iterable[JobArgument | str]) -> list[Declared]:
        """Text names a group of arguments to include."""
        declared = []
        try:
            for member in members:
                if isinstance(member, JobArgument):
                    declared.append(Declared(member))
                elif member == "CREDENTIAL_STORE":
                    declared += map(Declared.of, CREDENTIAL_STORE)
                else:
                    raise ValueError(f"js7.IncludableArgument.{member} is not supported")
        except ValueError as error:
            raise ScriptError(f"{self._script.name}: {error}") from None
        return declared

    @abstractmethod
    def _create(self, environment: JobEnvironment | None) -> Iterable[JobArgument | str]:
        """Run the script afresh, make its JS7Job, and return the members of its declaredArguments."""

    @abstractmethod
    def _process(self, order: OrderProcessStep) -> None: ...

    @abstractmethod
    def _cancel(self, order: OrderProcessStep) -> None: ...
