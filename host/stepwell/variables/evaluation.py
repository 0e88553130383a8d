"""Checks a text's variables once, and gives a function that evaluates them for any job."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, lru_cache

from stepwell.errors import did_you_mean
from stepwell.protocol import Synonym
from stepwell.variables import calculation, formatting, job_group, metadata_groups, step_group
from stepwell.variables.definitions import Definition, Kind, Scope
from stepwell.variables.syntax import Reference, UnsupportedVariable, VariableError, split

type Evaluator = Callable[[Scope], str]

_REMEMBERED = 1024
_CALCULATION = Definition(Kind.RATIONAL, lambda *_: None, required=("Expression",))  # the compiler supplies `read`
DEFINITIONS = {
    **job_group.DEFINITIONS,
    **metadata_groups.DEFINITIONS,
    **step_group.DEFINITIONS,
    "Step.Calculation": _CALCULATION,
}
_BY_SPELLING = {name.lower(): definition for name, definition in DEFINITIONS.items()}
UNSUPPORTED_GROUPS = ("connection", "database", "email")
_MISSPELLINGS = {"precission": "Precision"}  # found in flows, from a manual's example


@cache
def compiler(synonyms: tuple[Synonym, ...]) -> _Compiler:
    return _Compiler({each.name.lower(): each.meaning for each in synonyms if each.kind == "group"})


class _Compiler:
    def __init__(self, groups: Mapping[str, str]) -> None:
        self._groups = groups
        self.text = lru_cache(_REMEMBERED)(self._text)
        self.variable = lru_cache(_REMEMBERED)(self._variable)

    def _text(self, text: str) -> Evaluator:
        parts = [part if isinstance(part, str) else self._compile(part) for part in split(text)]
        return lambda scope: "".join(part if isinstance(part, str) else part(scope) for part in parts)

    def _variable(self, text: str) -> Evaluator:
        match [part for part in split(text) if part]:
            case [Reference() as reference]:
                return self._compile(reference)
        raise VariableError(f"'{text}' is not one variable")

    def _compile(self, reference: Reference) -> Evaluator:
        with _naming(reference):
            definition = self._definition(reference.name)
            arguments = _arguments(reference, definition)
            spell = formatting.formatter(definition.kind, arguments)
            if definition is _CALCULATION:
                calculate = calculation.compile_expression(arguments["Expression"], self._compile)
                definition = definition._replace(read=lambda scope, _: calculate(scope))

        def evaluate(scope: Scope) -> str:
            with _naming(reference):
                return spell(definition.read(scope, arguments))

        return evaluate

    def _definition(self, name: str) -> Definition:
        group, _, member = name.partition(".")
        name = f"{self._groups.get(group.lower(), group)}.{member}"
        if definition := _BY_SPELLING.get(name.lower()):
            return definition
        if group.lower() in UNSUPPORTED_GROUPS:
            raise UnsupportedVariable(f"the group {group} is not supported")
        advice = did_you_mean(name, DEFINITIONS, list_all=False)
        raise VariableError(f"there is no such variable{advice or '; write [[ for a plain bracket'}")


def _arguments(reference: Reference, definition: Definition) -> dict[str, str]:
    allowed = (*definition.required, *definition.optional, *formatting.arguments_of(definition.kind))
    spellings = {name.lower(): name for name in allowed}
    spellings |= {wrong: right for wrong, right in _MISSPELLINGS.items() if right in allowed}
    for name in reference.arguments:
        if name.lower() not in spellings:
            raise VariableError(f"it takes no argument {name}{did_you_mean(name, allowed)}")
    arguments = {spellings[name.lower()]: value for name, value in reference.arguments.items()}
    for name in definition.required:
        if not arguments.get(name):
            raise VariableError(f"the argument {name} is missing")
    return arguments


@contextmanager
def _naming(reference: Reference) -> Iterator[None]:
    try:
        yield
    except VariableError as error:
        raise type(error)(f"{reference.source}: {error}") from None
