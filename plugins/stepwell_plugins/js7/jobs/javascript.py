"""A JavaScript job: `class JS7Job extends js7.Job`."""

from functools import cache
from importlib.resources import files
from types import SimpleNamespace

from stepwell.errors import ScriptError
from stepwell_plugins.java.packages import JavaPackage
from stepwell_plugins.javascript.context import Context
from stepwell_plugins.js7.jobs.script import JAVA_ROOTS, ScriptJob
from stepwell_plugins.js7.jobs.script_arguments import JobArgument
from stepwell_plugins.js7.jobs.script_step import JobEnvironment, OrderProcessStep


class JavaScriptJob(ScriptJob):
    def _create(self, environment: JobEnvironment | None) -> list[JobArgument | str]:
        context = self._context = Context(self._environment, self._script.name)
        members: list[JobArgument | str] = []
        host = SimpleNamespace(
            environment=environment,
            declare=lambda *fields: members.append(JobArgument(*fields)),
            include=members.append,
            java_type=self._java.type,
            packages={root: JavaPackage(self._java, root) for root in JAVA_ROOTS},
        )
        context.evaluate(f"{_binding()}({context.expression_for(host)})")
        for source in self._script.sources:
            context.load(source)
        if not context.evaluate("typeof JS7Job === 'function' && JS7Job.prototype instanceof js7.Job"):
            raise ScriptError(f"{self._script.name}: it defines no `class JS7Job extends js7.Job`")
        context.evaluate("__js7.create(JS7Job)")
        return members

    def _process(self, order: OrderProcessStep) -> None:
        context = self._context
        call = f"__stepwell.enter(() => __js7.process({context.expression_for(order)}))"
        if context.evaluate(call) == "pending" and context.evaluate("__stepwell.settled()") == "pending":
            raise ScriptError(f"{self._script.name}: processOrder awaits something that never happens")

    def _cancel(self, order: OrderProcessStep) -> None:
        """Once processOrder has been interrupted: the engine cannot run two calls at a time."""
        self._context.evaluate("__js7.cancel()")


@cache
def _binding() -> str:
    return files(__package__).joinpath("binding.js").read_text()
