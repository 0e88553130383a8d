"""Parameters as the vendor's own jobs read them."""

import re
from collections.abc import Callable
from datetime import datetime

from stepwell_plugins.java import dates
from stepwell_plugins.jobscheduler.spooler.session import Session
from stepwell_plugins.jobscheduler.spooler.variables import VariableSet

_REFERENCE = re.compile(r"\$\{([^}]+)\}|%([^%\s]+)%")
_DATE = re.compile(r"\[date:\s*([^\]]*)\]")
_SYNONYMS = {"file_spec": ("file_specification",), "create_dir": ("create_file", "create_files")}
_DEEPEST_REFERENCE = 20
_LONGEST_VALUE = 1 << 20
_YES, _NO = ("true", "yes", "y", "on", "1", "j", "ja", "all"), ("false", "no", "n", "off", "0", "nein", "none")


def expand(value: str, variables: VariableSet) -> str:
    """`${name}` and `%name%`. A name that is not known stays."""

    def known(found: re.Match[str]) -> str:
        other = variables.value(found[1] or found[2])
        return found[0] if other is None else other

    for _ in range(_DEEPEST_REFERENCE):
        if (expanded := _REFERENCE.sub(known, value)) == value:
            return value
        if len(value := expanded) > _LONGEST_VALUE:
            break
    raise ValueError(f"the parameter value '{value[:50]}' refers to itself")


def visible_parameters(session: Session) -> VariableSet:
    variables = VariableSet(session.catalog.variables)
    variables.merge(session.parameters)
    if session.order:
        variables._update(session.order._parameters_here())
    return variables


def with_dates(text: str, now: datetime) -> str:
    """`[date:yyyyMMdd]`, with the pattern as Java has it."""
    return _DATE.sub(lambda at: dates.formatted(now, at[1] or "yyyyMMddHHmmss", dates.SIMPLE_DATE_FORMAT), text)


class Parameters:
    def __init__(self, session: Session) -> None:
        self._variables = visible_parameters(session)

    def text(self, *names: str) -> str:
        """The first that is not empty. `file_spec` may be written `FileSpec`."""
        spellings = (each for name in names for each in (name, *_SYNONYMS.get(name, ())))
        found = (self._variables.value(name) or self._variables.value(name.replace("_", "")) for name in spellings)
        given = (expand(value, self._variables).strip() for value in found if value)
        return next(filter(None, given), "")

    def read[Value](self, name: str, convert: Callable[[str], Value], default: Value) -> Value:
        if not (given := self.text(name)):
            return default
        try:
            return convert(given)
        except (ValueError, re.error) as error:
            raise ValueError(f"parameter {name}='{given}': {error}") from None

    def flag(self, name: str, default: bool = False) -> bool:
        return self.read(name, _boolean, default)


def _boolean(text: str) -> bool:
    if text.lower() not in _YES + _NO:
        raise ValueError("expected true or false")
    return text.lower() in _YES
