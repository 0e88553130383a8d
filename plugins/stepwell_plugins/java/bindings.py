"""Writes the Java classes of the API from the description of the Python ones."""

import inspect
from collections.abc import Iterator
from datetime import datetime
from types import NoneType
from typing import Any

from stepwell.api.description import CLASSES, Member, Parameter, Shape, camel_case, members
from stepwell.api.logger import Logger

_BOXED = {str: "String", int: "Long", float: "Double", bool: "Boolean", Any: "Object", datetime: "OffsetDateTime"}
_PRIMITIVE = {int: "long", float: "double", bool: "boolean", NoneType: "void"}
_CLASS = """package stepwell;

import java.time.OffsetDateTime;
import java.util.List;
import java.util.Map;
import stepwell.host.Bridge;
import stepwell.host.Remote;

/** {doc} */
@SuppressWarnings("unchecked")
public final class {name} extends Remote {{
    /** For the host's use. */
    public {name}(long handle) {{
        super(handle);
    }}
{methods}}}
"""
_METHOD = """
    /** {doc} */
    public {result} {name}({parameters}) {{
        {body};
    }}
"""


def sources() -> dict[str, str]:
    return {
        f"stepwell/{owner.__name__}.java": _CLASS.format(
            name=owner.__name__,
            doc=inspect.getdoc(owner),
            methods="".join(
                method
                for number, each in enumerate(members())
                if each.owner is owner
                for method in _overloads(number, each)
            ),
        )
        for owner in CLASSES
    }


def _overloads(number: int, member: Member) -> Iterator[str]:
    fewest = sum(not each.optional for each in member.parameters)
    for count in range(fewest, len(member.parameters) + 1):
        given = member.parameters[:count]
        passed = (_passed(member, each) for each in given)
        call = f"Bridge.call({', '.join((str(number), 'this', *passed))})"
        yield _METHOD.format(
            doc=member.doc,
            result=_type(member.result),
            name=member.name,
            parameters=", ".join(f"{_parameter_type(each.shape)} {_name(each)}" for each in given),
            body=call if member.result.base is NoneType else f"return {_converted(member.result, call)}",
        )


def _passed(member: Member, parameter: Parameter) -> str:
    """A log takes any object; a variable takes only JSON's."""
    if parameter.shape.base is Any:
        return f"Bridge.{'shown' if member.owner is Logger else 'json'}({_name(parameter)})"
    return _name(parameter)


def _name(parameter: Parameter) -> str:
    return "fallback" if parameter.name == "default" else camel_case(parameter.name)


def _type(shape: Shape, boxed: bool = False) -> str:
    if shape.item:
        return f"{'List<' if shape.base is list else 'Map<String, '}{_type(shape.item, boxed=True)}>"
    if shape.base in _PRIMITIVE and not (boxed or shape.nullable):
        return _PRIMITIVE[shape.base]
    return _BOXED.get(shape.base) or shape.base.__name__


def _parameter_type(shape: Shape) -> str:
    if shape.base in (int, float) and shape.nullable:
        return "Number"  # Java would not box 3 as a Long
    return _type(shape).replace(", Object>", ", ?>")


def _converted(shape: Shape, value: str) -> str:
    if shape.base in CLASSES:
        return f"Bridge.object({value}, {shape.base.__name__}::new)"
    if shape.item and shape.item.base in CLASSES:
        return f"Bridge.objects({value}, {shape.item.base.__name__}::new)"
    if shape.base is datetime:
        return f"Bridge.time({value})"
    if shape.base is float:
        return f"Bridge.real({value})"
    return f"({_type(shape, boxed=True)}) {value}"
