"""Variables in square brackets, such as `[Job.Name]` and `[Metadata.Text:Dataset="Order",Path="/order/@id"]`."""

from datetime import datetime
from typing import TYPE_CHECKING

from stepwell.metadata.conversions import to_boolean, to_date, to_number
from stepwell.protocol import Synonym
from stepwell.variables.definitions import Scope
from stepwell.variables.evaluation import compiler
from stepwell.variables.syntax import UnsupportedVariable, VariableError

if TYPE_CHECKING:
    from stepwell.api.job import Job
    from stepwell.api.step import Step

__all__ = ["VariableError", "as_boolean", "as_date", "as_number", "as_string", "check", "expand"]


def expand(text: str, job: Job | None, step: Step) -> str:
    """Put each variable's value in its place. A value is never searched for further variables."""
    return compiler(step._element.synonyms).text(text)(Scope(job, step)) if "[" in text else text


def check(text: str, synonyms: tuple[Synonym, ...] = ()) -> None:
    """Raise the VariableError that `expand` would raise for any job. Reads no file."""
    compiler(synonyms).text(text)


def as_string(variable: str, job: Job, step: Step | None) -> str | None:
    """None if it is malformed, unknown or empty, or needs the step. A damaged file or a lacking group raises."""
    try:
        return compiler(job._step._element.synonyms).variable(variable)(Scope(job, step)) or None
    except UnsupportedVariable:
        raise
    except VariableError:
        return None


def as_number(variable: str, job: Job, step: Step | None) -> float | None:
    return to_number(as_string(variable, job, step))


def as_boolean(variable: str, job: Job, step: Step | None) -> bool | None:
    return to_boolean(as_string(variable, job, step))


def as_date(variable: str, job: Job, step: Step | None) -> datetime | None:
    return to_date(as_string(variable, job, step))
