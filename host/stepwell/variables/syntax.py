"""`[Group.Name]` or `[Group.Name:Argument="value",Other='value']`. Values have no escapes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

MAX_NESTING = 20
_START = re.compile(r"\[\[|\[(?P<name>[A-Za-z]+\.[A-Za-z][A-Za-z0-9]*)(?=[]:]|$)")
_ARGUMENT = re.compile(r"""([A-Za-z]+) *= *(["'])""")
_NESTING_ARGUMENT = "Expression"


class VariableError(ValueError):
    pass


class UnsupportedVariable(VariableError):
    """The system that a script comes from would give a value, so null would be a wrong answer."""


class Reference(NamedTuple):
    name: str
    arguments: dict[str, str]
    source: str


def split(text: str) -> Iterator[str | Reference]:
    """Plain text and variables in turn. A bracket that no `Group.Name` follows is plain text."""
    position = 0
    while start := _START.search(text, position):
        yield text[position : start.start()]
        if start["name"]:
            reference, position = _reference(text, start, 0)
            yield reference
        else:
            position = start.end()
            yield "["
    yield text[position:]


def _reference(text: str, start: re.Match[str], depth: int) -> tuple[Reference, int]:
    if depth > MAX_NESTING:
        raise VariableError(f"variables are nested more than {MAX_NESTING} deep")
    arguments: dict[str, str] = {}
    position = start.end()
    while text.startswith("," if arguments else ":", position):
        if not (argument := _ARGUMENT.match(text, position + 1)):
            raise _malformed(text, start, 'an argument looks like Name="value", with no space before it')
        name, quote = argument.groups()
        end = (
            _closing(text, argument.end(), quote, depth)
            if name == _NESTING_ARGUMENT
            else text.find(quote, argument.end())
        )
        if end < 0:
            raise _malformed(text, start, f"the value of {name} has no closing {quote}")
        if name in arguments:
            raise _malformed(text, start, f"{name} is given twice")
        arguments[name], position = text[argument.end() : end], end + 1
    if not text.startswith("]", position):
        raise _malformed(text, start, "] is missing")
    return Reference(start["name"], arguments, text[start.start() : position + 1]), position + 1


def _closing(text: str, position: int, quote: str, depth: int) -> int:
    """A variable inside the value may use the same kind of quote."""
    while (end := text.find(quote, position)) >= 0 and (inner := _START.search(text, position, end)):
        position = _reference(text, inner, depth + 1)[1] if inner["name"] else inner.end()
    return end


def _malformed(text: str, start: re.Match[str], cause: str) -> VariableError:
    return VariableError(f"malformed variable {text[start.start() : start.start() + 80]}: {cause}")
