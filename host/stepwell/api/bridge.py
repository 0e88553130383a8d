"""Lets another language call the API: objects travel as numbered handles, everything else as JSON."""

import math
import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from stepwell import values
from stepwell.api.description import CLASSES, Member, Parameter, Shape, members

type Converter = Callable[[Any], Any]

_NUMBER = re.compile(r" *[-+]?\d+(\.\d*)? *")


class Bridge:
    def __init__(self) -> None:
        self._objects: dict[int, object] = {}
        self._handles: dict[int, int] = {}
        self._last_handle = 0
        self._calls: dict[int, Callable[[list[Any]], Any]] = {}

    def handle_for(self, target: object) -> int:
        """0 stands for no object."""
        if target is None:
            return 0
        if (handle := self._handles.get(id(target))) is None:
            handle = self._handles[id(target)] = self._last_handle = self._last_handle + 1
            self._objects[handle] = target
        return handle

    def release(self) -> None:
        """Handles are never reused, so one that a script keeps cannot come to mean another job."""
        self._objects.clear()
        self._handles.clear()

    def call(self, member: int, arguments: list[Any]) -> Any:
        """Call a member by its number. The first argument is the object's handle."""
        if member not in self._calls:
            self._calls[member] = self._prepare(members()[member])
        return self._calls[member](arguments)

    def target(self, handle: int) -> Any:
        if handle not in self._objects:
            raise ValueError("this object belongs to a step that has ended")
        return self._objects[handle]

    def _prepare(self, member: Member) -> Callable[[list[Any]], Any]:
        function, export = member.function, self._exporter(member.result)
        importers = [self.target, *(self._parameter_importer(member, each) for each in member.parameters)]
        shapes = (each.shape for each in member.parameters)
        as_it_is = [None, *(shape.base if shape.base in (str, int, bool, dict) else None for shape in shapes)]
        counts = range(1 + sum(not each.optional for each in member.parameters), len(importers) + 1)

        def call(arguments: list[Any]) -> Any:
            if len(arguments) not in counts:
                wanted = ", ".join(each.name + "?" * each.optional for each in member.parameters)
                raise TypeError(f"{member.name}({wanted}) was called with {len(arguments) - 1} arguments")
            for position, value in enumerate(arguments):
                if type(value) is not as_it_is[position] and importers[position] is not _unchanged:
                    arguments[position] = importers[position](value)
            return function(*arguments) if export is _unchanged else export(function(*arguments))

        return call

    def _parameter_importer(self, member: Member, parameter: Parameter) -> Converter:
        if parameter.shape.base is Any:
            return _unchanged
        convert = self._importer(parameter.shape)

        def checked(value: Any) -> Any:
            if value is None and parameter.optional:
                return parameter.default
            try:
                return convert(value)
            except TypeError as wanted:
                given = values.as_text(value)[:100]
                raise TypeError(f"{member.name}: {parameter.name} must be {wanted}, not {given}") from None

        return checked

    def _importer(self, shape: Shape) -> Converter:
        base = shape.base
        if base is Any:
            return _unchanged
        item = self._importer(shape.item) if shape.item else _unchanged
        accepted, wanted = _ACCEPTED.get(base, ((int,), f"a {base.__name__}"))

        def convert(value: Any) -> Any:
            if value is None and shape.nullable:
                return None
            if base in (int, float) and type(value) is str and _NUMBER.fullmatch(value):
                value = values.plain(float(value))
            if type(value) not in accepted:
                raise TypeError(wanted)
            if base is str and type(value) is not str:
                return values.as_text(value)
            if base is datetime:
                return datetime.fromisoformat(value.partition("[")[0])  # Java adds the zone's name
            if base is list:
                return [item(each) for each in value]
            return self.target(value) if base in CLASSES else value

        return convert

    def _exporter(self, shape: Shape) -> Converter:
        if shape.base in CLASSES:
            return self.handle_for
        if shape.base is float:
            return _with_infinities
        if shape.base is datetime:
            return lambda moment: moment and moment.isoformat()
        if shape.base is list and shape.item and (item := self._exporter(shape.item)) is not _unchanged:
            return lambda items: [item(each) for each in items]
        return _unchanged


def _with_infinities(number: float | None) -> float | str | None:
    """JSON lacks them, so they cross as the text that both Java and JavaScript read."""
    if number is None or math.isfinite(number):
        return number
    return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"


def _unchanged(value: Any) -> Any:
    return value


_ACCEPTED: dict[type, tuple[tuple[type, ...], str]] = {
    str: ((str, int, float), "text"),
    int: ((int, float), "a number"),
    float: ((int, float), "a number"),
    datetime: ((str,), "a date"),
    bool: ((bool,), "true or false"),
    list: ((list,), "a list"),
    dict: ((dict,), "a map"),
}
