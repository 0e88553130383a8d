"""A shell job: variables go in through `env`, and come back through $JS7_RETURN_VALUES."""

from collections.abc import Mapping

from stepwell.api.step import Step
from stepwell.protocol import Script
from stepwell.values import Json
from stepwell.worker import Environment
from stepwell_plugins.js7.conversion import text_of
from stepwell_plugins.js7.processing import Processing
from stepwell_plugins.shell import pairs
from stepwell_plugins.shell.program import ShellProgram


class ShellJob(ShellProgram):
    def __init__(self, script: Script, environment: Environment) -> None:
        super().__init__(script, environment)
        self._snapshot = script
        self._environment = environment

    def execute(self, step: Step, returned: str, variables: Mapping[str, str]) -> None:
        processing = Processing(self._snapshot, self._environment, step)
        job = processing.job
        file_variable = "SCHEDULER_RETURN_VALUES" if job.v1_compatible else "JS7_RETURN_VALUES"
        status = self._script.run({**_exported(processing, variables), file_variable: returned})
        failure = None
        is_listed = any(low <= status <= high for low, high in job.codes)
        if (status < 0 or is_listed == job.codes_fail) and not self._environment.setup.rehearsal:
            failure = str(self._script.failure(status))
        found: dict[str, Json] = {}
        try:
            found = {name: value for _, name, value in pairs.read(returned, step)} if status >= 0 else {}
        except (OSError, ValueError) as error:
            failure = failure or f"{self._name}: ${file_variable}: {error}"
        processing.conclude(found, status if status >= 0 else 128 - status, failure, threw=False, stderr="warning")


def _exported(processing: Processing, native: Mapping[str, str]) -> dict[str, str | None]:
    """Outside a workflow there is no `env`, so `args` take its place, beside what every shell script gets."""
    job, order, step = processing.job, processing.order, processing.step
    exported: dict[str, str | None] = dict(processing.environment.setup.secrets)
    if not processing.is_in_workflow:
        return {**native, **exported, **{name: text_of(value) for name, value in step.arguments.items()}}
    if job.v1_compatible:
        node, defaults = processing.defaults
        everything = {**defaults, **node, **order.prepared, **order.arguments, **order.returned()}
        exported |= {f"SCHEDULER_PARAM_{name.upper()}": text_of(value) for name, value in everything.items()}
    exported |= {name: expression.text(processing.scope) for name, expression in job.env.items()}
    return exported | processing.resources_env()
