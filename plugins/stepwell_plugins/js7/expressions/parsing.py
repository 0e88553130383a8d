"""Turns an expression's text into a tree of lists, `[operation, operand, ...]`, which can travel as JSON."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput

from stepwell.errors import did_you_mean
from stepwell.reading import look_alike
from stepwell_plugins.java import dates
from stepwell_plugins.js7.expressions.evaluation import Tree, regex

MAX_DEPTH = 100

# The parameters of each function. One that ends in `?` may be left out.
_FUNCTIONS = {
    **dict.fromkeys(("toNumber", "toBoolean", "stripMargin", "mkString", "impure", "error"), "value"),
    **dict.fromkeys(("replaceAll", "match"), "string pattern replacement"),
    **dict.fromkeys(("min", "max"), "a b"),
    **dict.fromkeys(("now", "scheduledOrEmpty"), "format timezone?"),
    "substring": "string start end?",
    "env": "name default?",
    "toFile": "content name?",
    "variable": "key default? label? job?",
    "argument": "key default?",
    "jobResourceVariable": "resource name",
    "jobResourceVariables": "resource",
}
_SUFFIXES = ("toNumber", "toBoolean", "stripMargin", "mkString")
_SYMBOLS = (
    *("controllerId", "label", "maxTries", "orderId", "timedOut", "tryCount"),
    *("job", "workflow", "workflowPath", "workflowPosition"),
)
_ESCAPES = {"t": "\t", "r": "\r", "n": "\n"}
_NAME = re.compile(r"`(?:[^`]|``)+`|\w+")


class Unparsable(ValueError):
    """The text is no expression at all, as opposed to one that we cannot run."""


@lru_cache(maxsize=4096)  # a job's are read for each instruction that runs it
def parse(text: str) -> Tree:
    """Raise ValueError with the cause."""
    try:
        tree: Tree = _parser().parse(text)  # type: ignore[assignment]
    except UnexpectedInput as error:
        at_end = getattr(getattr(error, "token", None), "type", None) == "$END"
        rest = text[error.pos_in_stream or 0 :][:20]
        raise Unparsable(
            "it ends too early" if at_end else f"it cannot go on with {rest!r}{look_alike(rest[:1])}"
        ) from None
    for node in walk(tree):
        _check(node)
    return tree


def walk(tree: Tree, depth: int = 0) -> Iterator[Tree]:
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
    yield tree
    for operand in tree[1:]:
        if isinstance(operand, list):
            yield from walk(operand, depth + 1)


def _check(node: Tree) -> None:
    """What is sure to fail for every order fails at load."""
    match node:
        case ["symbol", name] if name not in _SYMBOLS:
            raise Unparsable(f"{name} is not known; a variable is written ${name}, and text '{name}'")
        case ["matches" | "replaceAll" | "match", _, ["constant", str(pattern)], *_]:
            regex(pattern)
        case ["now" | "scheduledOrEmpty", ["constant", str(form)], _]:
            dates.formatted(datetime.now(UTC), form)


@cache
def _parser() -> Lark:
    grammar = files(__package__).joinpath("grammar.lark").read_text()
    return Lark(grammar, start="expression", parser="lalr", transformer=_Builder())


def _name(token: str) -> str:
    return token[1:-1].replace("``", "`") if token.startswith("`") else str(token)


class _Builder(Transformer[Token, Tree]):
    def __default__(self, operation: str, operands: list[Any], _: object) -> Any:
        if operation.startswith("_"):  # the parser's own helper rules
            return super().__default__(operation, operands, _)  # type: ignore[no-untyped-call]
        return [str(operation), *operands]

    def number(self, tokens: list[Token]) -> Tree:
        return ["number", str(tokens[0])]

    def true(self, _: object) -> Tree:
        return ["constant", True]

    def false(self, _: object) -> Tree:
        return ["constant", False]

    def missing(self, _: object) -> Tree:
        return ["constant", None]

    def raw(self, tokens: list[Token]) -> Tree:
        return ["constant", tokens[0][1:-1]]

    def characters(self, tokens: list[Token]) -> Tree:
        return ["constant", re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), str(tokens[0]))]

    def interpolated(self, pieces: list[Tree]) -> Tree:
        is_plain = len(pieces) == 1 and pieces[0][0] == "constant" and isinstance(pieces[0][1], str)
        return pieces[0] if is_plain else ["interpolated", *pieces]

    def member(self, parts: list[Any]) -> Tree:
        return ["list", ["constant", _name(parts[0])], parts[1]]

    def field(self, parts: list[Any]) -> Tree:
        return (
            [str(parts[1]), parts[0]] if parts[1] in _SUFFIXES else ["field", parts[0], ["constant", _name(parts[1])]]
        )

    def named(self, tokens: list[Token]) -> Tree:
        name, *fields = map(_name, _NAME.findall(tokens[0]))
        tree: Tree = ["variable", ["constant", name], None, None, None]
        for field in fields:
            tree = ["field", tree, ["constant", field]]
        return tree

    def resource(self, tokens: list[Token]) -> Tree:
        names = [["constant", _name(part)] for part in tokens[0].split(":", 2)[1:]]
        return ["jobResourceVariable" if names[1:] else "jobResourceVariables", *names]

    def symbol(self, tokens: list[Token]) -> Tree:
        return ["symbol", _name(tokens[0])]

    def argument(self, parts: list[Any]) -> tuple[Token | None, Tree]:
        return parts[0], parts[1]

    def call(self, parts: list[Any]) -> Tree:
        function, *arguments = parts
        if function in _SYMBOLS and not arguments:
            return ["symbol", str(function)]
        if function not in _FUNCTIONS:
            raise ValueError(f"there is no function {function}{did_you_mean(function, _FUNCTIONS, list_all=False)}")
        parameters = _FUNCTIONS[function].split()
        names = [each.rstrip("?") for each in parameters]
        given = {name or [*names, ""][min(n, len(names))]: value for n, (name, value) in enumerate(arguments)}
        required = {each for each in parameters if not each.endswith("?")}
        if len(given) < len(arguments) or not required <= given.keys() <= set(names):
            raise ValueError(f"{function} takes ({', '.join(parameters)})")
        for name in given.keys() & {"label", "job"}:  # written without quotes
            given[name] = ["constant", given[name][1]] if given[name][0] == "symbol" else given[name]
        return [str(function), *map(given.get, names)]
