import os
import re
from collections.abc import Mapping

from stepwell import values
from stepwell.api.step import Step
from stepwell.errors import ScriptError
from stepwell.protocol import Entry, Script
from stepwell.worker import Environment, Program
from stepwell_plugins.shell import pairs
from stepwell_plugins.shell.process import ShellScript


class ShellProgram(Program):
    entries: tuple[Entry, ...] = ("run",)

    def __init__(self, script: Script, environment: Environment) -> None:
        self._name = script.name
        self._script = ShellScript(script.sources[-1], environment)
        self._secrets = environment.setup.secrets

    def call(self, entry: Entry, step: Step) -> None:
        job = step.job
        assert job
        returned = step.create_path_with_name("variables")
        outputs = step.create_path_with_name("send", create_folder=True)
        step.write_text(returned, "")
        for route in {"success", *step.routes}:
            if "/" not in route:
                os.makedirs(os.path.join(outputs, route), exist_ok=True)
        self.execute(
            step,
            returned,
            {
                **_exported("STEPWELL_VAR_", job.variables),
                **_exported("STEPWELL_ARG_", step.arguments),
                **_exported("STEPWELL_SECRET_", self._secrets),
                "STEPWELL_JOB_ID": str(job.id),
                "STEPWELL_JOB_NAME": job.name,
                "STEPWELL_JOB_PATH": job.path,
                "STEPWELL_KEY": step.key,
                "STEPWELL_SET": returned,
                "STEPWELL_SEND": outputs,
            },
        )
        if step.outcome.is_failed():
            return
        try:
            for route in sorted(os.listdir(outputs)):
                for name in sorted(os.listdir(folder := os.path.join(outputs, route))):
                    job.send(route, os.path.join(folder, name))
        except (OSError, ValueError) as error:
            raise ScriptError(f"{self._name}: $STEPWELL_SEND takes files in a folder per route: {error}") from None

    def execute(self, step: Step, returned: str, variables: Mapping[str, str]) -> None:
        """Run the script, and take the variables that it has written to the file `returned`."""
        status = step.outcome.return_code = self._script.run(variables)
        try:
            for _, name, value in pairs.read(returned, step):
                step.outcome.put_variable(name, value)
        except (OSError, ValueError) as error:
            if not status:
                raise ScriptError(f"{self._name}: $STEPWELL_SET: {error}") from None
        if status:
            raise self._script.failure(status)


def _exported(prefix: str, variables: Mapping[str, object]) -> dict[str, str]:
    return {prefix + re.sub(r"\W", "_", name, flags=re.ASCII): values.as_text(each) for name, each in variables.items()}
