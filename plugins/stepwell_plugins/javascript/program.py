from stepwell.api.step import Step
from stepwell.protocol import Entry, Script
from stepwell.worker import Environment, Program
from stepwell.worker.program import ENTRIES, arguments_of
from stepwell_plugins.javascript.context import Context

_CALLS = {entry: f"(...given) => __stepwell.verdictOn({entry}(...given), '{entry}')" for entry in ENTRIES}


class JavaScriptProgram(Program):
    def __init__(self, script: Script, environment: Environment) -> None:
        self.context = Context(environment, script.name)
        for source in script.sources:
            self.context.load(source)
        self.entries = {entry for entry in ENTRIES if self.context.evaluate(f"typeof {entry}") == "function"}

    def call(self, entry: Entry, step: Step) -> object:
        try:
            return self.context.enter(entry, _CALLS[entry], *arguments_of(entry, step))
        finally:
            self.context.bridge.release()
