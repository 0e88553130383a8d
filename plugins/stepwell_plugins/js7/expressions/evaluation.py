"""Evaluates a parsed expression. Within it numbers are decimal, and `missing` is None."""

import operator
import re
from collections.abc import Callable, Mapping
from datetime import datetime
from decimal import Context, Decimal, DecimalException, localcontext
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from msgspec import Struct

from stepwell import values
from stepwell.errors import ScriptError
from stepwell.protocol import MAX_VARIABLES_BYTES
from stepwell.reading.patterns import Bounded
from stepwell.values import Json
from stepwell_plugins.java import dates, regexes

type Tree = list[Any]

_DECIMAL128 = Context(prec=34, Emax=300, Emin=-300)  # JS7's digits, within the range of JSON's numbers
_NUMBER = re.compile(r"[+-]?([0-9]++\.?[0-9]*+|\.[0-9]+)([eE][+-]?[0-9]+)?")
_KINDS = {str: "text", Decimal: "a number", bool: "a Boolean", list: "a list", dict: "an object"}


class Unknown(LookupError):
    """A scope has nothing under that name."""


class Scope:
    """What an expression can see. As it stands, that is the environment alone."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.environment = environment

    def variable(self, name: str, label: str | None, job: str | None) -> Json:
        raise Unknown(f"there is no variable '{name}' here")

    def argument(self, name: str) -> Json:
        raise Unknown(f"there is no order argument '{name}' here")

    def symbol(self, name: str) -> Json:
        raise Unknown(f"{name} is not known here")

    def resource(self, name: str) -> Mapping[str, Json]:
        raise Unknown(f"the job resource '{name}' is not known here")

    def now(self) -> datetime:
        raise Unknown("the time is not known here")

    def to_file(self, content: str, name: str) -> str:
        raise Unknown("toFile works only in a job")


class Expression(Struct, array_like=True, frozen=True):
    tree: Tree
    place: str

    def value(self, scope: Scope) -> Json:
        return _as_json(self._evaluate(scope))

    def text(self, scope: Scope) -> str | None:
        result = self._evaluate(scope)
        return None if result is None else _text(result)

    def holds(self, scope: Scope) -> bool:
        if not isinstance(result := self._evaluate(scope), bool):
            raise ScriptError(f"{self.place}: the predicate gives {_described(result)}, not true or false")
        return result

    def _evaluate(self, scope: Scope) -> Any:
        try:
            with localcontext(_DECIMAL128):
                return _evaluate(self.tree, scope)
        except (Unknown, ValueError) as error:
            raise ScriptError(f"{self.place}: {error}") from None


@lru_cache(maxsize=256)
def regex(java: str) -> Bounded:
    """Raise ValueError."""
    return Bounded(regexes.compiled(java, re.ASCII))


class _IsMissing(Exception):
    """An operation on `missing` gives `missing`."""


def _evaluate(tree: Tree | None, scope: Scope) -> Any:
    if tree is None:
        return None
    operation, *operands = tree
    try:
        if operation in _STRICT:
            return _STRICT[operation](*(_evaluate(each, scope) for each in operands if each is not None))
        return _scoped(tree, scope, lambda operand: _evaluate(operand, scope))
    except _IsMissing:
        return None
    except DecimalException as error:
        raise ValueError("division by zero" if isinstance(error, ZeroDivisionError) else "no such number") from None


def _scoped(tree: Tree, scope: Scope, of: Callable[[Tree | None], Any]) -> Any:
    """The operations that look something up, or leave an operand out."""
    match tree:
        case ["constant", value]:
            return value
        case ["number", digits]:
            return _to_number(digits)
        case ["choice", condition, first, second]:
            return of(first if _as(bool, of(condition)) else second)
        case ["both", first, second]:
            return _as(bool, of(first)) and _as(bool, of(second))
        case ["either", first, second]:
            return _as(bool, of(first)) or _as(bool, of(second))
        case ["fallback", first, second]:
            try:
                return of(second) if (value := of(first)) is None else value
            except Unknown, ValueError, ScriptError:
                return of(second)
        case ["variable" | "argument", key, default, *where]:
            name, place = _as(str, of(key)), [of(each) for each in where]
            try:
                return _from_json(scope.variable(name, *place) if where else scope.argument(name))
            except Unknown:
                if default is None:
                    raise
                return _text(of(default))
        case ["env", key, default]:
            if (name := _as(str, of(key))) not in scope.environment and default is None:
                raise Unknown(f"the environment variable {name} is not set; set it under `env:` in stepwell.yaml")
            return scope.environment[name] if name in scope.environment else of(default)
        case ["symbol", name]:
            return _from_json(scope.symbol(name))
        case ["jobResourceVariables", resource]:
            return _from_json(dict(scope.resource(_as(str, of(resource)))))
        case ["jobResourceVariable", resource, name]:
            return _from_json(_field(scope.resource(_as(str, of(resource))), of(name)))
        case ["now", form, zone]:
            return dates.formatted(_in_zone(scope.now(), of(zone)), _as(str, of(form)))
        case ["toFile", content, name]:
            return scope.to_file(_text(of(content)), _text(of(name)))
    raise AssertionError(tree)


def _as(kind: type, value: Any) -> Any:
    if value is None:
        raise _IsMissing
    if type(value) is not kind:
        advice = "; toNumber() converts text" if (kind, type(value)) == (Decimal, str) else ""
        raise ValueError(f"expected {_KINDS[kind]}, not {_described(value)}{advice}")
    return value


def _described(value: Any) -> str:
    return "missing" if value is None else f"{_KINDS[type(value)]} ({_literal(value)[:100]})"


def _text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else _literal(value)


def _literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(name)}:{_literal(item)}" for name, item in value.items()) + "}"
    if isinstance(value, str):
        return values.encode(value).decode() if re.search(r"['\x00-\x1f]|^$", value) else f"'{value}'"
    return "missing" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _mapped(value: Any, convert: Callable[[Any], Any]) -> Any:
    if isinstance(value, list):
        return [_mapped(item, convert) for item in value]
    if isinstance(value, dict):
        return {name: _mapped(item, convert) for name, item in value.items()}
    return convert(value)


def _from_json(value: Json) -> Any:
    return _mapped(value, lambda each: Decimal(str(each)) if type(each) in (int, float) else each)


def _as_json(value: Any) -> Json:
    return _mapped(value, lambda n: n if type(n) is not Decimal else int(n) if n == int(n) else float(n))


def _same(first: Any, second: Any) -> bool:
    """Python alone would take true for 1."""
    return bool(_mapped(first, lambda each: (type(each), each)) == _mapped(second, lambda each: (type(each), each)))


def _compared(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    def apply(first: Any, second: Any) -> bool:
        kind = str if Decimal not in (type(first), type(second)) else Decimal
        return compare(_as(kind, first), _as(kind, second))

    return apply


def _numeric(operation: Callable[..., Decimal]) -> Callable[..., Decimal]:
    return lambda *numbers: operation(*(_as(Decimal, each) for each in numbers))


def _whole(value: Any, most: int) -> int:
    if not (0 <= _as(Decimal, value) <= most and value == int(value)):
        raise ValueError(f"the index {value} is not between 0 and {most}")
    return int(value)


def _field(members: Mapping[str, Any], name: Any) -> Any:
    if _as(str, name) not in members:
        raise Unknown(f"there is no '{name}' among: {', '.join(members)}")
    return members[name]


def _to_number(value: Any) -> Decimal:
    if isinstance(value, str) and not _NUMBER.fullmatch(value):
        raise ValueError(f"{_described(value)} is not a number")
    return _DECIMAL128.create_decimal(value if isinstance(value, str | bool) else _as(Decimal, value))


def _to_boolean(value: Any) -> bool:
    known: dict[object, bool] = {"true": True, "false": False, 1: True, 0: False}
    return known[value] if isinstance(value, str | Decimal) and value in known else bool(_as(bool, value))


def _substring(text: Any, start: Any, *end: Any) -> str:
    stop = _whole(end[0], len(_as(str, text))) if end else len(_as(str, text))
    return str(text[_whole(start, stop) : stop])


def _replace_all(text: Any, pattern: Any, new: Any) -> str:
    room = MAX_VARIABLES_BYTES

    def replaced(found: re.Match[str]) -> str:
        nonlocal room
        if (room := room - len(piece := regexes.replacement(_as(str, new), found))) < 0:
            raise ValueError(regexes.TOO_LONG)
        return piece

    return regex(_as(str, pattern)).sub(replaced, _as(str, text))


def _match(text: Any, pattern: Any, new: Any) -> str:
    if not (found := regex(_as(str, pattern)).fullmatch(_as(str, text))):
        raise ValueError(f"{_described(text)} does not match {pattern!r}")
    return regexes.replacement(_as(str, new), found)


def _in_zone(time: datetime, zone: Any) -> datetime:
    try:
        return time.astimezone(ZoneInfo(_as(str, zone))) if zone else time
    except LookupError, OSError:
        raise ValueError(f"there is no time zone '{zone}'") from None


def _error(message: Any) -> None:
    raise ValueError(_text(message))


_STRICT: dict[str, Callable[..., Any]] = {
    "list": lambda *items: list(items),
    "object": lambda *members: dict(members),
    "interpolated": lambda *pieces: "".join(map(_text, pieces)),
    "field": lambda members, name: _field(_as(dict, members), name),
    "item": lambda items, index: _as(list, items)[_whole(index, len(items) - 1)],
    "invert": lambda value: not _as(bool, value),
    "negate": _numeric(operator.neg),
    "add": _numeric(operator.add),
    "subtract": _numeric(operator.sub),
    "multiply": _numeric(operator.mul),
    "divide": _numeric(operator.truediv),
    "min": _numeric(min),
    "max": _numeric(max),
    "concatenate": lambda a, b: a + b if type(a) is type(b) is list else _text(a) + _text(b),
    "equal": _same,
    "unequal": lambda a, b: not _same(a, b),
    "less": _compared(operator.lt),
    "at_most": _compared(operator.le),
    "greater": _compared(operator.gt),
    "at_least": _compared(operator.ge),
    "within": lambda value, items: any(_same(value, item) for item in _as(list, items)),
    "matches": lambda text, pattern: bool(regex(_text(pattern)).fullmatch(_text(text))),
    "toNumber": _to_number,
    "toBoolean": _to_boolean,
    "stripMargin": lambda text: re.sub(r"(?m)^[ \t]*\|", "", _as(str, text)),
    "mkString": lambda value: "".join(map(_text, value)) if isinstance(value, list) else _text(value),
    "impure": lambda value: value,
    "substring": _substring,
    "replaceAll": _replace_all,
    "match": _match,
    "scheduledOrEmpty": lambda *_: "",  # no order here has a planned start
    "error": _error,
}
