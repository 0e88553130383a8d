from collections.abc import Callable, Mapping
from datetime import datetime
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

from stepwell.variables.syntax import VariableError

if TYPE_CHECKING:
    from stepwell.api.job import Job
    from stepwell.api.step import Step

type Arguments = Mapping[str, str]


class Kind(Enum):
    """A variable's data type, which decides how it can be formatted."""

    TEXT = auto()
    LIST = auto()
    BOOLEAN = auto()
    INTEGER = auto()
    RATIONAL = auto()
    DATE = auto()


class Scope:
    """What a variable is evaluated for. Asking for a part that is missing is an error."""

    def __init__(self, job: Job | None, step: Step | None) -> None:
        self._job = job
        self._step = step

    @property
    def job(self) -> Job:
        if self._job is None:
            raise VariableError("there is no job here")
        return self._job

    @property
    def step(self) -> Step:
        if self._step is None:
            raise VariableError("it needs the step")
        return self._step

    @property
    def now(self) -> datetime:
        return (self._step or self.job._step).now


class Definition(NamedTuple):
    kind: Kind
    read: Callable[[Scope, Arguments], object]  # None stands for no value
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
