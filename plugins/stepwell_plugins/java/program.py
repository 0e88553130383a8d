from stepwell import values
from stepwell.api.step import Step
from stepwell.errors import ScriptError
from stepwell.protocol import Entry, Script
from stepwell.worker import Environment, Program
from stepwell.worker.alarm import uninterrupted
from stepwell.worker.program import ENTRIES
from stepwell_plugins.java.advice import advice_for
from stepwell_plugins.java.jvm import Jvm

_FAILED, _NO = -1, 0
_SERIAL = 1 << len(ENTRIES)


class JavaProgram(Program):
    def __init__(self, script: Script, environment: Environment) -> None:
        self._script = script
        self._environment = environment
        options = script.options
        self._jvm = Jvm.get(environment, options["home"], options["api"])
        self._host = self._jvm.host
        with uninterrupted():  # the alarm's exception must not be raised inside a call from Java
            self._number = self._checked(self._host.load(values.encode(options).decode()))
        traits = self._host.traits(self._number)
        self.entries = {entry for position, entry in enumerate(ENTRIES) if traits & 1 << position}
        self.serial = bool(traits & _SERIAL)
        self.home = f"Java {self._number}"  # it has a class loader of its own, so it shares nothing with the others

    def call(self, entry: Entry, step: Step) -> bool:
        bridge, self._jvm.script = self._jvm.bridge, self._script
        try:
            result = self._host.call(
                self._number,
                ENTRIES.index(entry),
                bridge.handle_for(step.job),
                bridge.handle_for(step),
                not step.outcome.is_failed(),
                self._jvm.seconds_left,
            )
        finally:
            self._jvm.release()
        return self._checked(result) != _NO

    def interrupt(self) -> None:
        """Python's signal handlers do not run while Java does, so `Host` keeps the time itself."""

    def close(self) -> None:
        self._host.close(self._number)

    def _checked(self, result: int) -> int:
        if result != _FAILED:
            return result
        place, causes, trace = values.decode(self._host.failure())
        self._environment.log("debug", trace)
        if any(cause.startswith("java.lang.OutOfMemoryError") for cause in causes):
            causes = [self._environment.out_of_memory()]
        advice = next(filter(None, (advice_for(each, self._environment.workspace.refusals) for each in causes)), None)
        raise ScriptError(f"{place or self._script.name}: {causes[0]}" + (f"; {advice}" if advice else ""))
