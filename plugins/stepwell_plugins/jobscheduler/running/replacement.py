"""A native script that `replace:` puts in the place of a vendor's class."""

from stepwell.errors import ScriptError
from stepwell.protocol import Entry
from stepwell.worker import Environment
from stepwell.worker.program import load_program
from stepwell_plugins.jobscheduler.running.code import Code
from stepwell_plugins.jobscheduler.spec import Part

_ENTRIES: dict[str, Entry] = {
    "spooler_process": "run",
    "spooler_process_before": "before",
    "spooler_process_after": "after",
}


class Replacement(Code):
    """It finds the job's parameters in its arguments, and the order's in its variables."""

    def __init__(self, part: Part, environment: Environment) -> None:
        super().__init__(part, environment)
        self._program = load_program(part.script, environment)
        self.hooks = {hook for hook, entry in _ENTRIES.items() if entry in self._program.entries}
        if not self.hooks:
            raise ScriptError(f"{part.script.name}: it defines no run(job, step)")

    def call(self, hook: str, *arguments: bool) -> bool | None:
        step, order = self.session.step, self.session.order
        if order:
            order._store()
        if arguments == (False,):
            step.outcome.set_failed("the job failed")
        try:
            result = self._program.call(_ENTRIES[hook], step)
        finally:
            failure = step.outcome.message
            step.outcome.set_succeeded()  # what a failure leads to is for the node to say
            if order:
                order._load()
        if failure and not order:
            raise ScriptError(failure)
        if failure:
            step.logger.error(failure)
            return False
        if hook == "spooler_process":
            return None
        return result is None or bool(result)

    def interrupt(self) -> None:
        self._program.interrupt()
