import posixpath

from stepwell.errors import ScriptError
from stepwell.worker import Environment
from stepwell_plugins.jobscheduler.running.code import Code
from stepwell_plugins.jobscheduler.spec import Joined, Part
from stepwell_plugins.jobscheduler.spooler.objects import Spooler, Task
from stepwell_plugins.jobscheduler.spooler.variables import VariableSet
from stepwell_plugins.shell import pairs
from stepwell_plugins.shell.process import ShellScript

_STATE_TEXT_LENGTH = 100
_TASK_START = {"YEAR": "%Y", "MONTH": "%m", "DAY": "%d", "HOUR": "%H", "MINUTE": "%M", "SECOND": "%S"}


class ShellCode(Code):
    def __init__(self, part: Part, environment: Environment) -> None:
        super().__init__(part, environment)
        pieces = part.script.sources
        self._script = ShellScript(pieces[0]._replace(text=Joined(pieces).text), environment)

    def spooler_process(self) -> bool:
        session, step = self.session, self.session.step
        step.write_text(returned := step.create_path_with_name("return_values"), "")
        status = self._script.run({**self._variables(), "SCHEDULER_RETURN_VALUES": returned})
        step.outcome.return_code = status
        session.exit_code = 0 if -status in session.job.ignored_signals else status
        session.output = stdout, stderr = self._script.stdout, self._script.stderr
        if session.order and stdout:
            session.order.state_text = stdout.partition("\n")[0][:_STATE_TEXT_LENGTH]
        try:
            values = {name: value for _, name, value in pairs.read(returned, step)}
        except (OSError, ValueError) as error:
            if not session.exit_code:
                raise ScriptError(f"{self.part.script.name}: SCHEDULER-449 $SCHEDULER_RETURN_VALUES: {error}") from None
        else:
            (session.order.params if session.order else session.parameters)._update(values)
        if session.exit_code:
            raise ScriptError(f"{self._script.failure(status)} (SCHEDULER-{280 if status > 0 else 279})")
        if stderr and session.job.stderr_fails:
            session.exit_code = 1
            raise ScriptError(f"{self.part.script.name}: it wrote to stderr: {stderr.splitlines()[-1]}")
        return True

    def _variables(self) -> dict[str, str]:
        session, mapped = self.session, self.environment.workspace.mapped
        parameters = VariableSet(session.global_variables()._as_dict())
        prefix = parameters.value("scheduler.variable_name_prefix") or "SCHEDULER_PARAM_"
        prefix = "" if prefix == "*NONE" else prefix
        parameters.merge(session.parameters)
        if order := session.order:
            parameters._update(order._parameters_here())
        return {
            **{name: mapped(value) for name, value in session.job.environment.items()},
            **{prefix + name.upper(): mapped(value) for name, value in parameters._as_dict().items()},
            **{f"SCHEDULER_{name}": str(value) for name, value in self._facts().items()},
        }

    def _facts(self) -> dict[str, object]:
        spooler, task, now = Spooler(self.session), Task(self.session), self.session.now
        facts: dict[str, object] = {
            "ID": spooler.id,
            "HOST": spooler.hostname,
            "TCP_PORT": spooler.tcp_port,
            "UDP_PORT": spooler.udp_port,
            "JOB_NAME": posixpath.basename(task.job.name),
            "TASK_ID": task.id,
            "TASK_TRIGGER_FILES": task.trigger_files,
            "CONFIGURATION_DIRECTORY": spooler.configuration_directory,
            "JOB_CONFIGURATION_DIRECTORY": task.job.configuration_directory,
            "TASKSTART_DATE": f"{now:%Y-%m-%d %H:%M:%S}",
            "TASKSTART_DATE_ISO": now.isoformat(timespec="seconds"),
            **{f"TASKSTART_{name}": now.strftime(pattern) for name, pattern in _TASK_START.items()},
        }
        if (order := task.order) and (chain := order.job_chain):
            facts |= {
                "JOB_CHAIN": chain.name,
                "JOB_CHAIN_CONFIGURATION_DIRECTORY": posixpath.dirname(spooler.configuration_directory + chain.path),
                "ORDER_ID": order.id,
                "ORDER_STATE": order.state,
                "ORDER_HISTORY_ID": order.history_id,
            }
        return facts
