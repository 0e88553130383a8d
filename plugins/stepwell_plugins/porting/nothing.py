"""The body that `calendar` puts inside a monitor."""

from stepwell.api.step import Step
from stepwell.protocol import Entry, Script
from stepwell.worker import Environment, Program


class Nothing(Program):
    entries: tuple[Entry, ...] = ("run",)

    def __init__(self, script: Script, environment: Environment) -> None:
        pass

    def call(self, entry: Entry, step: Step) -> None:
        pass
