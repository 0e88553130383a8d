from abc import ABC, abstractmethod
from collections.abc import Collection
from pkgutil import resolve_name

from stepwell.api.step import Step
from stepwell.protocol import Entry, Script
from stepwell.worker.environment import Environment

ENTRIES: tuple[Entry, ...] = ("run", "before", "after", "tick")


class StepTimeout(BaseException):
    """Not an Exception, so that a script's `except Exception` lets it through."""


class Program(ABC):
    """A loaded script."""

    entries: Collection[Entry] = ()
    serial = False  # its globals persist by contract, so one worker runs all its steps
    home = ""  # names that worker; serial scripts with different homes need not wait for each other

    @abstractmethod
    def call(self, entry: Entry, step: Step) -> object:
        """Run an entry point and return its result. Raise ScriptError with the user's file and line."""

    def interrupt(self) -> None:
        """Called in a signal handler, again and again, once the step's time is up. The host kills what goes on."""
        raise StepTimeout

    def close(self) -> None:  # noqa: B027
        """The worker is about to end in good order."""


def load_program(script: Script, environment: Environment) -> Program:
    program: Program = resolve_name(script.loader)(script, environment)
    return program


def arguments_of(entry: Entry, step: Step) -> tuple[object, ...]:
    """What each entry point is called with, in every language."""
    if entry == "tick":
        return (step,)
    return (step.job, step, not step.outcome.is_failed()) if entry == "after" else (step.job, step)
