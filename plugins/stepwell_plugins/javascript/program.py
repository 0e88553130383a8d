from stepwell.api.step import Step
from stepwell.errors import ScriptError
from stepwell.protocol import Entry, Script
from stepwell.worker import Environment, Program
from stepwell.worker.program import ENTRIES
from stepwell_plugins.javascript.context import Context


class JavaScriptProgram(Program):
    def __init__(self, script: Script, environment: Environment) -> None:
        self._name = script.name
        self.context = Context(environment, script.name)
        for source in script.sources:
            self.context.load(source)
        self.entries = {entry for entry in ENTRIES if self.context.evaluate(f"typeof {entry}") == "function"}

    def call(self, entry: Entry, step: Step) -> object:
        bridge = self.context.bridge
        ok = "undefined" if entry != "after" else "false" if step.outcome.is_failed() else "true"
        try:
            handles = f"{bridge.handle_for(step.job)},{bridge.handle_for(step)}"
            result = self.context.call(f"__stepwell.enter({entry},{handles},{ok})")
            if result == "pending" and (result := self.context.evaluate("__stepwell.settled()")) == "pending":
                raise ScriptError(f"{self._name}: {entry} awaits something that never happens")
        finally:
            bridge.release()
        return result
