"""The API as data, read from the Python classes. Bindings and reference pages are made from it."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Iterator
from functools import cache
from types import NoneType
from typing import Any, Literal, NamedTuple, TypeAliasType, get_args, get_origin, get_type_hints

from stepwell.api.connection import Connection
from stepwell.api.job import Job
from stepwell.api.logger import Logger
from stepwell.api.occurrence import Occurrence
from stepwell.api.outcome import Outcome
from stepwell.api.step import Step
from stepwell.metadata.dataset import Dataset, PrefixMap, XmlNode

CLASSES: tuple[type, ...] = (Job, Step, Logger, Outcome, Connection, Occurrence, Dataset, PrefixMap, XmlNode)


class Shape(NamedTuple):
    """A type that can cross to another language."""

    base: Any  # str, int, float, bool, datetime, NoneType, Any, list, dict, or one of CLASSES
    item: Shape | None = None  # of a list or a dict
    nullable: bool = False


class Parameter(NamedTuple):
    name: str
    shape: Shape
    optional: bool
    default: Any


class Member(NamedTuple):
    owner: type
    python_name: str
    kind: Literal["getter", "setter", "method"]
    function: Callable[..., Any]
    parameters: tuple[Parameter, ...]
    result: Shape
    doc: str

    @property
    def name(self) -> str:
        """In JavaScript and Java: `name` is `getName`, `send_to_null` is `sendToNull`."""
        prefix = {"getter": "get_", "setter": "set_", "method": ""}[self.kind]
        return camel_case(prefix + self.python_name)


def camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


@cache
def members() -> tuple[Member, ...]:
    """A member's position here is its number on the bridge."""
    return tuple(member for owner in CLASSES for member in _members_of(owner))


def _members_of(owner: type) -> Iterator[Member]:
    attributes = {name: value for base in reversed(owner.__mro__[:-1]) for name, value in vars(base).items()}
    for name, attribute in attributes.items():
        if name.startswith("_") or not (isinstance(attribute, property) or inspect.isfunction(attribute)):
            continue
        doc = inspect.getdoc(attribute) or ""
        if isinstance(attribute, property):
            assert attribute.fget
            yield _describe(owner, name, "getter", attribute.fget, doc)
            if attribute.fset:
                yield _describe(owner, name, "setter", attribute.fset, doc)
        else:
            yield _describe(owner, name, "method", attribute, doc)


def _describe(
    owner: type, name: str, kind: Literal["getter", "setter", "method"], function: Callable[..., Any], doc: str
) -> Member:
    # The classes name each other, and import each other only for the type checker.
    hints = get_type_hints(function, localns={each.__name__: each for each in CLASSES}, format=Format.FORWARDREF)
    _, *declared = inspect.signature(function, annotation_format=Format.FORWARDREF).parameters.values()
    parameters = tuple(
        Parameter(each.name, _shape(hints[each.name]), each.default is not each.empty, each.default)
        for each in declared
    )
    return Member(owner, name, kind, function, parameters, _shape(hints["return"]), doc)


def _shape(hint: Any) -> Shape:
    if isinstance(hint, TypeAliasType):
        return _shape(hint.__value__)
    origin, arguments = get_origin(hint), get_args(hint)
    if NoneType in arguments:
        (present,) = (each for each in arguments if each is not NoneType)
        return _shape(present)._replace(nullable=True)
    return Shape(origin, _shape(arguments[-1])) if origin else Shape(hint)
