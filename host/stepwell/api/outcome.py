from typing import TYPE_CHECKING

from stepwell.values import Json

if TYPE_CHECKING:
    from stepwell.api.step import Step


class Outcome:
    """How the step has gone so far."""

    __slots__ = ("_return_code", "_step")

    def __init__(self, step: Step) -> None:
        self._step = step
        self._return_code: int | None = None

    def put_variable(self, name: str, value: Json) -> None:
        """Set a variable of the step's job."""
        if self._step.job is None:
            raise ValueError("a timer's step has no job to take the variable")
        self._step.job.set(name, value)

    @property
    def return_code(self) -> int | None:
        """A shell script's exit status, or what a script has set. It does not decide the outcome."""
        return self._return_code

    @return_code.setter
    def return_code(self, code: int | None) -> None:
        self._return_code = code

    @property
    def message(self) -> str | None:
        """Why the step has failed, if it has."""
        job = self._step.job
        return self._step._error if job is None else job._error

    def is_failed(self) -> bool:
        """Whether the step has failed."""
        return self.message is not None

    def set_failed(self, message: str | None = None) -> None:
        """Fail the step as an exception would, voiding all its sends. The first failure's message stands."""
        step = self._step
        step._aborted = True
        if self.is_failed():
            return
        if step.job is None:
            step._error = step._message(message)
        else:
            step.job.fail(message or "")

    def set_succeeded(self) -> None:
        """Take a failure back, in a monitor's `after`. The failed script's sends stay void."""
        if self.is_failed():
            self._step._forget_failure()
